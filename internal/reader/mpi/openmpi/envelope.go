package openmpi

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Constants of Open MPI's mpi.h.
const (
	// wildcard is both MPI_ANY_SOURCE and MPI_ANY_TAG.
	wildcard = -1
	procNull = -2
)

func wildcardOr(value int32) mpi.Value {
	if value == wildcard {
		return mpi.Any
	}
	return mpi.Value(value)
}

// isInternal recognises the library's own traffic: applications cannot use negative tags.
func isInternal(tag mpi.Value) bool { return tag.IsNumber() && tag < 0 }

// newEnvelope leaves the size unknown.
func newEnvelope(comm mpi.Communicator, peer, tag mpi.Value) mpi.Envelope {
	return mpi.Envelope{Peer: peer, PeerWorld: comm.Peers().WorldRank(peer), Tag: tag, Bytes: mpi.Unknown}
}

// checkPeer accepts a wildcard, and the ranks of the communicator.
func checkPeer(comm mpi.Communicator, peer mpi.Value) error {
	isRank := peer >= 0 && peer < mpi.Value(comm.Peers().Size())
	if isRank || peer == mpi.Any {
		return nil
	}
	return reader.Inconsistent(fmt.Sprintf("%d is not a rank of its communicator", peer))
}
