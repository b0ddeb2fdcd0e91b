package openmpi

import (
	"fmt"
	"iter"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// collectiveSet is every nonblocking collective under way in the process.
type collectiveSet struct {
	byCommunicator map[target.Address][]mpi.Collective
	byAddress      map[target.Address]mpi.Collective
	err            error
}

func (r *library) readCollectives() *collectiveSet {
	if r.collectives != nil {
		return r.collectives
	}
	set := &collectiveSet{byCommunicator: map[target.Address][]mpi.Collective{}, byAddress: map[target.Address]mpi.Collective{}}
	r.collectives = set
	component := r.global("mca_coll_libnbc_component")
	if set.err = r.layoutErr; r.fields == nil || !r.active() || component.Address() == 0 {
		return set
	}
	f := r.fields
	if !f.NBCComponent.Active.Present || !f.NBC.Steps.Present {
		set.err = fmt.Errorf("%w: the layout of this build's nonblocking collectives is not known", mpi.ErrUnsupported)
		return set
	}
	for item := range r.list(component.Inner(f.NBCComponent.Active)) {
		comm := r.expect(r.expect(item, "ompi_coll_libnbc_request_t_class").Follow(f.NBC.Communicator), "ompi_communicator_t_class")
		collective := mpi.Collective{Request: item.Address(), Instance: int64(item.Int32(f.NBC.Tag))}
		r.awaitArray(&collective.Awaits, item.Follow(f.NBC.Steps), item.Int32(f.NBC.StepCount))
		if component.Err() == nil {
			set.byAddress[collective.Request] = collective
			set.byCommunicator[comm.Address()] = append(set.byCommunicator[comm.Address()], collective)
		}
	}
	set.err = component.Err()
	return set
}

func (r *library) awaitArray(awaited *mpi.Awaited, array layout.Cursor, count int32) {
	if count < 0 || count > maxItems {
		array.Fail("the number of requests", reader.Inconsistent("it is absurd"))
	}
	// The array of a collective that is between two steps is null.
	for i := 0; i < int(count) && array.Address() != 0 && array.Err() == nil; i++ {
		r.await(awaited, array.Element(i).Address(), 0)
	}
}

// await adds a request to a set, unless it is complete.
func (r *library) await(awaited *mpi.Awaited, address target.Address, depth int) {
	req := r.at(address)
	if r.isA(req, "ompi_request_t_class") && req.Pointer(r.fields.Request.Completion) == requestCompleted {
		return
	}
	address = r.started(address)
	_, isCollective := r.readCollectives().byAddress[address]
	switch {
	case depth == 0 && r.wasFreed(req):
		awaited.Freed++
	case isCollective || r.readRequests().byAddress[address] != nil:
		awaited.Requests = append(awaited.Requests, address)
	case !awaited.Any && depth < maxNesting && r.isA(req, "ompi_comm_request_t_class") && r.awaitCreation(awaited, req, depth):
	default:
		awaited.Others++
	}
}

const maxNesting = 4

// wasFreed recognises a request that the application has given back. ob1 returns
// such a one to its pool when it ends, and never marks it as complete.
func (r *library) wasFreed(req layout.Cursor) bool {
	return r.usesOB1() && r.isA(req, "mca_pml_base_request_t_class") &&
		(req.Int32(r.fields.Request.State) == stateFree || req.Int32(r.fields.PMLRequest.Freed) != 0)
}

func (r *library) Collectives(comm mpi.Communicator) iter.Seq2[mpi.Collective, error] {
	return reader.Yield(func() ([]mpi.Collective, error) {
		set := r.readCollectives()
		return set.byCommunicator[comm.Address], set.err
	})
}
