package mpich

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// findWindow takes it from its argument, or as the only one that can be meant. It may give nil.
func (w *waiter) findWindow() *window {
	list := w.windows().list
	if handle, known := w.windowHandle(); known {
		return w.windows().withHandle(handle)
	}
	return onlyHeld(w, list, func(each *window, value target.Address) bool { return value == each.address })
}

func (w *waiter) communicatorOfWindow() *communicator {
	if win := w.findWindow(); win != nil {
		return win.comm
	}
	return nil
}

func (w *waiter) windowHandle() (Handle, bool) {
	handle, known := w.handleArgument(w.facts.Handle.At)
	if w.facts.Handle.ByAddress {
		var address target.Address
		address, known = w.pointerArgument(w.facts.Handle.At)
		handle = w.handleInArray(address, 0)
	}
	return handle, known && handle.Kind() == windowKind
}

func (t *windowTable) withHandle(handle Handle) *window {
	for _, each := range t.list {
		if each.handle == handle {
			return each
		}
	}
	return nil
}

// onlyHeld picks the candidate that a call works on: the only one, or the only one in the registers of the outermost
// frame that has any. The inner frames are those of progress, which passes others through. It may give nil.
func onlyHeld[T any](w *waiter, candidates []*T, pointsAt func(*T, target.Address) bool) *T {
	if len(candidates) == 1 {
		return candidates[0]
	}
	for i := range slices.Backward(w.found.Frames) {
		registers := w.savedRegistersOf(i)
		held := slices.DeleteFunc(slices.Clone(candidates), func(each *T) bool {
			return !slices.ContainsFunc(registers, func(value target.Address) bool { return pointsAt(each, value) })
		})
		switch {
		case len(held) == 1:
			return held[0]
		case len(held) > 1:
			return nil
		}
	}
	return nil
}

// describeEpochCall is for a call that opens, flushes or closes an epoch. It has no requests, so what it waits for
// follows from its arguments and from the state of the window on all members.
func (w *waiter) describeEpochCall() {
	if w.comm == nil {
		return
	}
	win := w.windows().byCommunicator[w.comm.Address]
	if !win.Known {
		return
	}
	arguments := &mpi.Arguments{Communicator: win.comm.ID, Root: mpi.Any}
	if w.facts.Root.Present() {
		arguments.Root = w.findTarget(win)
	}
	switch {
	case w.facts.Epoch == calls.Lock:
		kind, _ := w.intArgument(w.facts.LockType)
		arguments.Lock = win.abi.lockKind(kind)
	case w.facts.Epoch == calls.LockAll:
		arguments.Lock = mpi.Shared
	case w.facts.Epoch == calls.StartAccess && !w.usesCH3():
		win.Access = w.findStartGroup(win)
	}
	w.call.Arguments = arguments
}

func (w *waiter) findTarget(win *window) mpi.Value {
	if rank, known := w.intArgument(w.facts.Root); known && win.hasMember(rank) {
		return mpi.Value(rank)
	}
	var candidates []*windowTarget
	for i := range win.targets {
		record := &win.targets[i]
		takesLock := w.facts.Epoch == calls.Lock
		if takesLock && !record.granted || !takesLock && record.inEpoch {
			candidates = append(candidates, record)
		}
	}
	// ch4's loop may keep only the address of the flag that it watches.
	found := onlyHeld(w, candidates, func(record *windowTarget, value target.Address) bool {
		return value == record.address || value == record.address.Add(ch4TargetLockedOffset)
	})
	if found == nil {
		return mpi.Unknown
	}
	return found.rank
}

// findStartGroup is for ch4, which stores the group of MPI_Win_start only after its wait. It may give nil.
//
// Evidence: the wait compares a count with the group's size, and the call handles no other group. Its stack may hold
// one from an earlier call, so only the handle or a register vouches for it.
func (w *waiter) findStartGroup(win *window) *mpi.Group {
	candidates := w.savedRegisters()
	handle, known := w.handleArgument(w.facts.Group)
	known = known && handle.Kind() == groupKind
	if known {
		for i := range w.found.Frames {
			candidates = slices.AppendSeq(candidates, w.frames[i].PointerCandidates(w.Image))
		}
	}
	slices.Sort(candidates)
	var only *mpi.Group
	for _, address := range slices.Compact(candidates) {
		object := w.At(address)
		if known && w.handleOf(object) != handle {
			continue
		}
		group := w.optionalGroup(object, win)
		switch {
		case group.Size() == 0 || object.Err() != nil:
		case only != nil:
			return nil
		default:
			only = group
		}
	}
	return only
}

// awaitCollective adds to awaitSteps what ch3 does on a window. Its fence may leave a nonblocking barrier behind,
// which the next call completes first. Without that or a step, the call waits for operations on the window, perhaps
// from members that have left it. So it must not be judged by who is absent.
func (w *waiter) awaitCollective() {
	w.awaitSteps()
	if w.facts.Handle.Kind != calls.Window || !w.usesCH3() {
		return
	}
	if w.awaits.count() == 0 && w.comm != nil {
		w.awaitOwnSchedule()
	}
	if w.awaits.count() == 0 {
		w.call.Arguments = nil
	}
}
