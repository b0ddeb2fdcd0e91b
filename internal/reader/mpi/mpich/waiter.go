package mpich

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// waiter is a thread inside a call that can block. This file recovers what its frames hold.
type waiter struct {
	*library
	// call is the result that is being filled in.
	call  *mpi.Call
	facts calls.Call
	found mpicall.Call
	// frames are the whole stack.
	frames []stack.Frame
	// comm is the communicator that the call was given, or nil.
	comm *communicator
	// awaits is what has been found so far.
	awaits awaitList
}

func (w *waiter) intArgument(position calls.Position) (int32, bool) {
	return w.found.Integer(&w.arguments, w.frames, position.Index())
}

func (w *waiter) pointerArgument(position calls.Position) (target.Address, bool) {
	value, known := w.found.Argument(&w.arguments, w.frames, position.Index(), dataflow.Pointer)
	return target.Address(value), known
}

// handleArgument recovers a handle that the call was given, in the library's own form.
func (w *waiter) handleArgument(position calls.Position) (Handle, bool) {
	if w.release.abi == ownABI {
		handle, known := w.intArgument(position)
		return Handle(handle), known
	}
	value, known := w.pointerArgument(position)
	return w.ownHandle(uint64(value)), known
}

// findCommunicator takes it from its argument, or as the only one that the library's frames hold in registers.
func (w *waiter) findCommunicator() *communicator {
	if w.facts.Handle.Kind == calls.Window {
		return w.communicatorOfWindow()
	}
	if w.facts.Handle.Kind != calls.Communicator || w.facts.Handle.ByAddress {
		return nil
	}
	table := w.communicators()
	if handle, known := w.handleArgument(w.facts.Handle.At); known && table.byHandle[handle] != nil {
		return table.byHandle[handle]
	}
	var only *communicator
	for _, value := range w.savedRegisters() {
		held := table.byAddress[value]
		if held == nil || held.owner == nil {
			continue
		}
		if only != nil && only != held.owner {
			return nil
		}
		only = held.owner
	}
	return only
}

func (w *waiter) findRoot() mpi.Value {
	if root, known := w.intArgument(w.facts.Root); known && w.isPeer(root) {
		return mpi.Value(root)
	}
	return mpi.Unknown
}

func (w *waiter) isPeer(rank int32) bool { return rank >= 0 && int(rank) < w.comm.Peers().Size() }

// findHandles recovers the array of requests that a wait was given.
func (w *waiter) findHandles() (handles []Handle, found bool) {
	address, found := w.pointerArgument(w.facts.Requests)
	count, counted := int32(1), true
	if w.facts.RequestCount.Present() {
		count, counted = w.intArgument(w.facts.RequestCount)
	}
	if !found || !counted || count < 0 || count > maxItems {
		return nil, false
	}
	for i := range int(count) {
		handle := w.handleInArray(address, i)
		if handle.Kind() != RequestKind {
			return nil, false
		}
		handles = append(handles, handle)
	}
	return handles, true
}

// savedRegisters lists the values that the library's frames keep in registers across their calls.
func (w *waiter) savedRegisters() []target.Address {
	var values []target.Address
	for i := range w.found.Frames {
		values = append(values, w.savedRegistersOf(i)...)
	}
	return values
}

func (w *waiter) savedRegistersOf(frame int) []target.Address {
	var values []target.Address
	for value := range w.frames[frame].CalleeSaved(w.Image) {
		values = append(values, target.Address(value))
	}
	return values
}

// heldRequests finds the pending requests that the library's frames point at, in the order of their addresses.
// Some may be left from earlier calls.
func (w *waiter) heldRequests() []*request {
	byAddress := w.requests().byAddress
	var held []*request
	for i := range w.found.Frames {
		for address := range w.frames[i].PointerCandidates(w.Image) {
			if req := byAddress[address]; req != nil && req.pending {
				held = append(held, req)
			}
		}
	}
	slices.SortFunc(held, compareAddresses)
	return slices.Compact(held)
}

func compareAddresses(a, b *request) int { return cmp.Compare(a.address, b.address) }

// isAmong takes requests in the order of their addresses.
func isAmong(sorted []*request, req *request) bool {
	_, found := slices.BinarySearchFunc(sorted, req, compareAddresses)
	return found
}
