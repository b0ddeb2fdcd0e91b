package openmpi

import (
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// addArguments recovers what a collective or a window's call was given. The frames are the whole stack.
func (r *library) addArguments(call *mpi.Call, found mpicall.Call, frames []stack.Frame) {
	facts := calls.Lookup(call.Inner)
	wanted := facts.Class == calls.Collective || facts.Class == calls.WindowSync
	if !wanted || !r.readable() {
		return
	}
	comm, ok := r.communicators().byAddress[r.communicatorOf(found, frames, facts.Handle)]
	if !ok {
		return
	}
	call.Arguments = r.argumentsOn(comm, found, frames)
	call.OwnTransport = r.ownTransportOf(call, comm.Address)
}

func (r *library) argumentsOn(comm mpi.Communicator, call mpicall.Call, frames []stack.Frame) *mpi.Arguments {
	facts := calls.Lookup(call.Inner)
	arguments := &mpi.Arguments{Communicator: comm.ID, Root: r.rootOf(call, frames, comm)}
	takesLock := facts.Epoch == calls.Lock || facts.Epoch == calls.LockAll
	if !takesLock {
		return arguments
	}
	if w := r.readWindows()[comm.Address]; w != nil {
		lock := r.withdrawLock(w, r.wantedLock(call, frames, arguments.Root), call.Frames)
		arguments.Root = lock.Target
		arguments.Lock = lock.Kind
	}
	return arguments
}

// communicatorOf gives the communicator of a call, or that of its file or window. Every call keeps its handle to
// the end, for the error handler.
func (r *library) communicatorOf(call mpicall.Call, frames []stack.Frame, handle calls.Handle) target.Address {
	value, _ := call.Argument(&r.flows, frames, handle.At.Index(), dataflow.Pointer)
	object := r.At(target.Address(value))
	if handle.ByAddress {
		object = object.Element(0)
	}
	switch {
	case handle.Kind == calls.File && r.isA(object, fileClass):
		return object.Pointer(r.fields.File.Communicator)
	case handle.Kind == calls.Window && r.isA(object, windowClass):
		comm, _ := r.windowCommunicator(object.Pointer(r.fields.Window.Module))
		return comm
	default:
		return object.Address()
	}
}

// rootOf gives the root of a collective, or the target of a call on a window.
func (r *library) rootOf(call mpicall.Call, frames []stack.Frame, comm mpi.Communicator) mpi.Value {
	facts := calls.Lookup(call.Inner)
	if !facts.Root.Present() {
		return mpi.Unknown
	}
	root, ok := call.Integer(&r.flows, frames, facts.Root.Index())
	if !ok && facts.Handle.Kind == calls.Communicator {
		root, ok = r.algorithmRoot(call, frames, comm.Address)
	}
	if !ok || root < 0 || int(root) >= comm.Peers().Size() {
		return mpi.Unknown
	}
	return mpi.Value(root)
}

// algorithmRoot asks the function that carries a collective out, whose first arguments are those of the call.
func (r *library) algorithmRoot(call mpicall.Call, frames []stack.Frame, comm target.Address) (int32, bool) {
	facts := calls.Lookup(call.Inner)
	prefix := "ompi_coll_base_" + strings.ToLower(strings.TrimPrefix(facts.Name, "MPI_")) + "_"
	for i, frame := range call.Frames {
		if !strings.HasPrefix(frame.Symbol, prefix) {
			continue
		}
		// Some components split a call over communicators of their own.
		used, ok := r.flows.Received(frames, i, facts.Handle.At.Index(), dataflow.Pointer)
		if !ok || target.Address(used) != comm {
			continue
		}
		if root, ok := r.flows.Received(frames, i, facts.Root.Index(), dataflow.Int); ok {
			return int32(root), true
		}
		// An algorithm that walks a tree has dropped the root, but an ompi_coll_tree_t starts with it.
		if index, ok := treeArgument(frame.Symbol); ok {
			address, _ := r.flows.Received(frames, i, index, dataflow.Pointer)
			tree := r.At(target.Address(address))
			root := tree.Int32Element(0)
			return root, tree.Err() == nil
		}
	}
	return 0, false
}

// treeArgument says which argument of an algorithm is its tree.
func treeArgument(function string) (index int, ok bool) {
	switch function {
	case "ompi_coll_base_bcast_intra_generic":
		return 7, true
	case "ompi_coll_base_reduce_generic":
		return 8, true
	default:
		return 0, false
	}
}

// wantedLock is the lock that a call asks for, as far as its arguments tell.
func (r *library) wantedLock(call mpicall.Call, frames []stack.Frame, targetRank mpi.Value) mpi.WindowLock {
	facts := calls.Lookup(call.Inner)
	if facts.Epoch == calls.LockAll {
		return mpi.WindowLock{Target: mpi.Any, Kind: mpi.Shared}
	}
	kind, _ := call.Integer(&r.flows, frames, facts.LockType.Index())
	return mpi.WindowLock{Target: targetRank, Kind: lockKind(kind)}
}

// withdrawLock makes sure that the lock which a call waits for is not counted as held. It returns that lock, with
// what the window's component adds to the call's arguments.
func (r *library) withdrawLock(w *window, wanted mpi.WindowLock, frames []stack.Frame) mpi.WindowLock {
	if !w.Known {
		return wanted
	}
	switch w.component {
	case oscSM:
		return withdrawSMLock(w, wanted)
	case oscRDMA:
		return r.withdrawRDMALock(w, wanted, frames)
	default:
		return wanted
	}
}
