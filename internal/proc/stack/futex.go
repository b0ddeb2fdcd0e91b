package stack

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

const futexCall = 202

// Futex is a sleep on a word of memory.
//
// Deprecated: use futex.Wait.
type Futex struct {
	Word target.Address
	// Expected is the value that the word had when the thread went to sleep.
	Expected uint32
	Timed    bool
	// Private says that no other process can wake the thread.
	Private bool
}

// FutexOf returns the futex that a thread sleeps on.
//
// Deprecated: use futex.WaitOf(trace.Syscall).
func FutexOf(thread target.Thread) (Futex, bool) {
	const wait, waitBitset, operationMask, private = 0, 9, 0x7f, 0x80
	r := thread.Registers
	if r == nil || !r.InSyscall || r.Syscall != futexCall || len(r.General) < int(amd64.RegisterCount) {
		return Futex{}, false
	}
	operation := r.General[amd64.RSI]
	return Futex{
		Word: target.Address(r.General[amd64.RDI]), Expected: uint32(r.General[amd64.RDX]), Timed: r.General[amd64.R10] != 0, Private: operation&private != 0,
	}, operation&operationMask == wait || operation&operationMask == waitBitset
}

// withSyscall completes what a target says of a thread's system call.
func withSyscall(img *image.Image, r *target.Registers) *target.Registers {
	if r.InSyscall || len(r.General) < int(amd64.RegisterCount) {
		return r
	}
	isSyscall := func(at target.Address) bool {
		var code [2]byte
		return img.ReadMemory(code[:], at) == nil && code == [2]byte{0x0f, 0x05}
	}
	inside := *r
	inside.InSyscall, inside.Syscall = true, int(r.General[amd64.RAX])
	// After a signal, the kernel sends a sleeper back to the instruction.
	if isSyscall(r.PC) {
		return &inside
	}
	// Some debuggers hide the call's number. A sleep that they broke into is on a futex if the arguments fit one.
	const restart, restartByBlock, largestOperation = -512, -516, 0x1ff
	if result := inside.Syscall; result != restart && result != restartByBlock || !isSyscall(r.PC-2) {
		return r
	}
	var word [4]byte
	inside.Syscall = futexCall
	if futex, ok := FutexOf(target.Thread{Registers: &inside}); ok && uint32(r.General[amd64.RSI]) <= largestOperation &&
		img.ReadMemory(word[:], futex.Word) == nil && binary.LittleEndian.Uint32(word[:]) == futex.Expected {
		return &inside
	}
	return r
}
