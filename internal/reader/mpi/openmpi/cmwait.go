package openmpi

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// judge knows the PML's own blocking functions. They keep their request on the stack, where it has no class.
//
// Evidence: a frame of the call holds a request that is open in libfabric, and cannot return before that ends.
func (p *pmlCM) judge(call *mpi.Call, found mpicall.Call, frames []stack.Frame) bool {
	if p.endpoint.Limit() != nil {
		// A request proves nothing without the provider's queues, so the wait is left to be judged by the call.
		p.addReceiveOnStack(found.Frames[0].SP, found.Frames[len(found.Frames)-1].CFA)
		return true
	}
	var req *request
	switch calls.Lookup(call.Inner).Class {
	case calls.BufferDetach:
		pmlOB1{library: p.library}.awaitBuffered(call)
		return true
	case calls.Probe:
		// The call's place on its stack is an address that no request has.
		req = p.addProbe(found, frames, found.Frames[len(found.Frames)-1].CFA, 1<<(p.tagWord.Tag.Width-1))
	default:
		req = p.requestOnStack(found.Frames)
	}
	if req == nil {
		return false
	}
	call.State = mpi.CallWaiting
	call.Awaits.Requests = []target.Address{req.Request}
	if req.Kind == mpi.Probe && p.hasMessageFor(req) {
		call.State = mpi.CallBusy
	}
	return true
}

// requestOnStack gives the innermost, or nil.
func (p *pmlCM) requestOnStack(frames []stack.Frame) *request {
	start, end := frames[0].SP, frames[len(frames)-1].CFA
	var innermost *request
	for address, req := range p.readRequests().byAddress {
		if start <= address && address < end && (innermost == nil || address < innermost.Request) {
			innermost = req
		}
	}
	return innermost
}

// addReceiveOnStack finds a blocking receive to which no queue leads. Its record points at an ompi_request_t among
// the same frames, which is active and not complete.
func (p *pmlCM) addReceiveOnStack(start, end target.Address) {
	const largestStack = 1 << 20
	f := p.fields
	for address := max(start, end-largestStack); address < end; address += word {
		record := p.At(address)
		object := record.Follow(f.OFIRequest.Request)
		if object.Address() < start || object.Address() >= end || record.Int32(f.OFIRequest.Kind) != ofiReceive {
			continue
		}
		_, hasCommunicator := p.communicators().byAddress[record.Pointer(f.OFIRequest.Communicator)]
		isActive := object.Int32(f.Request.State) == stateActive
		if hasCommunicator && isActive && object.Pointer(f.Request.Completion) != requestCompleted {
			p.newReader(p.readRequests()).addUnqueued(record)
			return
		}
	}
}
