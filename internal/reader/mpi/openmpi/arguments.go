package openmpi

import (
	"strings"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// arguments recovers what a collective or a window's call was given. Every call
// keeps its handle to the end, for the error handler.
func (r *library) arguments(call mpicall.Call, frames []stack.Frame) *mpi.Arguments {
	signature, ok := mpicall.SignatureOf(call.Inner)
	if !ok || r.fields == nil || !r.active() {
		return nil
	}
	value, _ := call.Argument(&r.flows, frames, signature.At, stack.Pointer)
	handle := r.at(target.Address(value))
	if signature.Indirect {
		handle = handle.Element(0)
	}
	comm, ok := r.communicators().byAddress[r.communicatorOf(handle, signature.Handle)]
	if !ok {
		return nil
	}
	arguments := &mpi.Arguments{Communicator: comm.ID, Root: mpi.Unknown}
	if signature.Root >= 0 {
		root, ok := call.Integer(&r.flows, frames, signature.Root)
		if !ok && signature.Handle == mpicall.Communicator {
			root, ok = r.innerRoot(call, frames, signature, comm.Address)
		}
		if ok && root >= 0 && int(root) < comm.Peers().Size() {
			arguments.Root = mpi.Value(root)
		}
	}
	if strings.HasPrefix(call.Inner, "MPI_Win_lock") {
		r.describeLock(r.readWindows()[comm.Address], arguments, call, frames)
	}
	return arguments
}

func (r *library) communicatorOf(handle layout.Cursor, kind mpicall.Handle) target.Address {
	switch {
	case kind == mpicall.File && r.isA(handle, "ompi_file_t_class"):
		return handle.Pointer(r.fields.File.Communicator)
	case kind == mpicall.Window && r.isA(handle, "ompi_win_t_class"):
		comm, _ := r.windowCommunicator(handle.Pointer(r.fields.Window.Module))
		return comm
	}
	return handle.Address()
}

// innerRoot asks the algorithm, whose first arguments are those of the call.
// One that walks a tree has dropped the root, but the tree starts with it.
func (r *library) innerRoot(call mpicall.Call, frames []stack.Frame, signature mpicall.Signature, comm target.Address) (int32, bool) {
	prefix := "ompi_coll_base_" + strings.ToLower(strings.TrimPrefix(call.Inner, "MPI_")) + "_"
	for i, frame := range call.Frames {
		if !strings.HasPrefix(frame.Symbol, prefix) {
			continue
		}
		// Some components split a call over communicators of their own.
		if used, ok := r.flows.Received(frames, i, signature.At, stack.Pointer); !ok || target.Address(used) != comm {
			continue
		}
		if root, ok := r.flows.Received(frames, i, signature.Root, stack.Int); ok {
			return int32(root), true
		}
		if place, ok := map[string]int{"ompi_coll_base_bcast_intra_generic": 7, "ompi_coll_base_reduce_generic": 8}[frame.Symbol]; ok {
			tree, _ := r.flows.Received(frames, i, place, stack.Pointer)
			root := r.at(target.Address(tree))
			return root.Int32(layout.Field[int32]{Present: true}), root.Err() == nil
		}
	}
	return 0, false
}
