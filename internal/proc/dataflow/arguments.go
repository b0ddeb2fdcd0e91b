package dataflow

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// The widths of arguments, in bytes.
const (
	Int     = 4
	Pointer = arch.WordSize
)

// Received gives integer argument n, counted from 0, of the function in frames[i].
// An argument is lost once neither the function nor its caller needs it any more.
func (a *Analysis) Received(frames []stack.Frame, i, n, width int) (uint64, bool) {
	frame := &frames[i]
	number, isKept := a.Kept(frame, n, width)
	if isKept || n >= a.registerArguments() {
		return number, isKept
	}
	// After a tail call, the caller's arguments were for another function.
	if i+1 == len(frames) || !a.calledDirectly(&frames[i+1], frame) {
		return 0, false
	}
	return a.Passed(frames, i+1, n, width)
}

// Kept is [Analysis.Received] from the function's own copy alone.
func (a *Analysis) Kept(frame *stack.Frame, n, width int) (uint64, bool) {
	if n >= a.registerArguments() {
		return a.stackArgument(frame.CFA, n, width)
	}
	state, ok := a.stateOf(frame)
	if !ok {
		return 0, false
	}
	return state.Received(a.activation(frame), n, width)
}

func (a *Analysis) calledDirectly(caller, callee *stack.Frame) bool {
	called, ok := callsite.Callee(a.Image, caller)
	if ok && called.Address == 0 {
		called, ok = a.Image.Lookup(called.Name)
	}
	return ok && called.Address == callee.Function
}

// Passed gives integer argument n of the call that frames[i] has made.
func (a *Analysis) Passed(frames []stack.Frame, i, n, width int) (uint64, bool) {
	frame := &frames[i]
	if n >= a.registerArguments() {
		return a.stackArgument(frame.SP, n, width)
	}
	state, ok := a.stateOf(frame)
	if !ok || frame.Interrupted {
		return 0, false
	}
	// Only a few callers are asked, so that deep recursion stays cheap.
	const maxFrames = 4
	nearFrames := frames[:min(len(frames), i+maxFrames)]
	activation := a.activation(frame)
	activation.Received = func(n, width int) (uint64, bool) { return a.Received(nearFrames, i, n, width) }
	return state.Passed(activation, n, width)
}

func (a *Analysis) registerArguments() int { return len(a.Image.ABI().Convention().Arguments) }

// stackArgument takes the stack pointer as it was before the call.
func (a *Analysis) stackArgument(callerSP target.Address, n, width int) (uint64, bool) {
	slot := int64(n - a.registerArguments())
	return arch.Load(a.Image, callerSP.Add(slot*arch.WordSize), width)
}
