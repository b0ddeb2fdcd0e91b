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
	commandWake       = 1
	commandLockPI     = 6
	commandWaitBitset = 9
	commandLockPI2    = 13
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
	// Plain says that the call is FUTEX_WAIT, which glibc uses for its locks, and not FUTEX_WAIT_BITSET.
	Plain bool
	// Inherits says that the word is a priority-inheriting lock, which the kernel hands over. It has no Expected.
	Inherits bool
}

// WordOf returns the futex that a system call sleeps on or wakes, or 0.
func WordOf(call arch.Syscall) target.Address {
	if call.Kind != arch.Futex {
		return 0
	}
	return target.Address(call.Arguments[wordArgument])
}

// IsWake reports whether a system call wakes those that sleep on a futex.
func IsWake(call arch.Syscall) bool {
	return call.Kind == arch.Futex && call.Arguments[operationArgument]&commandMask == commandWake
}

// WaitOf returns the sleep that a system call is, if it is one on a futex.
func WaitOf(call arch.Syscall) (Wait, bool) {
	word := WordOf(call)
	operation := call.Arguments[operationArgument]
	command := operation & commandMask
	sleeps := command == commandWait || command == commandWaitBitset
	if !sleeps || word == 0 {
		return Wait{}, false
	}
	return Wait{
		Word:     word,
		Expected: uint32(call.Arguments[expectedArgument]),
		Timed:    call.Arguments[timeoutArgument] != 0,
		Private:  operation&privateFlag != 0,
		Plain:    command == commandWait,
	}, true
}

// Pending returns the sleep that a system call is, unless that is about to end because its word has changed. Unlike
// [WaitOf] it also knows a priority-inheriting lock, and a timed sleep that the kernel has restarted.
func Pending(memory target.Memory, call arch.Syscall) (Wait, bool) {
	operation := call.Arguments[operationArgument]
	command := operation & commandMask
	timed := call.Arguments[timeoutArgument] != 0
	if call.Kind == arch.Futex && (command == commandLockPI || command == commandLockPI2) {
		word := target.Address(call.Arguments[wordArgument])
		return Wait{Word: word, Timed: timed, Private: operation&privateFlag != 0, Inherits: true}, true
	}
	if call.Kind == arch.Restart && timed {
		// The registers still have the arguments of the first call.
		call.Kind = arch.UnknownSleep
		call = Identify(memory, call)
	}
	wait, ok := WaitOf(call)
	return wait, ok && wait.isUnchanged(memory)
}

func (w Wait) isUnchanged(memory target.Memory) bool {
	const wordSize = 4
	value, readable := arch.Load(memory, w.Word, wordSize)
	return readable && uint32(value) == w.Expected
}

// Identify settles an [arch.UnknownSleep]: it is on a futex if its arguments
// fit one, and otherwise nothing is known of it. Any other call stays as it is.
func Identify(memory target.Memory, call arch.Syscall) arch.Syscall {
	if call.Kind != arch.UnknownSleep {
		return call
	}
	call.Kind = arch.Futex
	wait, ok := WaitOf(call)
	// A word may change with no wake, as libgomp's barrier does for a task. Few other calls have a private operation's
	// number behind a pointer.
	_, isReadable := arch.Load(memory, wait.Word, 1)
	fits := wait.isUnchanged(memory) || isReadable && wait.Private && !wait.Timed
	if !ok || uint32(call.Arguments[operationArgument]) > largestOperation || !fits {
		return arch.Syscall{}
	}
	return call
}
