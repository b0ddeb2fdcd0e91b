package inspect

// This file records the calls and the threads of torch.distributed.

import (
	"cmp"
	"path"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/torch"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// readDistributed needs the threads' scripts, waits and wakeups.
func (s *sample) readDistributed() {
	// With MPI as the back end, its own call says more.
	isInMPI := func(thread threadState) bool { return thread.inMPI }
	if !s.usesDistributed() || slices.ContainsFunc(s.threads, isInMPI) {
		return
	}
	s.result.Distributed = &snapshot.Distributed{}
	for i := 1; i < len(s.stacks); i++ {
		s.readBackendThread(s.stacks[i], &s.threads[i])
	}
	for i, trace := range s.stacks {
		if state := &s.threads[i]; !state.helper && !state.awaitsGIL() {
			state.distributed = (*snapshot.DistributedCall)(s.readDistributedCall(trace, state))
		}
	}
}

func (s *sample) usesDistributed() bool {
	for i, trace := range s.stacks {
		if torch.IsInUse(trace, s.threads[i].script) {
			return true
		}
	}
	return false
}

func (s *sample) readBackendThread(trace stack.Trace, state *threadState) {
	backend := s.result.Distributed
	backend.Backend = cmp.Or(backend.Backend, torch.Backend(trace))
	if torch.RunsCollectives(trace) {
		backend.Pending = backend.Pending || torch.IsInCollective(trace)
		backend.Steps += s.wakeups.byThread[trace.Thread.ID].count
	}
	if torch.IsBackendThread(trace) {
		backend.CPUTime += trace.Thread.CPUTime
		state.helper = true
		state.system = nil
	}
}

func (s *sample) readDistributedCall(trace stack.Trace, state *threadState) *torch.Call {
	program := s.readers.interpreter.Program()
	call := s.readers.torch.Call(trace, state.script, program)
	awaitsCondition := state.wait != nil && state.wait.Kind == snapshot.Condition
	if call == nil && awaitsCondition && s.result.Distributed.Pending {
		return s.readers.torch.WaitForFuture(trace, state.script, program)
	}
	return call
}

// nameDistributedCall takes out of a user's line what says less than the call: a decorator, and the bindings' code.
func nameDistributedCall(described *snapshot.Stack, call *snapshot.DistributedCall) {
	if call == nil || described.User == nil {
		return
	}
	frames := described.Frames
	line := slices.IndexFunc(frames, snapshot.Frame.IsUsers)
	if line < 1 || path.Ext(described.User.Site.File) != ".py" {
		return
	}
	called := &described.User.Call
	called.Compiled = ""
	if called.Script == "" || torch.IsDecorator(frames[line-1].File) {
		called.Script = call.Name
	}
}
