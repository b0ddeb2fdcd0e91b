package arch

import (
	"encoding/binary"
	"iter"

	"github.com/rankscope/rankscope/pkg/target"
)

// Analyser reads facts out of the machine code of one process. It never runs
// the code. Where it does not understand an instruction it gives less, and never guesses.
type Analyser interface {
	CallAnalyser
	AccessorAnalyser
	WaitAnalyser
	FlowAnalyser
	// Dataflow follows the values through a function. onCall may be nil.
	Dataflow(function Code, onCall MarkFunc) Dataflow
}

// Code is a range of instructions, usually a function.
type Code struct {
	Start target.Address
	Size  int64
}

// End is the first address after the code.
func (c Code) End() target.Address { return c.Start.Add(c.Size) }

// Contains reports whether an address lies inside the code.
func (c Code) Contains(address target.Address) bool { return address >= c.Start && address < c.End() }

// CallAnalyser tells where calls and jumps go.
type CallAnalyser interface {
	// Branches ranges over the calls and jumps of some code, in address order.
	Branches(code Code) iter.Seq[Branch]
	// CallBefore returns the call that ends at a return address, if it is direct or goes through a GOT
	// slot. Decoding backwards can be fooled, so the caller must check that it leads to a function.
	CallBefore(returnAddress target.Address) (Branch, bool)
	// CallRegisterBefore returns the register through which the call that ends at a return address goes.
	CallRegisterBefore(returnAddress target.Address) (Register, bool)
	// FollowsCall reports whether a call of any form ends at an address.
	FollowsCall(address target.Address) bool
	// StubSlot returns the GOT slot through which a PLT stub jumps. Any of the stub's instructions will do.
	StubSlot(address target.Address) (target.Address, bool)
	// UndoCall takes the registers at a function's first instruction, and gives
	// the return address and the caller's stack pointer.
	UndoCall(registers Registers) (returnAddress, stackPointer target.Address, ok bool)
	// Leave finds the caller of code that has no unwind rules, by following it from pc to its return.
	Leave(pc target.Address, registers Registers) (Caller, bool)
}

// Caller is where a function returns to.
type Caller struct {
	PC        target.Address
	Registers Registers
	// BySignal says that the function is the kernel's return from a signal handler, and the caller was interrupted.
	BySignal bool
}

// BranchKind says how a branch passes control.
type BranchKind uint8

const (
	// Call comes back to the next instruction.
	Call BranchKind = iota + 1
	// Jump is always taken.
	Jump
	// ConditionalJump may also go on to the next instruction.
	ConditionalJump
)

// Branch is a call or a jump. One through a register has neither Destination nor Slot.
type Branch struct {
	Kind BranchKind
	// Address is that of the instruction.
	Address target.Address
	// Destination is where a direct branch goes, or 0.
	Destination target.Address
	// Slot is the static word, usually of the GOT, from which an indirect branch takes its destination, or 0.
	Slot target.Address
}

// AccessorAnalyser finds a stripped library's variables, and the offsets of its
// structures' members, in exported functions that use them.
type AccessorAnalyser interface {
	// References ranges over the fixed addresses that some code names, in the order of its instructions.
	References(code Code) iter.Seq[Reference]
	// MayMention reports whether some code could name any of some addresses. It may see a mention that is none,
	// and misses none.
	MayMention(code Code, addresses ...target.Address) bool
	// PossibleOperands ranges over the addresses that position-independent code could name, to within a word, and says
	// whether it only takes the address. It suits megabytes, and may give many that are none.
	PossibleOperands(text []byte, start target.Address) iter.Seq2[target.Address, bool]
	// FirstAddressTaken gives the first static object whose address a function,
	// or a small helper that it calls, computes. It gives 0 if there is none.
	FirstAddressTaken(function Code) target.Address
	// ThreadLocalOffset gives the offset from the thread pointer of the one thread-local variable that a
	// function, or a small helper that it calls, uses. Check it with [ThreadABI.IsThreadLocalOffset].
	// Where the code has one number for a variable and its member, that member counts as the variable.
	ThreadLocalOffset(function Code) int64
	// ThreadLocalMember gives the offset in that variable of the first member that such a function
	// reads, and the offset of the first member that it then reads through a pointer. Each is -1 if there is none.
	ThreadLocalMember(function Code) (member, inner int64)
	// PthreadOffset gives the distance from a thread pointer to the thread's pthread_t, which is the address of its
	// struct pthread. lookup finds the C library's symbols.
	PthreadOffset(lookup func(name string) Code) (int64, bool)
	// FieldsUsed ranges over the offsets from any base at which a function uses memory,
	// in the order of its instructions.
	FieldsUsed(function Code) iter.Seq[int64]
	// UsesOffset reports whether a function, or a small helper that it calls, has an offset
	// in any instruction: to reach a member, or as a constant, as in taking the member's address.
	UsesOffset(function Code, offset int64) bool
	// FieldsStored gives the offsets of the whole words that a function writes, other than to its stack.
	FieldsStored(function Code) map[int64]bool
	// FieldsStoringArgument lists the offsets at which a function stores its argument n, counted
	// from 0, other than on its stack: the first for each register that points to a structure.
	FieldsStoringArgument(function Code, n int) []int64
	// FieldComparands ranges over the constants with which some code compares the word at an offset in a structure.
	FieldComparands(code Code, offset int64) iter.Seq[int64]
}

