package test

import (
	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// The JSON documents are declared here again, from the manual, so that a renamed key fails a test.

type site = cases.Site

type queuesDocument struct {
	MissingRanks []int `json:"missing_ranks"`
	Groups       []struct {
		Members []mpi.Value `json:"members"`
	} `json:"groups"`
	Processes []struct {
		cases.Process
		Communicators []communicator `json:"communicators"`
	} `json:"processes"`
}

type communicator struct {
	Name       string `json:"name"`
	Size       int    `json:"size"`
	Rank       int    `json:"rank"`
	Group      int    `json:"group"`
	Sends      queue  `json:"sends"`
	Receives   queue  `json:"receives"`
	Unexpected queue  `json:"unexpected"`
	InFlight   []struct {
		PeerWorld int `json:"peer_world"`
		Count     int `json:"count"`
	} `json:"in_flight"`
}

type queue struct {
	State  string `json:"state"`
	Reason string `json:"reason"`
	Items  []item `json:"items"`
}

type envelope struct {
	Peer      mpi.Value `json:"peer"`
	PeerWorld mpi.Value `json:"peer_world"`
	Tag       mpi.Value `json:"tag"`
	Bytes     mpi.Value `json:"bytes"`
}

type item struct {
	envelope
	Kind     string    `json:"kind"`
	Status   string    `json:"status"`
	Count    mpi.Value `json:"count"`
	Datatype string    `json:"datatype"`
	Mode     string    `json:"mode"`
	Buffer   string    `json:"buffer"`
	Awaited  *bool     `json:"awaited"`
	Freed    bool      `json:"freed"`
	Actual   *envelope `json:"actual"`
	Inferred []string  `json:"inferred"`
}

type stacksDocument struct {
	Processes []struct {
		cases.Process
		Threads []struct {
			OSThread int     `json:"os_tid"`
			Frames   []frame `json:"frames"`
		} `json:"threads"`
	} `json:"processes"`
}

type frame struct {
	site
	PC      string `json:"pc"`
	Module  string `json:"module"`
	Inlined bool   `json:"inlined"`
}

type threadsDocument struct {
	Processes []threadsProcess `json:"processes"`
}

type threadsProcess struct {
	OpenMP *struct {
		Implementation string `json:"implementation"`
		Version        int    `json:"version"`
		Started        bool   `json:"started"`
		Debug          bool   `json:"debug"`
	} `json:"openmp"`
	State       string      `json:"state"`
	Threads     []ompThread `json:"threads"`
	Teams       []ompTeam   `json:"teams"`
	Tasks       []ompTask   `json:"tasks"`
	Locks       []ompLock   `json:"locks"`
	Controls    []setting   `json:"controls"`
	Environment []setting   `json:"environment"`
	Defaults    []setting   `json:"defaults"`
}

type setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type placement struct {
	OSThread    int `json:"os_tid"`
	Number      int `json:"thread_num"`
	TeamSize    int `json:"team_size"`
	Level       int `json:"level"`
	ActiveLevel int `json:"active_level"`
}

type ompThread struct {
	placement
	State  string `json:"state"`
	Team   int    `json:"team"`
	Task   int    `json:"task"`
	Object string `json:"object"`
	Tool   *struct {
		State  string `json:"state"`
		WaitID string `json:"wait_id"`
	} `json:"ompt"`
}

type ompTeam struct {
	site
	Parent       int `json:"parent"`
	ParentNumber int `json:"parent_thread_num"`
	Size         int `json:"size"`
	Level        int `json:"level"`
	Barrier      struct {
		Missing []int `json:"missing"`
	} `json:"barrier"`
	Tool *struct {
		Lightweight bool `json:"lightweight"`
	} `json:"ompt"`
}

type controls struct {
	Threads         int    `json:"nthreads"`
	Dynamic         bool   `json:"dynamic"`
	Schedule        string `json:"schedule"`
	MaxActiveLevels int    `json:"max_active_levels"`
	ThreadLimit     int    `json:"thread_limit"`
	Bind            string `json:"bind"`
	DefaultDevice   int    `json:"default_device"`
}

type ompTask struct {
	site
	ID       int      `json:"id"`
	Parent   int      `json:"parent"`
	Status   string   `json:"status"`
	Explicit bool     `json:"explicit"`
	Final    bool     `json:"final"`
	HeldBy   []int    `json:"held_by"`
	Controls controls `json:"controls"`
	Tool     *struct {
		SchedulingParent int    `json:"scheduling_parent"`
		ExitFrame        string `json:"exit_frame"`
	} `json:"ompt"`
}

type ompLock struct {
	Name     string `json:"name"`
	Waiters  []int  `json:"waiters"`
	Owner    int    `json:"owner"`
	Inferred bool   `json:"owner_inferred"`
}

type jobsDocument struct {
	Jobs []struct {
		PID       int             `json:"pid"`
		Size      int             `json:"size"`
		Processes []cases.Process `json:"processes"`
	} `json:"jobs"`
}

type fabricDocument struct {
	Ports []struct {
		Device   string `json:"device"`
		Port     int    `json:"port"`
		Counters map[string]struct {
			Value     *uint64 `json:"value"`
			Unit      string  `json:"unit"`
			Saturated bool    `json:"saturated"`
			Change    struct {
				Value  uint64 `json:"value"`
				Wraps  int    `json:"wraps"`
				Resets int    `json:"resets"`
			} `json:"change"`
		} `json:"counters"`
	} `json:"ports"`
}

// traceStats is the document of `trace stats` and of `watch`.
type traceStats struct {
	States   []stateSum `json:"states"`
	Links    []stateSum `json:"links"`
	Samples  int        `json:"samples"`
	Unpaired int        `json:"unpaired"`
	Verdict  string     `json:"verdict"`
}

type stateSum struct {
	Value string `json:"value"`
	Count int    `json:"count"`
}
