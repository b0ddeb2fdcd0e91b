package diagnose

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// awaitsOnlyLeftovers reports whether a call that makes only requests of the library's own is said to await nothing
// but the application's sends. MPICH's do not say whose they are, so a pointer that an earlier call has left on the
// stack is taken for a step. The messages at their receivers do say it.
func (t *thread) awaitsOnlyLeftovers() bool {
	switch t.innerCall().Class {
	case calls.Wait, calls.Transfer, calls.Probe, calls.BufferDetach:
		return false
	default:
		return t.awaitsOnlyApplicationsSends()
	}
}

func (t *thread) awaitsOnlyApplicationsSends() bool {
	p := t.process
	for _, request := range t.Call.Awaits.Requests {
		op, found := p.requests.findOperation(p.sample(), request)
		if !found || op.Kind != mpi.Send || !op.Inferred || op.Internal {
			return false
		}
	}
	return len(t.Call.Awaits.Requests) > 0
}
