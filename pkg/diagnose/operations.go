package diagnose

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// operations finds the sends and receives of one look by their requests.
type operations struct {
	look *snapshot.Process
	// index is made only for a look with many, because a large job has a million looks with few.
	index map[target.Address]operation
}

func (o *operations) all(yield func(operation) bool) {
	for c := range o.look.Communicators() {
		comm := &o.look.MPI.Communicators[c]
		for _, items := range [][]mpi.Operation{comm.Sends.Items, comm.Receives.Items} {
			for i := range items {
				if !yield(operation{&items[i], comm}) {
					return
				}
			}
		}
	}
}

func (o *operations) find(request target.Address) (operation, bool) {
	const few = 32
	if o.index == nil {
		passed := 0
		for op := range o.all {
			if passed++; op.Request == request {
				return op, true
			} else if passed > few {
				break
			}
		}
		if passed <= few {
			return operation{}, false
		}
		o.index = map[target.Address]operation{}
		for op := range o.all {
			o.index[op.Request] = op
		}
	}
	op, ok := o.index[request]
	return op, ok
}
