package reader

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// BySender sorts unexpected messages, which MPI orders only for each sender.
func BySender(messages []mpi.Operation) []mpi.Operation {
	slices.SortStableFunc(messages, func(a, b mpi.Operation) int { return cmp.Compare(a.Peer, b.Peer) })
	return messages
}

// Inconsistent is the error for a structure of an MPI library that contradicts itself.
func Inconsistent(problem string) error {
	return fmt.Errorf("%w: %s", mpi.ErrInconsistent, problem)
}

// ThreadLevel names an MPI_THREAD_ constant, or gives "". Open MPI and MPICH number them alike.
func ThreadLevel(constant int32) mpi.ThreadLevel {
	switch constant {
	case 0:
		return mpi.ThreadSingle
	case 1:
		return mpi.ThreadFunneled
	case 2:
		return mpi.ThreadSerialized
	case 3:
		return mpi.ThreadMultiple
	default:
		return ""
	}
}
