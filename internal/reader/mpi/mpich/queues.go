package mpich

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

func (r *library) Sends(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		sends, err := r.queue(comm, mpi.Send)
		err = cmp.Or(err, r.requests().hiddenSends)
		if err == nil && r.requests().unplacedSends > 0 {
			err = fmt.Errorf("%w: the library does not keep the communicator of some sends", mpi.ErrPartial)
		}
		return sends, err
	})
}

func (r *library) Receives(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		receives, err := r.queue(comm, mpi.Receive, mpi.Probe)
		if heldBack := r.requests().heldBack; err == nil && heldBack != nil {
			err = transport.UnlessAlone(heldBack, r.threadLevel(), r.hasPendingCollective())
		}
		return receives, err
	})
}

func (r *library) Unexpected(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		messages, err := r.queue(comm, mpi.Message)
		return reader.BySender(messages), cmp.Or(err, r.requests().heldBack)
	})
}

func (*library) Channels(mpi.Communicator) iter.Seq2[mpi.Channel, error] {
	return reader.Fail[mpi.Channel](fmt.Errorf("%w: MPICH does not count messages", mpi.ErrUnsupported))
}

func (r *library) queue(comm mpi.Communicator, kinds ...mpi.Kind) ([]mpi.Operation, error) {
	if r.sample.operations == nil {
		r.sample.operations = r.operationsByCommunicator()
	}
	var list []mpi.Operation
	for _, op := range r.sample.operations[comm.Address] {
		if slices.Contains(kinds, op.Kind) {
			list = append(list, op.Operation)
		}
	}
	return list, r.queueProblem()
}

func (r *library) operationsByCommunicator() map[target.Address][]*operation {
	// The calls add the probes, and say which operations are awaited.
	r.readCalls()
	lists := map[target.Address][]*operation{}
	for _, op := range r.requests().operations {
		lists[op.comm.Address] = append(lists[op.comm.Address], op)
	}
	return lists
}

// queueProblem says why no queue is complete, or gives nil.
//
// Evidence: every pool of requests was walked to its end, each pending receive is in a queue, and the network is
// either read or unused.
func (r *library) queueProblem() error {
	set := r.requests()
	if set.err != nil {
		return set.err
	}
	err := cmp.Or(set.implausible, r.networkLimit(), r.orderLimit())
	if err == nil && set.unexplained > 0 {
		return fmt.Errorf("%w: a pending request is in no queue. It was caught half-made, "+
			"or the layout does not fit this build", mpi.ErrPartial)
	}
	return err
}
