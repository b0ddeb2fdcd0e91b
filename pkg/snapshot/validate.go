package snapshot

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// MaxRanks bounds the size of a job.
const MaxRanks = 1 << 24

func isRank(v mpi.Value) bool { return v >= 0 && v < MaxRanks }

// validate checks every number that users of a snapshot index or allocate by.
func (s *Snapshot) validate() error {
	if len(s.Passes) == 0 || len(s.Latest()) == 0 {
		return errors.New("it holds no process")
	}
	for i := range s.Groups {
		if !possible(&s.Groups[i]) {
			return errors.New("it has an impossible group")
		}
	}
	for _, pass := range s.Passes {
		for i := range pass.Processes {
			if p := &pass.Processes[i]; !s.holds(p) || i > 0 && p.Rank < pass.Processes[i-1].Rank {
				return fmt.Errorf("pid %d has an impossible rank, stack, group or team", p.PID)
			}
		}
		if err := checkOneJob(pass.Processes); err != nil {
			return err
		}
	}
	return nil
}

func possible(group *mpi.Group) bool {
	if group == nil {
		return true
	}
	next := 0
	for _, run := range group.Runs {
		ranksFit := run.World == mpi.Unknown || isRank(run.World) && max(run.Stride, -run.Stride) < MaxRanks &&
			isRank(run.World+mpi.Value((run.Count-1)*run.Stride))
		if run.Local != next || run.Count < 1 || run.Count > MaxRanks-next || !ranksFit {
			return false
		}
		next += run.Count
	}
	return true
}

func (s *Snapshot) holds(p *Process) bool {
	ok := (p.Rank == mpi.Unknown || isRank(p.Rank)) && p.JobSize >= 0 && p.JobSize <= MaxRanks
	for _, thread := range p.Threads {
		ok = ok && thread.Stack >= 0 && thread.Stack < len(s.Stacks)
	}
	ok = ok && (p.Crash == nil || slices.ContainsFunc(p.Threads, func(t Thread) bool { return t.ID == p.Crash.Thread }))
	ok = ok && (p.OpenMP == nil || p.OpenMP.valid())
	for i := range p.Communicators() {
		comm := &p.MPI.Communicators[i]
		ok = ok && comm.Sends.Outcome != nil && comm.Receives.Outcome != nil && comm.Unexpected.Outcome != nil && comm.Local >= 0 && comm.Local < len(s.Groups) && comm.Remote >= NoGroup && comm.Remote < len(s.Groups) &&
			(comm.Window == nil || possible(comm.Window.Access) && possible(comm.Window.Exposure))
	}
	return ok
}
