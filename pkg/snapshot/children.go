package snapshot

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// Child is a descendant of one of a job's processes. It is read because a thread waits for it, or for one of its own
// descendants. It has no rank and no MPI, whatever it has inherited.
type Child struct {
	Process
	// Parent is the pid of one of the job's processes on the same host, or of a child that comes earlier in the pass.
	Parent int
	// AllKinRead says that the pass has every descendant of the job's process that this one stems from.
	AllKinRead bool
}

// SetChildren gives the last pass that was added its children, and takes ownership of them.
func (b *Builder) SetChildren(children []Child) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.passes[len(b.passes)-1].Children = children
}

func (r renumbering) children(original []Child) []Child {
	children := slices.Clone(original)
	for i := range children {
		children[i].Threads = r.threads(children[i].Threads)
	}
	return children
}

func (s *Snapshot) validateChildren(children []Child) error {
	for i := range children {
		child := &children[i]
		if err := s.validateChild(child); err != nil {
			return fmt.Errorf("in the child with pid %d, %w", child.PID, err)
		}
	}
	return nil
}

func (s *Snapshot) validateChild(child *Child) error {
	isInMPI := func(thread Thread) bool { return thread.Call != nil }
	if child.Rank != mpi.Unknown || child.MPI != nil || slices.ContainsFunc(child.Threads, isInMPI) {
		return errors.New("there is MPI, which only a rank has")
	}
	return s.validateProcess(&child.Process)
}
