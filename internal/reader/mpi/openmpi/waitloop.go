package openmpi

import (
	"strings"

	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// awaitedInLoop finds the request of a wait that leaves no mark. Without threads, the library just spins on the
// request's req_complete, so the request is the one that the loop will read next.
//
// Evidence: the frame is of a function that is known to wait, or that calls the progress function and then reads
// that member of an object whose class is a request's.
func (r *library) awaitedInLoop(frames []stack.Frame) (mpi.Awaited, bool) {
	const searchedFrames = 3
	var awaited mpi.Awaited
	for i := range min(len(frames), searchedFrames) {
		if !r.spinsOnRequest(&frames[i]) {
			continue
		}
		if address, ok := r.nextTestedRequest(&frames[i]); ok {
			r.await(&awaited, address)
			return awaited, true
		}
	}
	return awaited, false
}

func (r *library) nextTestedRequest(frame *stack.Frame) (target.Address, bool) {
	const instructions = 48
	for access := range r.Analyser().LookAhead(frame.PC, frame.Registers, instructions) {
		if access.MayWrite || access.Size != word {
			continue
		}
		address := access.At.Add(-r.fields.Request.Completion.Offset)
		if r.isA(r.At(address), requestClass) {
			return address, true
		}
	}
	return 0, false
}

func (r *library) spinsOnRequest(frame *stack.Frame) bool {
	// A compiler's copy of a function has a suffix, such as ".part.0".
	name, _, _ := strings.Cut(frame.Symbol, ".")
	switch name {
	case "ompi_request_default_wait", "ompi_request_wait_completion",
		"mca_pml_ob1_recv", "mca_pml_ob1_send", "mca_pml_ob1_probe", "mca_pml_ob1_mprobe", "mca_pml_ob1_mrecv":
		return true
	}
	// These call the progress function too, but then return, or go on to other requests.
	if strings.HasPrefix(name, "ompi_request_default_") || strings.HasPrefix(name, "mca_pml_ob1_i") {
		return false
	}
	if frame.Interrupted {
		// The thread was caught between two calls.
		return callsite.InLoopCalling(r.Image, frame, progressFunction)
	}
	callee, _ := callsite.Callee(r.Image, frame)
	return callee.Name == progressFunction
}
