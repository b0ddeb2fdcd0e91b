// Package dataflow recovers the arguments of running calls without debug
// information, by following values through the machine code of their functions.
package dataflow

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Analysis follows the functions of one process, each when it is first needed.
type Analysis struct {
	Image *image.Image
	// Mark, if not nil, is told of each call in those functions. It sets the marks of [Analysis.Marks].
	Mark func(*Call)

	// functions is by first address.
	functions map[target.Address]arch.Dataflow
	// states is by a frame's position. It has nil where nothing is known.
	states map[target.Address]arch.State
}

// Call is a call that a function makes.
type Call struct {
	// Callee is the zero value if the destination is not known.
	Callee image.Symbol
	// Marks are those that hold before the call. What Mark leaves here holds after it.
	Marks []uint64

	before arch.State
	memory target.Memory
}

// StaticArgument gives pointer argument n, counted from 0, if it does not depend on the caller's frame.
func (c *Call) StaticArgument(n int) (uint64, bool) {
	return c.before.Passed(arch.Activation{Memory: c.memory}, n, Pointer)
}

// Marks returns the marks that every path to a frame's place has set.
func (a *Analysis) Marks(frame *stack.Frame) []uint64 {
	state, ok := a.stateOf(frame)
	if !ok {
		return nil
	}
	return state.Marks()
}

// stateOf returns what holds before a frame's present instruction.
func (a *Analysis) stateOf(frame *stack.Frame) (arch.State, bool) {
	if frame.Function == 0 || frame.Signal {
		return nil, false
	}
	state, known := a.states[frame.Position()]
	if !known {
		state = a.findState(frame)
		a.states[frame.Position()] = state
	}
	return state, state != nil && state.Describes(a.activation(frame))
}

func (a *Analysis) findState(frame *stack.Frame) arch.State {
	if a.functions[frame.Function] == nil {
		a.follow(arch.Code{Start: frame.Function, Size: int64(frame.FunctionEnd - frame.Function)})
		a.shareNeed(frame)
	}
	function := a.functions[frame.Function]
	if frame.Interrupted {
		state, _ := function.Before(frame.PC)
		return state
	}
	state, _ := function.BeforeCall(frame.PC)
	return state
}

func (a *Analysis) activation(frame *stack.Frame) arch.Activation {
	return arch.Activation{Memory: a.Image, Registers: frame.Registers, SP: frame.SP, CFA: frame.CFA}
}

func (a *Analysis) follow(function arch.Code) {
	if a.functions == nil {
		a.functions = map[target.Address]arch.Dataflow{}
		a.states = map[target.Address]arch.State{}
	}
	var onCall arch.MarkFunc
	if a.Mark != nil {
		onCall = a.markCall
	}
	a.functions[function.Start] = a.Image.Analyser().Dataflow(function, onCall)
}

func (a *Analysis) markCall(branch arch.Branch, before arch.State) []uint64 {
	callee, _ := callsite.Destination(a.Image, branch)
	call := Call{Callee: callee, Marks: before.Marks(), before: before, memory: a.Image}
	a.Mark(&call)
	return call.Marks
}
