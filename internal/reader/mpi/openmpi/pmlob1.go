package openmpi

import (
	"cmp"
	"fmt"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// pmlOB1 is the PML that matches messages itself. Its requests lie in two pools, and each communicator has its
// own match lists and counters.
type pmlOB1 struct{ *library }

// lacksFields holds until a communicator exists, in which c_pml_comm can be found.
func (p pmlOB1) lacksFields() bool { return !p.fields.Communicator.PML.Present }

func (pmlOB1) checkWorld(candidate *objects, world layout.Cursor) {
	f := candidate.fields
	size := candidate.groupSize(world.Follow(f.Communicator.LocalGroup))
	matching := candidate.expect(world.Follow(f.Communicator.PML), ob1CommClass)
	require(matching, f.OB1Communicator.PeerCount, matching.Uint64(f.OB1Communicator.PeerCount) == uint64(size))
}

func (pmlOB1) transportLayouts() []resolve.Resolved { return nil }

func (pmlOB1) hiddenSends() error { return nil }

// activity is not needed, because ob1 counts the messages of each channel.
func (pmlOB1) activity() mpi.Value { return 0 }

func (pmlOB1) underway(request target.Address) target.Address { return request }

// wasFreed is true for a request that ob1 returns to its pool when it ends, without marking it as complete.
//
// Evidence: the request's own state or req_free_called. Only a wait that is reading it is told so.
func (p pmlOB1) wasFreed(request layout.Cursor) bool {
	if !p.isA(request, pmlRequestClass) {
		return false
	}
	return request.Int32(p.fields.Request.State) == stateFree || request.Int32(p.fields.PMLRequest.Freed) != 0
}

func (p pmlOB1) posted(comm mpi.Communicator) mpi.Value {
	matching := p.matchingOf(comm)
	posted := matching.Uint32(p.fields.OB1Communicator.Posted)
	if matching.Err() != nil || !p.isA(matching, ob1CommClass) {
		return mpi.Unknown
	}
	return mpi.Value(posted)
}

// matchingOf starts a walk that leads to ob1's part of a communicator.
func (p pmlOB1) matchingOf(comm mpi.Communicator) layout.Cursor {
	return p.At(comm.Address).Follow(p.fields.Communicator.PML)
}

// ob1Reader fills one requestSet.
type ob1Reader struct {
	pmlOB1
	set       *requestSet
	datatypes map[target.Address]datatype
	// met has the result of readMetRanks, once that is needed.
	met *[]mpi.Value
}

func (p pmlOB1) readQueues(set *requestSet) error {
	f := p.fields
	hasDefaultEngine := f.OB1Communicator.Peers.Present && f.Peer.Unexpected.Present && f.Fragment.Segments.Present
	if !hasDefaultEngine {
		return fmt.Errorf("%w: this build's ob1 has a matching engine other than the default", mpi.ErrUnsupported)
	}
	r := &ob1Reader{pmlOB1: p, set: set, datatypes: map[target.Address]datatype{}}
	set.sendErr = r.readPool(p.global("mca_pml_base_send_requests"), ob1SendClass)
	set.receiveErr = r.readPool(p.global("mca_pml_base_recv_requests"), ob1ReceiveClass)
	for _, comm := range p.communicators().list {
		q := set.byCommunicator[comm.Address]
		r.readMatching(comm, q)
		sortSends(q.sends, q.channels)
		sortReceives(q.receives, p.posted(comm))
	}
	return nil
}

// readPool adds the requests that are in use. Each has a walk of its own, so that a bad one does not lose the rest.
func (r *ob1Reader) readPool(pool layout.Cursor, itemClass class) error {
	f := r.fields
	if pool.Pointer(f.FreeList.ItemClass) != r.address(string(itemClass)) {
		pool.Fail(f.FreeList.ItemClass.Name, reader.Inconsistent("it is not "+string(itemClass)))
	}
	var firstErr error
	for item := range r.freeList(pool) {
		if item.Int32(f.Request.State) == stateFree {
			continue
		}
		err := r.addRequest(r.At(item.Address()))
		firstErr = cmp.Or(firstErr, err)
	}
	return cmp.Or(firstErr, pool.Err())
}
