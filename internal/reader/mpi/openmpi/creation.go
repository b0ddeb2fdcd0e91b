package openmpi

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// awaitCreation follows an ompi_comm_request_t, which makes a communicator, to the requests of its present step.
// It reports whether it has found any. MPI_Isendrecv makes such a request too.
//
// Evidence: the progress function runs a step's callback only when all of the step's requests are complete.
func (r *library) awaitCreation(awaited *mpi.Awaited, creation layout.Cursor, depth int) bool {
	step, ok := r.presentStep(creation.Inner(r.fields.CommRequest.Schedule))
	if !ok {
		return false
	}
	before := len(awaited.Requests)
	requests := step.Inner(r.fields.CommStep.Requests)
	for i := range r.requestCount(requests) {
		r.awaitNested(awaited, requests.Element(i).Address(), depth+1)
	}
	return creation.Err() == nil && len(awaited.Requests) > before
}

// requestCount reads the int that follows a step's array of requests. Later 5.0 releases put flags there, and the
// count behind them in what was padding. So the count is the larger of the two that can be one.
func (r *library) requestCount(requests layout.Cursor) int {
	size := r.fields.CommStep.Requests.Size
	afterArray := requests.Moved(requests.Address().Add(size))
	count := uint32(0)
	for i := range 2 {
		if candidate := afterArray.Uint32Element(i); int64(candidate) <= size/word {
			count = max(count, candidate)
		}
	}
	return int(count)
}

// presentStep is the first on the schedule, unless a thread is testing one.
func (r *library) presentStep(schedule layout.Cursor) (layout.Cursor, bool) {
	if step, ok := r.stepUnderTest(schedule); ok {
		return schedule.Moved(step), true
	}
	for step := range r.list(schedule) {
		return r.expect(step, commStepClass), true
	}
	return schedule, false
}

// stepUnderTest finds a step that a round of progress has taken off the schedule, to test it and put it back.
// Meanwhile only the progress function holds it, and its back link still leads to the schedule.
func (r *library) stepUnderTest(schedule layout.Cursor) (target.Address, bool) {
	sentinel := schedule.Inner(r.fields.List.Sentinel).Address()
	var candidates, successors []target.Address
	traces, _ := r.Traces()
	for _, trace := range traces {
		progress := progressFrame(trace.Frames)
		if progress < 1 {
			continue
		}
		for held := range trace.Frames[progress-1].PointerCandidates(r.Image) {
			step := r.At(held)
			if r.isA(step, commStepClass) && r.linksOf(step).previous == sentinel {
				candidates = append(candidates, held)
				successors = append(successors, r.linksOf(step).next)
			}
		}
	}
	// The next step's back link leads to the schedule too, once it has moved up.
	for _, step := range candidates {
		if !slices.Contains(successors, step) {
			return step, true
		}
	}
	return 0, false
}
