package mpicall

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Test is a call that polls, with its arguments as the program passes them.
type Test struct {
	Name string
	// InFortran says that the handles are Fortran's.
	InFortran bool
	// Requests is nil if they are not known.
	Requests []uint64
	// Handle is the communicator or the window.
	Handle    uint64
	HasHandle bool
	// Source and Tag are Unknown, Any, or a number that may be the library's own wildcard.
	Source, Tag mpi.Value
}

// TestReader is a library that knows its handles.
type TestReader interface {
	// HandleSize is that of a handle in C, in bytes.
	HandleSize() int
	// DescribeTest fills in what it can. The handles may be anything, since a loop need not have set them yet.
	DescribeTest(test Test, described *mpi.Test)
}

// LacksArguments reports whether it is not known what the call tests for.
func (t Test) LacksArguments() bool {
	facts := calls.Lookup(t.Name)
	if facts.Requests.Present() {
		return t.Requests == nil
	}
	lacksEnvelope := facts.Source.Present() && (t.Source == mpi.Unknown || t.Tag == mpi.Unknown)
	return !t.HasHandle || lacksEnvelope
}

// Equal reports whether two calls test for the same.
func (t Test) Equal(other Test) bool {
	sameEnvelope := t.Handle == other.Handle && t.Source == other.Source && t.Tag == other.Tag
	return t.Name == other.Name && sameEnvelope && slices.Equal(t.Requests, other.Requests)
}

// DescribeEnvelope fills in the source and the tag, given the library's wildcards.
func (t Test) DescribeEnvelope(described *mpi.Test, anySource, anyTag mpi.Value) {
	described.Source = wildcardOr(t.Source, anySource)
	described.Tag = wildcardOr(t.Tag, anyTag)
}

func wildcardOr(value, wildcard mpi.Value) mpi.Value {
	switch {
	case value == wildcard || value == mpi.Any:
		return mpi.Any
	case value < 0:
		return mpi.Unknown
	default:
		return value
	}
}

// NameOf gives the MPI function that a symbol stands for, in C spelling.
func NameOf(img *image.Image, symbol string) (name string, isBinding bool) {
	return callName(img, symbol)
}
