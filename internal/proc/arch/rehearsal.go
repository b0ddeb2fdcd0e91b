package arch

import "github.com/rankscope/rankscope/pkg/target"

// Rehearsal asks what a stopped thread would do if it went on, and no other thread changed anything.
type Rehearsal struct {
	PC target.Address
	// Registers must all be known.
	Registers     Registers
	ThreadPointer target.Address
	// StackEnd bounds the frames that the thread may change. To change any other memory is to get on.
	StackEnd target.Address
	// RoleOf says how to treat the instruction at an address.
	RoleOf func(target.Address) CodeRole
}

// CodeRole is what a [Rehearsal] makes of some code.
type CodeRole uint8

const (
	// Foreign code ends the rehearsal.
	Foreign CodeRole = iota
	// Own code is the application's.
	Own
	// Serving code is run, but what it reads is its own affair.
	Serving
	// Yielding marks the start of a function that only gives way to others, and returns 0.
	Yielding
)

// Circuit is a way through the code that brings a thread back to where it stands, with all its registers and memory as
// they were. So it will go round for as long as nothing else changes the memory that it reads.
type Circuit struct {
	// Tested are the variables on whose values the branches of its own code depend, in address order.
	Tested []target.Address
	// SP is the stack pointer of the function that has the loop.
	SP target.Address
	// Length counts the instructions of its own code.
	Length int
	// GivesWay says that it pauses or yields.
	GivesWay bool
	// Digest sums up the thread's state. It is the same wherever on the circuit the thread is caught.
	Digest uint64
}
