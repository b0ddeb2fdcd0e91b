package openmpi

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// requestCompleted is the value of req_complete in a request that has ended, and 0 that in a pending one. Anything
// above it is the address of a waiter's sync object, so the request is pending too.
const requestCompleted = 1

// request is a point-to-point operation, with what the search for waits needs of it.
type request struct {
	mpi.Operation
	communicator target.Address
	// completion is req_complete.
	completion target.Address
	// links save ob1 a second read of the request when it walks the match lists.
	links links
}

// hasWaiter reports whether the request points at a thread's sync object.
func (r *request) hasWaiter() bool { return r.completion > requestCompleted }

// queues is the matching state of one communicator.
type queues struct {
	sends      []*request
	receives   []*request
	unexpected []mpi.Operation
	channels   []mpi.Channel

	receiveErr    error
	unexpectedErr error
	channelErr    error
}

// requestSet is every point-to-point request of the process.
type requestSet struct {
	byAddress      map[target.Address]*request
	byCommunicator map[target.Address]*queues

	// err applies to all queues; sendErr and receiveErr to every queue of their kind.
	err        error
	sendErr    error
	receiveErr error
	// heldBack is that of the transport's queues.
	heldBack error
}

// add files a request under its communicator.
func (s *requestSet) add(req *request) {
	s.byAddress[req.Request] = req
	q := s.byCommunicator[req.communicator]
	if req.Kind == mpi.Send {
		q.sends = append(q.sends, req)
	} else {
		q.receives = append(q.receives, req)
	}
}

// readRequests reads the queues of all communicators, once for each sample.
func (r *library) readRequests() *requestSet {
	if r.requests != nil {
		return r.requests
	}
	set := &requestSet{byAddress: map[target.Address]*request{}, byCommunicator: map[target.Address]*queues{}}
	r.requests = set
	table := r.communicators()
	if len(table.list) == 0 {
		set.err = table.err
		return set
	}
	for _, comm := range table.list {
		set.byCommunicator[comm.Address] = &queues{}
	}
	set.err = r.pml.readQueues(set)
	return set
}

// queuesOf gives empty queues with an error.
func (r *library) queuesOf(comm mpi.Communicator) (*queues, error) {
	set := r.readRequests()
	if set.err != nil {
		return &queues{}, set.err
	}
	q, ok := set.byCommunicator[comm.Address]
	if !ok {
		return &queues{}, fmt.Errorf("communicator %q no longer exists", comm.Name)
	}
	// The calls mark the requests that they await, and add those that only a stack shows.
	r.readCalls()
	return q, nil
}

// Sends implements [mpi.Library].
func (r *library) Sends(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		q, err := r.queuesOf(comm)
		err = cmp.Or(err, r.requests.sendErr)
		if err == nil {
			err = r.pml.hiddenSends()
		}
		return operations(q.sends), err
	})
}

// Receives implements [mpi.Library].
func (r *library) Receives(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		q, err := r.queuesOf(comm)
		err = cmp.Or(err, r.requests.receiveErr, q.receiveErr)
		if heldBack := r.requests.heldBack; err == nil && heldBack != nil {
			err = transport.UnlessAlone(heldBack, r.threadLevel(), len(r.readCollectives().byAddress) > 0)
		}
		return operations(q.receives), err
	})
}

// Unexpected implements [mpi.Library].
func (r *library) Unexpected(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		q, err := r.queuesOf(comm)
		return q.unexpected, cmp.Or(err, q.unexpectedErr)
	})
}

// Channels implements [mpi.Library].
func (r *library) Channels(comm mpi.Communicator) iter.Seq2[mpi.Channel, error] {
	return reader.Yield(func() ([]mpi.Channel, error) {
		q, err := r.queuesOf(comm)
		err = cmp.Or(err, q.channelErr)
		if err != nil {
			return nil, err
		}
		return q.channels, nil
	})
}

func operations(requests []*request) []mpi.Operation {
	list := make([]mpi.Operation, len(requests))
	for i, req := range requests {
		list[i] = req.Operation
	}
	return list
}
