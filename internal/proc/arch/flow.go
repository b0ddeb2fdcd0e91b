package arch

import "github.com/rankscope/rankscope/pkg/target"

// FlowAnalyser follows the code that a stopped thread may run next.
type FlowAnalyser interface {
	// Instruction describes the one at an address.
	Instruction(at target.Address) (Instruction, bool)
	// Emulate starts from the registers and the stack pointer of a frame.
	Emulate(registers Registers, sp target.Address) Machine
}

// Instruction is what control flow needs to know of one.
type Instruction struct {
	// Successors are where it can go on. A call comes back, and a jump through a pointer has none.
	Successors []target.Address
	// Branch is zero unless it is a call or a jump.
	Branch  Branch
	Returns bool
	// Through has the register from which a call or a jump takes its destination, if it does.
	Through RegisterSet
	// Writes has the registers that it may change.
	Writes RegisterSet
	// Loads is the static word that it copies whole into a register, or 0.
	Loads target.Address
	// Counts says that it steps a variable by a constant.
	Counts bool
	// Calculates says that it does arithmetic in floating point, or multiplies vectors.
	Calculates bool
	// Labours says that a loop which has it is no mere search: it divides, or compares with a large count.
	Labours bool
}

// Machine is what is known of registers and memory at one place, on every path there from where a thread stands.
// It never writes to the target.
type Machine interface {
	Clone() Machine
	// Meet keeps what holds in another machine too, and reports whether anything was lost.
	Meet(other Machine) bool
	// Step applies an instruction. A call only loses the registers that its callee need not keep.
	Step(at target.Address)
	// Call does what a call does before the callee's first instruction.
	Call()
	// TakeResult copies the value that a callee returns.
	TakeResult(callee Machine)
	// SetResult gives the call that has just been applied an integer to return.
	SetResult(number uint64)
	// Takes reports whether the conditional jump at an address is taken, if what it tests is known.
	Takes(jump target.Address) (isTaken, isKnown bool)
	// Argument gives integer argument n, counted from 0, of a call that is about to be made.
	Argument(n int) (uint64, bool)
	// Load reads an unsigned number of at most [WordSize] bytes.
	Load(at target.Address, size int) (uint64, bool)
}
