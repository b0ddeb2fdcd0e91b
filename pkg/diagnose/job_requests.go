package diagnose

import (
	"iter"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// operation is an entry of a queue, with its communicator.
type operation struct {
	*mpi.Operation
	comm *snapshot.Communicator
}

// nonblockingCollective is one process's part in a nonblocking collective.
type nonblockingCollective struct {
	mpi.Collective
	comm *snapshot.Communicator
	// nextStep is the condition for it to get further in the background. It is nil until a wait needs it.
	nextStep *node
}

// requestIndex finds what stands behind the requests of one sample. Its zero value is ready.
type requestIndex struct {
	// operations is made only for a sample with many, because a large job has a million samples with few.
	operations map[target.Address]operation
	// collectives is nil if there are none.
	collectives        map[target.Address]*nonblockingCollective
	collectivesIndexed bool
}

// operationsOn yields the sends and receives of a communicator.
func operationsOn(comm *snapshot.Communicator) iter.Seq[operation] {
	return func(yield func(operation) bool) {
		for _, items := range [][]mpi.Operation{comm.Sends.Items, comm.Receives.Items} {
			for i := range items {
				if !yield(operation{Operation: &items[i], comm: comm}) {
					return
				}
			}
		}
	}
}

// operationsOf yields the sends and receives of a sample.
func operationsOf(sample *snapshot.Process) iter.Seq[operation] {
	return func(yield func(operation) bool) {
		comms := sample.Communicators()
		for i := range comms {
			for op := range operationsOn(&comms[i]) {
				if !yield(op) {
					return
				}
			}
		}
	}
}

// findOperation looks for the send or receive of a request. Every call must pass the same sample.
func (x *requestIndex) findOperation(sample *snapshot.Process, request target.Address) (operation, bool) {
	if x.operations == nil {
		const few = 32
		passed := 0
		for op := range operationsOf(sample) {
			if op.Request == request {
				return op, true
			}
			passed++
			if passed > few {
				x.indexOperations(sample)
				break
			}
		}
	}
	op, found := x.operations[request]
	return op, found
}

func (x *requestIndex) indexOperations(sample *snapshot.Process) {
	x.operations = map[target.Address]operation{}
	for op := range operationsOf(sample) {
		x.operations[op.Request] = op
	}
}

// nonblockingCollectives returns those that the process has started, by their requests.
func (p *process) nonblockingCollectives() map[target.Address]*nonblockingCollective {
	index := &p.requests
	if index.collectivesIndexed {
		return index.collectives
	}
	index.collectivesIndexed = true
	comms := p.Communicators()
	for i := range comms {
		for _, started := range comms[i].Collectives {
			if index.collectives == nil {
				index.collectives = map[target.Address]*nonblockingCollective{}
			}
			index.collectives[started.Request] = &nonblockingCollective{Collective: started, comm: &comms[i]}
		}
	}
	return index.collectives
}
