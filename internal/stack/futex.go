package stack

import (
	"github.com/rankscope/rankscope/internal/image"
	"github.com/rankscope/rankscope/internal/x86"
	"github.com/rankscope/rankscope/pkg/target"
)

// Futex is a sleep on a word of memory.
type Futex struct {
	Word target.Address
	// Expected is the value that the word had when the thread went to sleep.
	Expected uint32
	Timed    bool
	// Private says that no other process can wake the thread.
	Private bool
}

// FutexOf returns the futex that a thread sleeps on.
func FutexOf(thread target.Thread) (Futex, bool) {
	const futexCall, wait, waitBitset, operationMask, private = 202, 0, 9, 0x7f, 0x80
	r := thread.Registers
	if r == nil || !r.InSyscall || r.Syscall != futexCall || len(r.General) < int(x86.RegisterCount) {
		return Futex{}, false
	}
	operation := r.General[x86.RSI]
	return Futex{
		Word: target.Address(r.General[x86.RDI]), Expected: uint32(r.General[x86.RDX]), Timed: r.General[x86.R10] != 0, Private: operation&private != 0,
	}, operation&operationMask == wait || operation&operationMask == waitBitset
}

// enteringSyscall counts a thread as inside the system call that is its next
// instruction. After a signal, the kernel sends a sleeper back there.
func enteringSyscall(img *image.Image, r *target.Registers) *target.Registers {
	var code [2]byte
	if r.InSyscall || len(r.General) == 0 || img.ReadMemory(code[:], r.PC) != nil || code != [2]byte{0x0f, 0x05} {
		return r
	}
	entering := *r
	entering.InSyscall, entering.Syscall = true, int(r.General[x86.RAX])
	return &entering
}
