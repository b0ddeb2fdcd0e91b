package openmpi

import (
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// await adds a request of any kind to what a thread or a collective waits for, unless the request is complete.
//
// Evidence: only a request that a queue or a collective lists is named. Any other counts among Others, and so can
// still complete.
func (r *library) await(awaited *mpi.Awaited, address target.Address) {
	r.awaitNested(awaited, address, 0)
}

// awaitNested is await for a request that lies at some depth inside the making of a communicator.
func (r *library) awaitNested(awaited *mpi.Awaited, address target.Address, depth int) {
	const maxDepth = 4
	object := r.At(address)
	if r.isA(object, requestClass) && object.Pointer(r.fields.Request.Completion) == requestCompleted {
		return
	}
	if depth == 0 && r.pml.wasFreed(object) {
		awaited.Freed++
		return
	}
	if listed := r.pml.underway(address); r.isListed(listed) {
		awaited.Requests = append(awaited.Requests, listed)
		return
	}
	// A creation needs all of its steps, which a list of alternatives cannot express.
	canFollow := !awaited.Any && depth < maxDepth && r.isA(object, commRequestClass)
	var step mpi.Awaited
	if canFollow && r.awaitCreation(&step, object, depth) {
		awaited.Requests = append(awaited.Requests, step.Requests...)
		awaited.Others += step.Others
		awaited.Remote += step.Remote
		return
	}
	awaited.Others++
	if !r.endsLocally(object) {
		awaited.Remote++
		awaited.Peers = append(awaited.Peers, r.partitionedPeers(object)...)
	}
}

// endsLocally recognises the requests that no other rank completes: file I/O, and the application's generalized
// ones. ROMIO makes generalized requests for its collectives too, and gives them functions of its own.
func (r *library) endsLocally(request layout.Cursor) bool {
	if r.isA(request, generalizedClass) {
		query := r.At(request.Address().Add(r.fields.Request.Whole.Size)).Element(0)
		return !mpicall.IsLibrary(r.ModuleAt(query.Address()))
	}
	return r.isA(request, fileRequestClass)
}

// partitionedPeers gives the world ranks that a partitioned transfer needs, and none for any other request.
func (r *library) partitionedPeers(request layout.Cursor) []mpi.Value {
	f := &r.fields.Partitioned
	if !f.Peer.Present || !r.isA(request, partitionedClass) {
		return nil
	}
	comm, ok := r.communicators().byAddress[request.Pointer(f.Communicator)]
	if !ok {
		return nil
	}
	peers := []mpi.Value{comm.Peers().WorldRank(mpi.Value(request.Int32(f.Peer)))}
	if r.isA(request, partitionedSendClass) {
		// Another thread may have yet to call MPI_Pready.
		peers = append(peers, comm.Local.WorldRank(mpi.Value(comm.Rank)))
	}
	return peers
}

// isListed reports whether a queue or the list of nonblocking collectives describes a request.
func (r *library) isListed(address target.Address) bool {
	_, isCollective := r.readCollectives().byAddress[address]
	return isCollective || r.readRequests().byAddress[address] != nil
}
