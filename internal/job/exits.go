package job

import (
	"fmt"
	"sync"

	"github.com/rankscope/rankscope/internal/job/discover"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// heirFinder is the part of [discover.Finder] that looks for a rank whose process has ended.
type heirFinder interface {
	MayLiveOn(job *discover.Job, rank int, ranMPI bool) bool
}

// exitCheck tells the end of a rank from the end of the process that was taken for it. That
// may have been a wrapper that has since started the program, or a program that has daemonised.
type exitCheck struct {
	scan func() (heirFinder, error)
	// ranks are by pid.
	ranks map[int]*followedRank
}

type followedRank struct {
	job    *discover.Job
	number int
	// ranMPI says that its process has been seen past MPI_Init.
	ranMPI bool
	ended  bool
}

func newExitCheck(jobs []discover.Job, scan func() (heirFinder, error)) *exitCheck {
	check := &exitCheck{scan: scan, ranks: map[int]*followedRank{}}
	for i := range jobs {
		for _, rank := range jobs[i].Ranks {
			if rank.Number != discover.NoRank {
				check.ranks[rank.PID] = &followedRank{job: &jobs[i], number: rank.Number}
			}
		}
	}
	return check
}

// correct makes each rank missing whose process has ended, if it may live on in another.
func (c *exitCheck) correct(taken *snapshot.Snapshot) {
	scanOnce := sync.OnceValues(c.scan)
	for _, pass := range taken.Passes {
		for i := range pass.Processes {
			process := &pass.Processes[i]
			if rank := c.ranks[process.PID]; rank != nil {
				rank.correct(process, scanOnce)
			}
		}
	}
}

// Evidence: the process is gone, and a scan that began after that finds none that could have taken its place.
func (r *followedRank) correct(process *snapshot.Process, scan func() (heirFinder, error)) {
	if process.MPI != nil && useInPhase(process.MPI.Info.Phase) == discover.InitializedMPI {
		r.ranMPI = true
	}
	if process.State != snapshot.Exited || r.ended {
		return
	}
	finder, err := scan()
	r.ended = err == nil && !finder.MayLiveOn(r.job, r.number, r.ranMPI)
	if !r.ended {
		process.State = snapshot.Unreadable
		process.Problems = []string{
			fmt.Sprintf("pid %d has ended, but its rank may live on in another process. Ask again", process.PID),
		}
	}
}
