package openmpi

import (
	"maps"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// awaitedThroughSync finds the requests of a wait that has an ompi_wait_sync_t. That object lies on the waiter's
// stack and counts the completions still needed, and the req_complete of each awaited request points at it.
// Waits for several requests have one, and under MPI_THREAD_MULTIPLE so do all others.
//
// Evidence: a wait takes its pointers out of the requests before it returns, so none is stale. What the count needs
// beyond the requests that were found counts among Others.
func (r *library) awaitedThroughSync(frames []stack.Frame) (mpi.Awaited, bool) {
	search := syncSearch{frames: frames, requests: map[target.Address]bool{}}
	for address, req := range r.readRequests().byAddress {
		if req.hasWaiter() {
			search.consider(address, req.completion)
		}
	}
	for address := range r.readCollectives().byAddress {
		r.considerRequest(&search, address)
	}
	// Requests of other kinds are in no pool, but the waiting function holds them.
	longestArray := 0
	if waiter := waitingFrame(frames); waiter != nil {
		for held := range waiter.PointerCandidates(r.Image) {
			r.considerRequest(&search, held)
			longestArray = max(longestArray, r.considerArray(&search, held))
		}
	}
	if search.owner == nil {
		return mpi.Awaited{}, false
	}
	needed := int(r.At(search.sync).Int32(r.fields.Sync.Needed))
	if needed <= 0 {
		return mpi.Awaited{}, true
	}
	found := len(search.requests)
	awaited := mpi.Awaited{Any: waitsForAny(search.owner) || needed < found}
	for _, address := range slices.Sorted(maps.Keys(search.requests)) {
		r.await(&awaited, address)
	}
	awaited.Others += max(needed-found, 0)
	// Without the whole array, a request of another kind could end an any-of wait unseen.
	if awaited.Any && longestArray < found {
		awaited.Others++
	}
	return awaited, true
}

// syncSearch looks for the innermost sync object in a thread's frames.
type syncSearch struct {
	frames []stack.Frame
	// owner is the frame that holds sync. It is nil until one is found.
	owner *stack.Frame
	sync  target.Address
	// requests are those that point at sync.
	requests map[target.Address]bool
}

// consider takes one request with its req_complete.
func (s *syncSearch) consider(request, completion target.Address) {
	i := slices.IndexFunc(s.frames, func(frame stack.Frame) bool {
		return frame.SP <= completion && completion < frame.CFA
	})
	if i < 0 {
		return
	}
	if s.owner == nil || completion < s.sync {
		s.owner = &s.frames[i]
		s.sync = completion
		clear(s.requests)
	}
	if completion == s.sync {
		s.requests[request] = true
	}
}

// considerRequest reports whether an address is a request's.
func (r *library) considerRequest(search *syncSearch, address target.Address) bool {
	object := r.At(address)
	if !r.isA(object, requestClass) {
		return false
	}
	search.consider(address, object.Pointer(r.fields.Request.Completion))
	return true
}

// considerArray takes an address for that of an array of requests, and counts those that point at the sync object.
func (r *library) considerArray(search *syncSearch, array target.Address) int {
	count := 0
	for i := range maxItems {
		address := r.At(array).Element(i).Address()
		if !r.considerRequest(search, address) {
			break
		}
		if search.requests[address] {
			count++
		}
	}
	return count
}

// waitingFrame gives the innermost frame whose function makes a sync object, or nil.
func waitingFrame(frames []stack.Frame) *stack.Frame {
	callee := ""
	for i := range frames {
		sleepsOnSync := callee == "ompi_sync_wait_mt" || callee == "sync_wait_mt"
		if sleepsOnSync || strings.HasPrefix(frames[i].Symbol, "ompi_request_default_wait_") {
			return &frames[i]
		}
		callee = frames[i].Symbol
	}
	return nil
}

func waitsForAny(frame *stack.Frame) bool {
	return strings.HasPrefix(frame.Symbol, "ompi_request_default_wait_any") ||
		strings.HasPrefix(frame.Symbol, "ompi_request_default_wait_some")
}
