package inspect

// This file records the waits that neither MPI nor OpenMP knows of.

import (
	"slices"
	"strings"
	"sync"

	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// readWait gives nil for a thread that is in no such wait.
func (s *sample) readWait(trace stack.Trace) *snapshot.Wait {
	if wait := s.readWaitForGIL(trace); wait != nil {
		return wait
	}
	wait := waitFromLibc(s.readers.libc.Wait(trace))
	if wait == nil || isLibrarysToEnd(wait, trace) {
		return nil
	}
	return wait
}

// gpuDrivers start the names of libraries whose waits a device can end.
var gpuDrivers = []string{
	"libcuda", "libnvidia", "libhsa", "libamdhip", "libamdocl", "libze_", "libOpenCL", "libigdrcl", "libomptarget",
}

// isLibrarysToEnd reports a wait that a runtime or a driver has made. What ends that, such as a helper or an idle
// worker, is no thread of the graph. MPI's own locks are held only briefly.
func isLibrarysToEnd(wait *snapshot.Wait, trace stack.Trace) bool {
	i := slices.IndexFunc(trace.Frames, func(frame stack.Frame) bool { return !frame.InSystemLibrary() })
	if i < 0 || wait.Kind == snapshot.Joining {
		return false
	}
	caller := &trace.Frames[i]
	switch {
	case wait.Kind == snapshot.Mutex:
		return mpicall.IsSupport(caller.Module)
	case caller.Module == nil:
		return true
	case waits.OfThread(wait).Internal:
		return false
	default:
		isDriver := !caller.Module.IsExecutable() && caller.Module.NameHasPrefix(gpuDrivers...)
		return isDriver || mpicall.HasOwnThreads(caller.Module) || isOpenMPFunction(caller)
	}
}

// isOpenMPFunction also knows a runtime that is linked into the program.
func isOpenMPFunction(frame *stack.Frame) bool {
	name := strings.ToLower(strings.TrimLeft(frame.Symbol, "_"))
	hasRuntimesName := slices.ContainsFunc([]string{"gomp_", "omp_", "kmp"}, func(prefix string) bool {
		return strings.HasPrefix(name, prefix)
	})
	return hasRuntimesName || openmp.IsRuntime(frame.Module)
}

// describeWaits adds what needs no stop: names, and what else could end each wait.
func (s *sample) describeWaits() {
	var sharing func() procfs.Sharing
	for i := range s.threads {
		wait := s.threads[i].wait
		if wait == nil {
			continue
		}
		if found := s.threads[i].spin; found != nil {
			s.nameSpin(wait, found, s.stacks[i])
			continue
		}
		if sharing == nil {
			sharing = sync.OnceValue(func() procfs.Sharing { return procfs.ReadSharing(s.stacks[i].Thread.ID) })
		}
		s.nameWait(wait, s.stacks[i])
		s.addSignalsOfScript(i, wait)
		switch {
		case !wait.Shared:
		case s.runsHere():
			wait.Shared = !sharing().IsPrivate(wait.Object)
		default:
			wait.Shared = !s.isPrivateByItsPlace(wait)
		}
		if waits.OfThread(wait).Interruptible {
			wait.Signals = signalNames(s.handledSignals)
		}
	}
}

// runsHere reports whether /proc describes the process. Only package live times its pauses.
func (p *Process) runsHere() bool {
	_, isLive := p.image.Target.(pauseTimer)
	return isLive
}

// isPrivateByItsPlace is for a core, which does not say what memory was shared.
//
// Evidence: the object is a static variable or on a thread's stack, or it is the state of a future, which holds
// pointers that mean nothing to another process.
func (s *sample) isPrivateByItsPlace(wait *snapshot.Wait) bool {
	if wait.Kind == snapshot.Future || s.image.ModuleAt(wait.Object) != nil {
		return true
	}
	return slices.ContainsFunc(s.stacks, func(trace stack.Trace) bool { return frameHolding(trace, wait.Object) >= 0 })
}

// frameHolding gives the index of the frame in which an address lies, or -1.
func frameHolding(trace stack.Trace, address target.Address) int {
	return slices.IndexFunc(trace.Frames, func(frame stack.Frame) bool {
		// The kernel's frame can span two stacks.
		return !frame.Signal && frame.SP <= address && address < frame.CFA
	})
}
