package inspect

import (
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// callout is what a thread's MPI call runs in place of its wait, before it is named.
type callout struct {
	// position lies in the function that MPI has called. It is 0 if there is none, or it cannot be found.
	position target.Address
	system   string
}

// readCallout gives nil for a thread that is outside MPI, or in MPI's own code.
func (s *sample) readCallout(trace stack.Trace, state *threadState) *callout {
	if !state.inMPI {
		return nil
	}
	if len(state.call.Frames) > 0 {
		return s.readSystemCallout(trace)
	}
	found := &callout{system: mpicall.SystemFunction(s.image, trace.Frames)}
	for i := state.call.Callout; i >= 0; i-- {
		if frame := &trace.Frames[i]; !frame.InSystemLibrary() {
			found.position = frame.Position()
			return found
		}
	}
	found.position = mpicall.ErasedCallback(s.image, trace.Frames, state.call)
	return found
}

func (s *sample) readSystemCallout(trace stack.Trace) *callout {
	call := s.callOf(trace.Thread.ID)
	if call == nil || call.State != mpi.CallInKernel {
		return nil
	}
	return &callout{system: mpicall.SystemFunction(s.image, trace.Frames)}
}

func (s *sample) describeCallout(found *callout) *snapshot.Callout {
	if found == nil {
		return nil
	}
	described := &snapshot.Callout{System: found.system}
	module := s.image.ModuleAt(found.position)
	if module == nil {
		return described
	}
	// The function that MPI has called comes after those that are inlined in it.
	locations := s.inspector.namer.locate(module, found.position, true)
	described.Site = snapshot.Site(locations[len(locations)-1])
	described.Module = module.Path
	return described
}
