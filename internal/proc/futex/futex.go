// Package futex decodes the system call in which threads sleep on locks, barriers and conditions.
package futex

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// The positions of the system call's arguments.
const (
	wordArgument = iota
	operationArgument
	expectedArgument
	timeoutArgument
)

// The parts of the operation, from linux/futex.h.
const (
	commandMask       = 0x7f
	commandWait       = 0
	commandWaitBitset = 9
	privateFlag       = 0x80
	largestOperation  = 0x1ff
)

// Wait is a sleep on a word of memory.
type Wait struct {
	Word target.Address
	// Expected is the value that the word had when the thread went to sleep.
	Expected uint32
	Timed    bool
	// Private says that no other process can wake the thread.
	Private bool
}

// WaitOf returns the sleep that a system call is, if it is one on a futex.
func WaitOf(call arch.Syscall) (Wait, bool) {
	word := target.Address(call.Arguments[wordArgument])
	operation := call.Arguments[operationArgument]
	command := operation & commandMask
	sleeps := command == commandWait || command == commandWaitBitset
	if call.Kind != arch.Futex || !sleeps || word == 0 {
		return Wait{}, false
	}
	return Wait{
		Word:     word,
		Expected: uint32(call.Arguments[expectedArgument]),
		Timed:    call.Arguments[timeoutArgument] != 0,
		Private:  operation&privateFlag != 0,
	}, true
}

// Identify settles an [arch.UnknownSleep]: it is on a futex if its arguments
// fit one, and otherwise nothing is known of it. Any other call stays as it is.
func Identify(memory target.Memory, call arch.Syscall) arch.Syscall {
	if call.Kind != arch.UnknownSleep {
		return call
	}
	call.Kind = arch.Futex
	wait, ok := WaitOf(call)
	if !ok || uint32(call.Arguments[operationArgument]) > largestOperation {
		return arch.Syscall{}
	}
	const wordSize = 4
	if value, readable := arch.Load(memory, wait.Word, wordSize); !readable || uint32(value) != wait.Expected {
		return arch.Syscall{}
	}
	return call
}
