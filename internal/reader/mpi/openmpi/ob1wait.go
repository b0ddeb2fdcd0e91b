package openmpi

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// eagerHandler is the function to which ob1's BTLs, which carry its bytes, hand an eager message.
const eagerHandler = "mca_pml_ob1_recv_frag_callback_match"

func (p pmlOB1) judge(call *mpi.Call, found mpicall.Call, _ []stack.Frame) bool {
	switch {
	case p.handlesMessage(found.Frames):
		call.State = mpi.CallBusy
		return true
	case calls.Lookup(call.Inner).Class == calls.BufferDetach:
		p.awaitBuffered(call)
		return true
	default:
		return false
	}
}

// handlesMessage recognises a transport's call into ob1. Until that returns, a message can be counted as received
// and yet be in no queue.
func (p pmlOB1) handlesMessage(frames []stack.Frame) bool {
	handler, _ := p.Lookup(eagerHandler)
	// The frame just inside the progress function is the transport's own, or a part of ob1 that takes no message.
	insideTransport := max(progressFrame(frames)-1, 0)
	for i := range insideTransport {
		entersOB1 := frames[i].Module == handler.Module && frames[i+1].Module != handler.Module
		if entersOB1 || strings.HasPrefix(frames[i].Symbol, "mca_pml_ob1_recv_frag_") {
			return true
		}
	}
	return false
}

// awaitBuffered makes a call wait for every send that still uses the attached buffer.
//
// Evidence: the call returns when the buffer's count of users is 0, and ob1 lowers that as each such send ends.
func (p pmlOB1) awaitBuffered(call *mpi.Call) {
	for address, req := range p.readRequests().byAddress {
		if req.Mode == mpi.Buffered && req.Open() {
			call.Awaits.Requests = append(call.Awaits.Requests, address)
		}
	}
	slices.Sort(call.Awaits.Requests)
	call.State = mpi.CallWaiting
	if len(call.Awaits.Requests) == 0 {
		call.State = mpi.CallBusy
	}
}
