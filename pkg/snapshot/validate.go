package snapshot

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// MaxRanks bounds the size of a job.
const MaxRanks = 1 << 24

// ErrDifferentJobs is wrapped by the error for processes that cannot be one job.
var ErrDifferentJobs = errors.New("the processes are not of one job")

var (
	errTooManyRanks = errors.New("its worlds have an impossible number of ranks")
	errUntiedWorlds = fmt.Errorf("%w: nothing connects their worlds. Give one job at a time", ErrDifferentJobs)
)

func isRank(v mpi.Value) bool {
	return v >= 0 && v < MaxRanks
}

// validate checks every number that users of a snapshot index or allocate by. It does not
// check names of states or kinds, because a later release may have more of them.
func (s *Snapshot) validate() error {
	if len(s.Passes) == 0 || len(s.Latest()) == 0 {
		return errors.New("it holds no process")
	}
	for i := range s.Groups {
		if err := validateGroup(&s.Groups[i]); err != nil {
			return fmt.Errorf("group %d %w", i, err)
		}
	}
	for _, pass := range s.Passes {
		if err := s.validatePass(pass.Processes); err != nil {
			return err
		}
		if err := s.validateChildren(pass.Children); err != nil {
			return err
		}
	}
	return s.Profile.validate()
}

// validateGroup accepts nil. Its error is a predicate, for the caller to name the group.
func validateGroup(group *mpi.Group) error {
	if group == nil {
		return nil
	}
	size := 0
	for _, run := range group.Runs {
		switch {
		case run.Local != size:
			return fmt.Errorf("goes on at member %d after %d members", run.Local, size)
		case run.Count < 1 || run.Count > MaxRanks-size:
			return fmt.Errorf("has an impossible run of %d members", run.Count)
		case run.World != mpi.Unknown && !hasPossibleRanks(run):
			return errors.New("has a member with an impossible rank")
		}
		size += run.Count
	}
	return validateForeign(group.Foreign, size)
}

func validateForeign(runs []mpi.ForeignRun, size int) error {
	next := 0
	for _, run := range runs {
		fits := run.Local >= next && run.Count >= 1 && run.Count <= size-run.Local
		if !fits || !hasPossibleRanks(mpi.Run{Count: run.Count, World: mpi.Value(run.Rank), Stride: run.Stride}) {
			return errors.New("has an impossible member of another world")
		}
		next = run.Local + run.Count
	}
	return nil
}

func hasPossibleRanks(run mpi.Run) bool {
	if run.Stride <= -MaxRanks || run.Stride >= MaxRanks {
		return false
	}
	last := run.World + mpi.Value((run.Count-1)*run.Stride)
	return isRank(run.World) && isRank(last)
}

func (s *Snapshot) validatePass(processes []Process) error {
	for i := range processes {
		p := &processes[i]
		if err := s.validateProcess(p); err != nil {
			return fmt.Errorf("in pid %d, %w", p.PID, err)
		}
		if i > 0 && p.Rank < processes[i-1].Rank {
			return fmt.Errorf("pid %d is not in order of rank", p.PID)
		}
	}
	return checkWorlds(processes, s.Groups)
}

func (s *Snapshot) validateProcess(p *Process) error {
	switch {
	case p.Rank != mpi.Unknown && !isRank(p.Rank):
		return fmt.Errorf("the rank %d is impossible", p.Rank)
	case p.JobSize < 0 || p.JobSize > MaxRanks:
		return fmt.Errorf("the job size %d is impossible", p.JobSize)
	case p.Crash != nil && p.thread(p.Crash.Thread) == nil:
		return fmt.Errorf("the crashed thread %d does not exist", p.Crash.Thread)
	}
	for i := range p.Threads {
		if err := s.validateThread(&p.Threads[i]); err != nil {
			return err
		}
	}
	communicators := p.Communicators()
	for i := range communicators {
		if err := s.validateCommunicator(&communicators[i]); err != nil {
			return err
		}
	}
	if p.OpenMP == nil {
		return nil
	}
	return p.OpenMP.validate()
}

func (s *Snapshot) validateThread(thread *Thread) error {
	if !isIndex(thread.Stack, s.Stacks) {
		return fmt.Errorf("the stack of thread %d does not exist", thread.ID)
	}
	if thread.Distributed == nil {
		return nil
	}
	if err := validateGroup(thread.Distributed.Peers); err != nil {
		return fmt.Errorf("the group of thread %d %w", thread.ID, err)
	}
	return nil
}

func isIndex[T any](index int, items []T) bool {
	return index >= 0 && index < len(items)
}

func (s *Snapshot) validateCommunicator(comm *Communicator) error {
	switch {
	case comm.Sends.Outcome == nil || comm.Receives.Outcome == nil || comm.Unexpected.Outcome == nil:
		return errors.New("a queue does not say whether it is complete")
	case !isIndex(comm.Local, s.Groups):
		return errors.New("the group of a communicator does not exist")
	case comm.Remote != NoGroup && !isIndex(comm.Remote, s.Groups):
		return errors.New("the remote group of a communicator does not exist")
	case comm.Window == nil:
		return nil
	}
	if err := validateGroup(comm.Window.Access); err != nil {
		return fmt.Errorf("the access group of a window %w", err)
	}
	if err := validateGroup(comm.Window.Exposure); err != nil {
		return fmt.Errorf("the exposure group of a window %w", err)
	}
	return nil
}

// checkOneJob takes processes that are sorted by rank.
func checkOneJob(sorted []Process) error {
	var firstNamed *Process
	size := 0
	for i := range sorted {
		p := &sorted[i]
		if firstNamed == nil && p.Job != "" {
			firstNamed = p
		}
		size = cmp.Or(size, p.JobSize)
		switch {
		case p.Job != "" && p.Job != firstNamed.Job:
			return fmt.Errorf("%w: pid %d is of job %s and pid %d of job %s. Give one job at a time",
				ErrDifferentJobs, firstNamed.PID, firstNamed.Job, p.PID, p.Job)
		case p.JobSize != 0 && p.JobSize != size:
			return fmt.Errorf("%w: one has %d ranks, and that of pid %d has %d. Give one job at a time",
				ErrDifferentJobs, size, p.PID, p.JobSize)
		case i > 0 && p.Rank.IsNumber() && sorted[i-1].Rank == p.Rank:
			return fmt.Errorf("%w: rank %d appears twice, as pid %d and pid %d. Give each rank once",
				ErrDifferentJobs, p.Rank, sorted[i-1].PID, p.PID)
		}
	}
	return nil
}
