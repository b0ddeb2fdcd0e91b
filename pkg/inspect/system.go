package inspect

import (
	"os"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/internal/reader/runtimes"
	"github.com/rankscope/rankscope/internal/syscalls"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// readSystemCall leaves out the ways in which runtimes pass their time.
func (s *sample) readSystemCall(trace stack.Trace, state *threadState) *syscalls.Call {
	isRuntimesOwn := state.helper || (state.inMPI && state.callout == nil) || restsInOpenMP(trace)
	if isRuntimesOwn && trace.Thread.Activity != target.InIO {
		return nil
	}
	return syscalls.Decode(s.image.ABI(), s.image, trace)
}

func restsInOpenMP(trace stack.Trace) bool {
	if trace.Syscall.Kind != arch.Futex {
		return false
	}
	for i := range trace.Frames {
		if frame := &trace.Frames[i]; !frame.InSystemLibrary() {
			return frame.Module != nil && runtimes.IsNamedLikeOpenMP(frame.Module.Name()) || openmp.InRuntime(frame)
		}
	}
	return false
}

// keepSystemCall notes a call for [capture.resolveObjects].
func (s *sample) keepSystemCall(call *syscalls.Call) *snapshot.SystemCall {
	if call == nil {
		return nil
	}
	s.systemCalls = append(s.systemCalls, call)
	return call.System
}

// readObjects looks up what the system calls of a pass wait on, once all run again. They parallel the members.
func (c *capture) readObjects(processes []snapshot.Process) {
	c.objects.FindsPeers = c.readsNetwork
	c.objects.StartPass()
	for i := range processes {
		c.resolveObjects(c.members[i].process, &processes[i])
	}
}

// resolveObjects serves one sample of the present pass. The descriptors of a core mean nothing on this machine.
func (c *capture) resolveObjects(opened *Process, sampled *snapshot.Process) {
	if opened == nil || len(opened.systemCalls) == 0 {
		return
	}
	calls := opened.systemCalls
	opened.systemCalls = nil
	host, _ := os.Hostname()
	runsHere := sampled.Host == host && (sampled.State == snapshot.Live || sampled.State == snapshot.Stopped)
	if !runsHere {
		return
	}
	for _, call := range calls {
		c.objects.Resolve(sampled.PID, call)
	}
}
