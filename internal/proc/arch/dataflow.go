package arch

import "github.com/rankscope/rankscope/pkg/target"

// Dataflow knows, for each place in one function, which registers and stack
// slots hold the same value on every path there. That recovers arguments without
// debug information, wherever the compiler has kept them.
type Dataflow interface {
	// Before returns what holds just before the instruction at an address, or nil and false.
	Before(instruction target.Address) (State, bool)
	// BeforeCall returns what holds just before the call that has a return address, or nil and false.
	BeforeCall(returnAddress target.Address) (State, bool)
	// Calls lists the calls that can be reached, in address order.
	Calls() []Branch
	// Replay works out argument n of a running call anew, from the instructions just before it. It reads memory as it
	// is now.
	Replay(returnAddress target.Address, activation Activation, n, width int) (uint64, bool)
	// RoundsOf says how the function can get from a call's return to the same call.
	RoundsOf(returnAddress target.Address) Rounds
}

// Rounds describes the loops around a call.
type Rounds struct {
	// Uncounted says that some round may step no variable of the frame, no saved register and none of Counters.
	Uncounted bool
	// Counters are the static variables that are stepped after the call.
	Counters []target.Address
}

// State is what holds at one place of a function, whichever path has led there.
// Arguments are integers or pointers, counted from 0. Their width is in bytes.
type State interface {
	// Describes reports whether a frame has the size that the state expects. That
	// of a function's cold part, which is not entered by a call, does not.
	Describes(activation Activation) bool
	// DistanceToCFA gives how far below the CFA a register points, if it points into the stack.
	DistanceToCFA(register Register) (int64, bool)
	// Received gives the function's own argument n, if it has kept a copy.
	Received(activation Activation, n, width int) (uint64, bool)
	// Passed gives argument n of the call that is about to be made.
	Passed(activation Activation, n, width int) (uint64, bool)
	// Marks are the numbers that a [MarkFunc] has set on every path.
	Marks() []uint64
}

// MarkFunc is told of each call in a function, and returns the marks that hold
// after it. It may be told of one call many times, and may reuse the slice of before.Marks.
type MarkFunc func(call Branch, before State) (marks []uint64)

// Activation is one running call of a function.
type Activation struct {
	Memory target.Memory
	// Registers are those that are still as the function left them.
	Registers Registers
	// SP and CFA bound the function's part of the stack. CFA is 0 if unknown.
	SP, CFA target.Address
	// Received gives one of the function's own arguments by other means. It may be nil.
	Received func(n, width int) (uint64, bool)
}
