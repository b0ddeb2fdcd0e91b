package mqs

import (
	"cmp"
	"errors"
	"hash/fnv"
	"iter"
	"strconv"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Class is a kind of queue, numbered as in the interface.
type Class int

// The classes.
const (
	Sends Class = iota
	Receives
	Unexpected
	classCount
)

// Communicator is what the interface tells of a communicator.
type Communicator struct {
	mpi.Communicator
	// UniqueID is the same on every member.
	UniqueID uint64
	queues   [classCount]queue
}

type queue struct {
	operations []Operation
	// end is the error that follows the operations. It is ErrEndOfList only if none can be missing.
	end error
}

func readCommunicator(library mpi.Library, comm mpi.Communicator) Communicator {
	return Communicator{
		Communicator: comm,
		UniqueID:     uniqueID(comm.ID),
		queues: [classCount]queue{
			Sends:      readQueue(library.Sends(comm)),
			Receives:   readQueue(library.Receives(comm)),
			Unexpected: readQueue(library.Unexpected(comm)),
		},
	}
}

// uniqueID keeps an id that is a number, and hashes any other.
func uniqueID(id string) uint64 {
	if number, err := strconv.ParseUint(id, 10, 64); err == nil {
		return number
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(id))
	// Without its top bit, the id is positive in a signed word too.
	return hash.Sum64() >> 1
}

func readQueue(entries iter.Seq2[mpi.Operation, error]) queue {
	var operations []Operation
	list, err := reader.Collect(entries)
	for _, op := range list {
		if op.Status == mpi.Inactive {
			continue
		}
		if wouldPassForWildcard(op) {
			err = cmp.Or(err, errors.New("the library does not keep the source or the tag of every entry"))
			continue
		}
		operations = append(operations, convertOperation(op))
	}
	return queue{operations: operations, end: cmp.Or(err, ErrEndOfList)}
}

// wouldPassForWildcard reports an unknown source or tag, which the interface cannot tell from "any".
// A send has no wildcards, so nobody can mistake it.
func wouldPassForWildcard(op mpi.Operation) bool {
	return op.Kind != mpi.Send && (op.Peer == mpi.Unknown || op.Tag == mpi.Unknown)
}
