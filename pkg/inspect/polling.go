package inspect

import (
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/mpi/polling"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// readPoll gives nil unless a thread tests for something, or stands in a loop that does.
func (s *sample) readPoll(trace stack.Trace, state *threadState) *mpi.Poll {
	// A profile counts such a loop as a wait.
	isWanted := !s.onlyStacks || s.inspector.readsLoad
	if s.readers.mpi == nil || state.helper || !isWanted {
		return nil
	}
	if s.polls == nil {
		library, _ := s.readers.mpi.(mpicall.TestReader)
		if s.onlyStacks {
			// That would read its requests.
			library = nil
		}
		s.polls = polling.NewFinder(s.image, library)
	}
	thread := polling.Thread{Trace: trace}
	if state.inMPI {
		thread.Call = &state.call
	}
	if len(state.script.Frames) > 0 {
		thread.Interpreter = s.readers.interpreter
	}
	return s.polls.Find(thread)
}
