package dataflow

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Recovered is an argument of a running call.
type Recovered struct {
	Value uint64
	Known bool
	// Reread says that it comes from a variable as that is now. Another thread may have changed it since the call.
	Reread bool
}

// noMemory leaves an analysis with the registers and the code's constants.
type noMemory struct{}

func (noMemory) ReadMemory([]byte, target.Address) error { return target.ErrUnreadable }

// Recover is [Analysis.Passed] by all means. It also works the argument out anew, as the caller has just done.
func (a *Analysis) Recover(frames []stack.Frame, i, n, width int) Recovered {
	frame := &frames[i]
	if n >= a.registerArguments() {
		value, known := a.stackArgument(frame.SP, n, width)
		return Recovered{Value: value, Known: known}
	}
	state, ok := a.stateOf(frame)
	if !ok || frame.Interrupted {
		return Recovered{}
	}
	function := a.functions[frame.Function]
	inRegisters := a.activation(frame)
	inRegisters.Memory = noMemory{}
	if value, known := state.Passed(inRegisters, n, width); known {
		return Recovered{Value: value, Known: true}
	}
	if value, known := function.Replay(frame.PC, inRegisters, n, width); known {
		return Recovered{Value: value, Known: true}
	}
	value, known := function.Replay(frame.PC, a.activation(frame), n, width)
	if !known {
		value, known = a.Passed(frames, i, n, width)
	}
	return Recovered{Value: value, Known: known, Reread: true}
}

// EarlierCall is another call of a running function. Only its arguments that are the same each time are known.
type EarlierCall struct {
	Branch arch.Branch
	before arch.State
	frame  arch.Activation
}

// Argument gives a constant, or an address in the function's frame.
func (c EarlierCall) Argument(n, width int) (uint64, bool) { return c.before.Passed(c.frame, n, width) }

// CallsOf lists those calls of a frame's function that pass a test.
func (a *Analysis) CallsOf(frame *stack.Frame, isWanted func(arch.Branch) bool) []EarlierCall {
	if _, ok := a.stateOf(frame); !ok {
		return nil
	}
	function := a.functions[frame.Function]
	fixed := arch.Activation{Memory: noMemory{}, SP: frame.SP, CFA: frame.CFA}
	var found []EarlierCall
	for _, call := range function.Calls() {
		if !isWanted(call) {
			continue
		}
		if before, reached := function.Before(call.Address); reached {
			found = append(found, EarlierCall{Branch: call, before: before, frame: fixed})
		}
	}
	return found
}

// RoundsOf says how a frame's function could come back to the call that it is in.
func (a *Analysis) RoundsOf(frame *stack.Frame) arch.Rounds {
	if _, ok := a.stateOf(frame); !ok || frame.Interrupted {
		return arch.Rounds{Uncounted: true}
	}
	return a.functions[frame.Function].RoundsOf(frame.PC)
}
