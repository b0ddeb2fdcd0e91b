package openmpi

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// judge knows the PML's own blocking functions. They spin on a flag of UCX's, not on an ompi_request_t.
//
// Evidence: such a function's frame holds a request that is open in the worker, and it cannot return before that ends.
func (p *pmlUCX) judge(call *mpi.Call, found mpicall.Call, frames []stack.Frame) bool {
	if slices.ContainsFunc(found.Frames, completesRequest) {
		call.State = mpi.CallBusy
		return true
	}
	if calls.Lookup(call.Inner).Class == calls.BufferDetach {
		// UCX's requests do not tell which of them use the attached buffer.
		awaitUnseen(call)
		return true
	}
	req := p.awaitedBy(found, frames)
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

// completesRequest recognises UCX's call into the PML. The request has left its queue by then, and its callback has
// yet to start what follows it.
func completesRequest(frame stack.Frame) bool {
	return strings.HasPrefix(frame.Symbol, "mca_pml_ucx_") && strings.Contains(frame.Symbol, "completion")
}

func (p *pmlUCX) awaitedBy(found mpicall.Call, frames []stack.Frame) *request {
	for i := range found.Frames {
		frame := &found.Frames[i]
		switch ucxBlockingKind(frame.Symbol) {
		case mpi.Probe:
			// The sign takes one bit of the tag.
			return p.addProbe(found, frames, frame.CFA, 1<<(ucxTagWidth-1))
		case mpi.Receive:
			return p.requestInFrame(frame)
		case mpi.Send:
			return p.sendOf(frame)
		default:
			continue
		}
	}
	return nil
}

// ucxBlockingKind says what a function of the PML waits for. It gives 0 for any other function.
func ucxBlockingKind(symbol string) mpi.Kind {
	name, ofPML := strings.CutPrefix(symbol, "mca_pml_ucx_")
	switch {
	case !ofPML || strings.Contains(name, "completion"):
		return 0
	case strings.HasSuffix(name, "probe"):
		return mpi.Probe
	case strings.HasPrefix(name, "send"):
		return mpi.Send
	case strings.HasPrefix(name, "recv"):
		return mpi.Receive
	default:
		return 0
	}
}

// requestInFrame finds a known request that is a local variable of the frame.
func (p *pmlUCX) requestInFrame(frame *stack.Frame) *request {
	// A request's handle points just past it, so that of the frame's last variable is the frame's end.
	for handle, req := range p.readRequests().byAddress {
		if frame.SP < handle && handle <= frame.CFA {
			return req
		}
	}
	return nil
}

// sendOf finds a blocking send. It is either from UCX's pool, with its handle in a register, or in the frame.
func (p *pmlUCX) sendOf(frame *stack.Frame) *request {
	if req := p.requestInFrame(frame); req != nil {
		return req
	}
	set := p.readRequests()
	for value := range frame.CalleeSaved(p.Image) {
		if req := set.byAddress[target.Address(value)]; req != nil {
			return req
		}
	}
	// No queue leads to a send on the stack, so each word of the frame is tried.
	for address := frame.SP; address < frame.CFA; address += word {
		entry, ok := p.worker.SendAt(address)
		if ok && entry.Request <= frame.CFA && p.addEntry(set, entry) == nil {
			return set.byAddress[entry.Request]
		}
	}
	return nil
}
