package mpich

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func (r *library) Sends(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		sends, err := r.queue(comm, mpi.Send)
		if err == nil && r.requests().unplacedSends > 0 {
			err = fmt.Errorf("%w: the library does not keep the communicator of some sends", mpi.ErrPartial)
		}
		return sends, err
	})
}

func (r *library) Receives(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) { return r.queue(comm, mpi.Receive, mpi.Probe) })
}

func (r *library) Unexpected(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Yield(func() ([]mpi.Operation, error) {
		messages, err := r.queue(comm, mpi.Message)
		return reader.BySender(messages), err
	})
}

func (*library) Channels(mpi.Communicator) iter.Seq2[mpi.Channel, error] {
	return reader.Fail[mpi.Channel](fmt.Errorf("%w: MPICH does not count messages", mpi.ErrUnsupported))
}

func (r *library) queue(comm mpi.Communicator, kinds ...mpi.Kind) ([]mpi.Operation, error) {
	// The calls add the probes, and say which operations are awaited.
	r.readCalls()
	var list []mpi.Operation
	for _, op := range r.requests().operations {
		if op.comm.Address == comm.Address && slices.Contains(kinds, op.Kind) {
			list = append(list, op.Operation)
		}
	}
	return list, r.queueProblem()
}

// queueProblem says why no queue is complete, or gives nil.
func (r *library) queueProblem() error {
	set := r.requests()
	if set.err != nil {
		return set.err
	}
	err := cmp.Or(set.implausible, r.networkLimit())
	if err == nil && set.unexplained > 0 {
		return fmt.Errorf("%w: a pending request is in no queue. It was caught half-made, "+
			"or the layout does not fit this build", mpi.ErrPartial)
	}
	return err
}
