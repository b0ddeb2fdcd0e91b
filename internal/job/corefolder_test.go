package job

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// rankCore is the whole core of a rank of a job with two.
func rankCore(path, job string, rank, pid int) coreDump {
	return coreDump{
		path:     path,
		snapshot: &snapshot.Snapshot{Passes: make([]snapshot.Pass, 1)},
		Process: &snapshot.Process{
			Rank:    mpi.Value(rank),
			JobSize: 2,
			Job:     job,
			PID:     pid,
			Command: "solver",
			MPI:     &snapshot.MPI{Outcome: snapshot.Outcome{State: snapshot.Complete}},
		},
	}
}

func plainCore(path string, pid int) coreDump {
	dump := rankCore(path, "", 0, pid)
	dump.Process = &snapshot.Process{Rank: mpi.Unknown, PID: pid, Command: "threads"}
	return dump
}

func (d coreDump) childOf(pid int) coreDump {
	d.parentPID = pid
	return d
}

func (d coreDump) asWrapper() coreDump {
	d.Command = "sh"
	d.MPI = nil
	return d
}

func (d coreDump) asSpawned() coreDump {
	d.spawned = true
	return d
}

func (d coreDump) cutShort() coreDump {
	d.Job = ""
	d.JobSize = 0
	d.MPI.State = snapshot.NotReadable
	return d
}

func TestOneJobIsTakenFromAFolderOfCores(t *testing.T) {
	cases := map[string]struct {
		// cores are in order of writing.
		cores []coreDump
		want  string
	}{
		"the one with most cores": {
			cores: []coreDump{rankCore("a0", "a", 0, 10), rankCore("a1", "a", 1, 11), rankCore("b0", "b", 0, 20)},
			want:  "a0 a1",
		},
		"the latest on a tie": {
			cores: []coreDump{rankCore("a0", "a", 0, 10), rankCore("b0", "b", 0, 20)},
			want:  "b0",
		},
		"an MPI job before a larger one without MPI": {
			cores: []coreDump{rankCore("a0", "a", 0, 10), plainCore("p", 20), plainCore("fork", 21).childOf(20)},
			want:  "a0",
		},
		"the latest of two copies": {
			cores: []coreDump{rankCore("a0", "a", 0, 10), rankCore("a1", "a", 1, 11), rankCore("copy", "a", 0, 10)},
			want:  "a1 copy",
		},
		"ranks without their wrappers": {
			cores: []coreDump{rankCore("a0", "a", 0, 10), rankCore("sh", "a", 1, 9).asWrapper()},
			want:  "a0",
		},
		"with a core that is cut short": {
			cores: []coreDump{rankCore("a0", "a", 0, 10), rankCore("a1", "a", 1, 11).cutShort()},
			want:  "a0 a1",
		},
		"one of Hydra's runs": {
			cores: []coreDump{
				rankCore("old0", "", 0, 11).childOf(10),
				rankCore("old1", "", 1, 12).childOf(10),
				rankCore("new0", "", 0, 21).childOf(20),
			},
			want: "old0 old1",
		},
		"a spawned world without its parent": {
			cores: []coreDump{rankCore("parent0", "", 0, 11), rankCore("child1", "", 1, 14).asSpawned()},
			want:  "child1",
		},
		"Hydra's ranks from two nodes": {
			cores: []coreDump{rankCore("n1", "", 0, 11).childOf(10), rankCore("n2", "", 1, 21).childOf(20)},
			want:  "n1 n2",
		},
		"a process with its fork, and not another run": {
			cores: []coreDump{
				plainCore("p", 20).childOf(5),
				plainCore("fork", 21).childOf(20),
				plainCore("q", 30).childOf(5),
			},
			want: "fork p",
		},
	}
	for name, c := range cases {
		for i := range c.cores {
			c.cores[i].written = time.Unix(int64(i), 0)
		}
		var observer recorder
		var paths []string
		for _, dump := range chooseJobOfCores(c.cores, &observer) {
			paths = append(paths, dump.path)
		}
		slices.Sort(paths)
		same(t, name, c.want, strings.Join(paths, " "))
		same(t, name+": whether there is a warning", len(paths) < len(c.cores), len(observer.warnings) > 0)
	}
}

func TestCoresOfASpawnedWorldAreRefusedBesideThoseOfItsParent(t *testing.T) {
	err := relateWorlds([]coreDump{rankCore("parent0", "", 0, 11), rankCore("child1", "", 1, 14).asSpawned()})
	if !errors.Is(err, snapshot.ErrDifferentJobs) {
		t.Errorf("the error is %v", err)
	}
}
