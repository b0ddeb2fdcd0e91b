package openmpi

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// await adds a request of any kind to what a thread or a collective waits for, unless the request is complete.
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
	if canFollow && r.awaitCreation(awaited, object, depth) {
		return
	}
	awaited.Others++
}

// isListed reports whether a queue or the list of nonblocking collectives describes a request.
func (r *library) isListed(address target.Address) bool {
	_, isCollective := r.readCollectives().byAddress[address]
	return isCollective || r.readRequests().byAddress[address] != nil
}
