package mpicall

import (
	"iter"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Set is the MPI call of each thread that is in one.
type Set struct {
	List []mpi.Call
	// Stacks has, at the same index, where each call of List was found.
	Stacks []Stack
	Err    error
	// Certain says that every thread's wait is known, so that a request which none awaits is not awaited.
	Certain bool
}

// Stack is a thread's frames, and the place of its call among them.
type Stack struct {
	Call  Call
	Trace stack.Trace
}

// Judge sets the State of a call that can block, and what it Awaits. It leaves State alone if it cannot tell.
type Judge func(call *mpi.Call, found Call, trace stack.Trace)

// Read finds the call of each thread. It asks judge, unless that is nil, only about those that may be waiting.
//
// Evidence: every frame of such a call is MPI's or the C library's, and it is in no system call but one by which MPI
// waits. Which wait that is, the judge must show.
func Read(img *image.Image, traces func() ([]stack.Trace, error), judge Judge) *Set {
	threads, err := traces()
	set := &Set{Err: err, Certain: err == nil}
	for _, trace := range threads {
		found, inMPI := Find(img, trace)
		if !inMPI {
			// The frames that are missing may be in MPI.
			set.Certain = set.Certain && trace.Err == nil
			continue
		}
		call := describe(img, found, trace, judge)
		mayAwaitAnything := call.State == mpi.CallUnknown && calls.Lookup(call.Inner).Class != calls.Finalize
		set.Certain = set.Certain && !mayAwaitAnything
		set.List = append(set.List, call)
		set.Stacks = append(set.Stacks, Stack{Call: found, Trace: trace})
	}
	return set
}

func describe(img *image.Image, found Call, trace stack.Trace, judge Judge) mpi.Call {
	call := mpi.Call{Thread: trace.Thread.ID, Name: found.Name, Inner: found.Inner, State: mpi.CallUnknown}
	switch {
	case len(found.Frames) == 0:
		call.State = mpi.CallInCallback
	case calls.Lookup(call.Inner).Polls():
		call.State = mpi.CallPolling
	case worksInKernel(img, trace, found):
		call.State = mpi.CallInKernel
	default:
		// A library that spins gives no sign of waiting, but it does give one of copying.
		call.Idles = !copiesData(img, found)
		if judge != nil {
			judge(&call, found, trace)
		}
	}
	return call
}

// All ranges over the calls, then the error if there is one.
func (s *Set) All() iter.Seq2[mpi.Call, error] {
	return reader.Yield(func() ([]mpi.Call, error) { return s.List, s.Err })
}

// PhaseOf gives the phase that a thread in MPI_Init or MPI_Finalize shows, or "". It goes by the inner
// call, because a callback of MPI_Finalize can still communicate.
func PhaseOf(img *image.Image, traces func() ([]stack.Trace, error)) mpi.Phase {
	threads, _ := traces()
	for _, trace := range threads {
		call, _ := Find(img, trace)
		switch calls.Lookup(call.Inner).Class {
		case calls.Init:
			return mpi.Initializing
		case calls.Finalize:
			return mpi.Finalizing
		default:
			continue
		}
	}
	return ""
}
