package json

import (
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type whyChild struct {
	OwnerWorld *int           `json:"owner_world,omitzero"`
	OwnerRank  mpi.Value      `json:"owner_rank"`
	OwnerPID   int            `json:"owner_pid"`
	PID        int            `json:"pid"`
	Parent     int            `json:"parent_pid"`
	Host       *string        `json:"host"`
	Command    *string        `json:"command"`
	State      snapshot.State `json:"state"`
	Problems   []string       `json:"problems"`
	// AwaitedBy and CulpritThreads are ids of threads.
	AwaitedBy      []int       `json:"awaited_by"`
	CulpritThreads []int       `json:"culprit_threads"`
	Threads        []whyThread `json:"threads"`
}

func whyChildren(report *diagnose.Report, o view.Options) []whyChild {
	children := []whyChild{}
	for i := range report.Children {
		if child := &report.Children[i]; o.Lists(child.Owner) {
			children = append(children, newWhyChild(child))
		}
	}
	return children
}

func newWhyChild(child *diagnose.Child) whyChild {
	owner := newRankKeys(child.Owner.Rank)
	object := whyChild{
		OwnerWorld:     owner.World,
		OwnerRank:      owner.Rank,
		OwnerPID:       child.Owner.PID,
		PID:            child.PID,
		Parent:         child.Parent,
		Host:           orNull(child.Host),
		Command:        orNull(child.Command),
		State:          child.State,
		Problems:       orEmpty(child.Problems),
		AwaitedBy:      []int{},
		CulpritThreads: []int{},
		Threads:        convertAll(child.Threads, viewpoint(child.Owner.Rank).whyThread),
	}
	for _, waiter := range child.AwaitedBy {
		object.AwaitedBy = append(object.AwaitedBy, waiter.ID)
	}
	for i := range child.Threads {
		if thread := &child.Threads[i]; thread.Culprit {
			object.CulpritThreads = append(object.CulpritThreads, thread.ID)
		}
	}
	return object
}
