package openmpi

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// describeDisconnect is for a communicator that spans worlds, whose members part in a fence of PMIx.
//
// Evidence: the call makes no other fence, and frees the communicator only after it.
func (r *library) describeDisconnect(call *mpi.Call, found mpicall.Call, frames []stack.Frame) {
	isFence := func(frame stack.Frame) bool { return frame.Symbol == "PMIx_Fence" }
	if call.Inner != "MPI_Comm_disconnect" || call.State != mpi.CallUnknown || !r.readable() {
		return
	}
	comm, known := r.communicators().byAddress[r.communicatorOf(found, frames, calls.Lookup(call.Inner).Handle)]
	if known && slices.ContainsFunc(found.Frames, isFence) {
		call.Arguments = &mpi.Arguments{Communicator: comm.ID, Root: mpi.Unknown}
		call.InFence = true
	}
}
