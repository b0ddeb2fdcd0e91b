package mpicall

import (
	"iter"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Set is the MPI call of each thread that is in one.
type Set struct {
	List []mpi.Call
	Err  error
	// Certain says that every thread's wait is known, so that a request which none awaits is not awaited.
	Certain bool
}

// Read finds the calls, and has judge say what each that can block is waiting for.
func Read(img *image.Image, traces func() ([]stack.Trace, error), judge func(*mpi.Call, Call, stack.Trace)) *Set {
	threads, err := traces()
	set := &Set{Err: err, Certain: err == nil}
	for _, trace := range threads {
		found, inMPI := Find(img, trace)
		if !inMPI {
			set.Certain = set.Certain && trace.Err == nil
			continue
		}
		call := mpi.Call{Thread: trace.Thread.ID, Name: found.Name, Inner: found.Inner, State: mpi.CallUnknown}
		switch {
		case len(found.Frames) == 0:
			call.State = mpi.CallInCallback
		case Polls(call.Inner):
			call.State = mpi.CallPolling
		default:
			// A library that spins gives no sign of waiting, but it does give one of copying.
			call.Idles = !strings.Contains(found.Frames[0].Symbol, "mem")
			judge(&call, found, trace)
		}
		set.Certain = set.Certain && (call.State != mpi.CallUnknown || call.Inner == "MPI_Finalize")
		set.List = append(set.List, call)
	}
	return set
}

// All ranges over the calls, then the error if there is one.
func (s *Set) All() iter.Seq2[mpi.Call, error] {
	return reader.Yield(func() ([]mpi.Call, error) { return s.List, s.Err })
}

// PhaseOf gives the phase that a thread in MPI_Init or MPI_Finalize shows, or "". A callback can still communicate.
func PhaseOf(img *image.Image, traces func() ([]stack.Trace, error)) mpi.Phase {
	threads, _ := traces()
	for _, trace := range threads {
		switch call, _ := Find(img, trace); call.Inner {
		case "MPI_Init", "MPI_Init_thread":
			return mpi.Initializing
		case "MPI_Finalize":
			return mpi.Finalizing
		}
	}
	return ""
}
