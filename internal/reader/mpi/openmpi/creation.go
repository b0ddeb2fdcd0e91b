package openmpi

import (
	"math"
	"slices"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// awaitCreation follows the making of a communicator to the requests of its present step.
func (r *library) awaitCreation(awaited *mpi.Awaited, req layout.Cursor, depth int) bool {
	f, before := r.fields, len(awaited.Requests)
	step, ok := r.presentStep(req.Inner(f.CommRequest.Schedule))
	if !ok {
		return false
	}
	requests := step.Inner(f.CommStep.Requests)
	// The count follows the requests. Later 5.0 releases put flags before it, in what was padding.
	room := f.CommStep.Requests.Size / word
	tail, count := uint64(requests.Element(int(room)).Address()), 0
	for _, half := range []uint64{tail & math.MaxUint32, tail >> 32} {
		if half <= uint64(room) {
			count = max(count, int(half))
		}
	}
	for i := range count {
		r.await(awaited, requests.Element(i).Address(), depth+1)
	}
	return req.Err() == nil && len(awaited.Requests) > before
}

// presentStep is the first on the schedule. Each round of progress takes it off the list to test it, and then puts
// it back. Meanwhile only the progress function holds it, and its back link still leads to the schedule.
func (r *library) presentStep(schedule layout.Cursor) (layout.Cursor, bool) {
	const class = "ompi_comm_request_item_t_class"
	head := schedule.Inner(r.fields.List.Sentinel).Address()
	traces, _ := r.Traces()
	var candidates, behind []target.Address
	for _, trace := range traces {
		progress := progressFrame(trace.Frames)
		if progress < 1 {
			continue
		}
		for held := range trace.Frames[progress-1].Words(r.Image) {
			if step := r.at(held); r.isA(step, class) && r.linksOf(step).previous == head {
				candidates, behind = append(candidates, held), append(behind, r.linksOf(step).next)
			}
		}
	}
	// The step behind it leads back there too, once it has moved up.
	for _, held := range candidates {
		if !slices.Contains(behind, held) {
			return schedule.Moved(held), true
		}
	}
	for step := range r.list(schedule) {
		return r.expect(step, class), true
	}
	return schedule, false
}