// ReferenceKind says what an instruction does with a fixed address.
type ReferenceKind uint8

const (
	// AddressTaken computes the address itself.
	AddressTaken ReferenceKind = iota + 1
	// ValueCopied copies what lies there, which may be a GOT slot.
	ValueCopied
	// BranchedTo calls it or jumps to it.
	BranchedTo
)

// Reference is a use of a fixed address.
type Reference struct {
	Kind    ReferenceKind
	Address target.Address
}

// WaitAnalyser finds what a thread that polls memory is waiting for.
type WaitAnalyser interface {
	// LookAhead ranges over the memory that a function would touch if it went on from pc, nearest
	// first, within limit instructions. It takes both sides of each branch and steps over calls.
	//
	// A wait loop tests the same word again and again, so this finds what a spinning thread waits for
	// whichever registers the compiler chose. From a function's start, with no register known,
	// it finds the globals that the function uses.
	LookAhead(pc target.Address, registers Registers, limit int) iter.Seq[Access]
	// Comparand gives the number with which an accessed value is compared: at once,
	// after it is loaded, or by a function that gets the two as its arguments.
	Comparand(access Access) (uint64, bool)
	// SpinAt recognises a short loop around pc that makes no call and reads one address again and again.
	SpinAt(pc target.Address, registers Registers) (Spin, bool)
	// Rehearse finds the circuit that a thread is on. It gives false for one that would get on, or if it cannot tell.
	Rehearse(rehearsal Rehearsal) (Circuit, bool)
	// CallsInLoop returns the calls of a short loop around pc.
	CallsInLoop(pc target.Address) []Branch
}

// AccessKind says what an instruction does with the memory that it uses.
type AccessKind uint8

const (
	// Computation is any use that has no kind of its own.
	Computation AccessKind = iota
	// Move is a plain load or store.
	Move
	// CallThrough calls the function whose address lies there.
	CallThrough
)

// Access is a use of memory at a known address.
type Access struct {
	Kind AccessKind
	// At and Size say which bytes are used.
	At   target.Address
	Size int
	// MayWrite is false only where the instruction is known to do no more than read.
	MayWrite bool
	// Instruction is the address of the instruction, and Registers is what they hold when it is reached.
	Instruction target.Address
	Registers   Registers
}

// Value reads the number that the instruction would.
func (a Access) Value(memory target.Memory) (uint64, bool) {
	if a.Size <= 0 {
		return 0, false
	}
	return Load(memory, a.At, a.Size)
}

// Load reads an unsigned number of at most [WordSize] bytes.
func Load(memory target.Memory, at target.Address, size int) (uint64, bool) {
	var raw [WordSize]byte
	if size > len(raw) || memory.ReadMemory(raw[:size], at) != nil {
		return 0, false
	}
	return binary.LittleEndian.Uint64(raw[:]), true
}

// Spin is a loop that polls one variable.
type Spin struct {
	// At is the variable's address.
	At target.Address
	// Pauses says that the loop has whatever marks a deliberate wait on this processor.
	Pauses bool
	// Computes says that the loop does more than load, test and jump.
	Computes bool
}
