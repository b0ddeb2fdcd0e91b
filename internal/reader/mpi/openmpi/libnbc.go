package openmpi

import (
	"fmt"
	"iter"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// collectiveSet is every nonblocking collective under way in the process. libnbc runs them, or else adapt.
type collectiveSet struct {
	byCommunicator map[target.Address][]mpi.Collective
	byAddress      map[target.Address]mpi.Collective
	err            error
}

func (s *collectiveSet) add(comm target.Address, collective mpi.Collective) {
	s.byAddress[collective.Request] = collective
	s.byCommunicator[comm] = append(s.byCommunicator[comm], collective)
}

// Collectives implements [mpi.Library].
func (r *library) Collectives(comm mpi.Communicator) iter.Seq2[mpi.Collective, error] {
	return reader.Yield(func() ([]mpi.Collective, error) {
		set := r.readCollectives()
		return set.byCommunicator[comm.Address], set.err
	})
}

func (r *library) readCollectives() *collectiveSet {
	if r.collectives != nil {
		return r.collectives
	}
	// The set is cached before it is filled, because await looks each step up in it.
	set := &collectiveSet{
		byCommunicator: map[target.Address][]mpi.Collective{},
		byAddress:      map[target.Address]mpi.Collective{},
	}
	r.collectives = set
	libnbc := r.global(libnbcSymbol)
	switch {
	case !r.readable() || libnbc.Address() == 0:
		set.err = r.layout.Err
	case !r.fields.NBCComponent.Active.Present || !r.fields.NBC.Steps.Present:
		set.err = fmt.Errorf("%w: the layout of this build's nonblocking collectives is not known", mpi.ErrUnsupported)
	default:
		for item := range r.list(libnbc.Inner(r.fields.NBCComponent.Active)) {
			r.addCollective(set, r.expect(item, nbcRequestClass))
		}
		set.err = libnbc.Err()
	}
	if r.readable() {
		r.addAdaptCollectives(set)
	}
	return set
}

// addCollective takes an active request of libnbc's.
//
// Evidence: NBC_Progress starts the next round only when every request in the array is complete.
func (r *library) addCollective(set *collectiveSet, object layout.Cursor) {
	f := &r.fields.NBC
	comm := r.expect(object.Follow(f.Communicator), communicatorClass).Address()
	collective := mpi.Collective{Request: object.Address(), Instance: int64(object.Int32(f.Tag))}
	steps := object.Follow(f.Steps)
	count := int(object.Int32(f.StepCount))
	if count < 0 || count > maxItems {
		steps.Fail("the number of requests", reader.Inconsistent("it is absurd"))
	}
	// The array of a collective that is between two steps is null.
	for i := 0; i < count && steps.Address() != 0 && steps.Err() == nil; i++ {
		r.await(&collective.Awaits, steps.Element(i).Address())
	}
	if object.Err() == nil {
		set.add(comm, collective)
	}
}
