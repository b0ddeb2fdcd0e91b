package openmpi

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// The making of a communicator goes on from the progress function, whatever the application waits for meanwhile.

// followCreations marks as chained the transfers after which a creation goes on. It reports whether one can go on
// without any transfer that is listed.
func (r *library) followCreations() (unseenWork bool) {
	if !r.readable() || !r.globalFlag("ompi_comm_request_progress_active") {
		return false
	}
	list, found := r.activeCreations()
	if !found {
		return len(r.readCollectives().byAddress) == 0
	}
	anyWaits := false
	for creation := range r.list(list) {
		var step mpi.Awaited
		waits := r.awaitCreation(&step, r.At(creation.Address()), 0)
		r.markChained(step.Requests)
		anyWaits = anyWaits || waits
		// A step that has no request at all stands back for another creation.
		isOver := !waits && r.hasRequests(r.At(creation.Address()))
		unseenWork = unseenWork || isOver || step.Others > 0
	}
	return unseenWork || !anyWaits || list.Err() != nil
}

// markChained leaves out the halves of an MPI_Isendrecv, after which nothing is sent.
func (r *library) markChained(addresses []target.Address) {
	for _, address := range addresses {
		if req := r.readRequests().byAddress[address]; req != nil && req.Internal {
			req.Chained = true
		}
	}
}

// hasRequests reports whether the present step of a creation has any request left to test.
func (r *library) hasRequests(creation layout.Cursor) bool {
	step, ok := r.presentStep(creation.Inner(r.fields.CommRequest.Schedule))
	return ok && r.requestCount(step.Inner(r.fields.CommStep.Requests)) > 0
}

// activeCreations finds ompi_comm_requests_active, which a stripped build does not name. It is the only list whose
// address its constructor takes. The slot from which it loads the class looks like a list too.
func (r *library) activeCreations() (layout.Cursor, bool) {
	constructor, _ := r.Lookup("ompi_comm_request_init")
	for reference := range r.Analyser().References(constructor.Code()) {
		if list := r.At(reference.Address); reference.Kind == arch.AddressTaken && r.isA(list, listClass) {
			return list, r.fields.CommRequest.Schedule.Present
		}
	}
	return r.At(0), false
}
