// Package mpi describes the state of an MPI library inside a process:
// communicators, their message queues, and what each thread waits for.
//
// Every iterator is bounded. One that meets damage yields what it could read,
// then an error. Get a [Library] from package inspect.
package mpi

import (
	"errors"
	"iter"
)

// ErrUnsupported is wrapped by the error for state that this build, or its
// transport, does not let a reader see. It never means "empty".
var ErrUnsupported = errors.New("unsupported")

// ErrPartial is wrapped by the error for a queue that may have entries which cannot be seen.
var ErrPartial = errors.New("partial")

// ErrInconsistent is wrapped by the error for a structure that contradicts
// itself: it is corrupt, or the process was stopped while changing it.
var ErrInconsistent = errors.New("inconsistent")

// Library is the MPI library of one process. It reads the process as it is asked, and is not
// safe for concurrent use. Only rankscope implements it, and may add methods.
type Library interface {
	Info() Info
	Communicators() iter.Seq2[Communicator, error]
	// CommunicatorsChanged reports, without decoding any group, whether the
	// communicators may differ from when they were last listed.
	CommunicatorsChanged() (bool, error)
	// Sends lists sends: for each peer in the order of their start, if the library numbers them.
	Sends(Communicator) iter.Seq2[Operation, error]
	// Receives lists receives and probes in the order in which they match. Where a
	// probe leaves no request, only a target that gives its threads shows it.
	Receives(Communicator) iter.Seq2[Operation, error]
	// Unexpected lists messages that arrived before a receive for them.
	Unexpected(Communicator) iter.Seq2[Operation, error]
	// Channels lists the counters kept for each peer that has been in touch.
	Channels(Communicator) iter.Seq2[Channel, error]
	// Collectives lists the nonblocking collectives under way.
	Collectives(Communicator) iter.Seq2[Collective, error]
	// Window returns the one-sided window that owns a communicator, or nil.
	Window(Communicator) *Window
	// Calls lists the threads that are inside MPI.
	Calls() iter.Seq2[Call, error]
}
