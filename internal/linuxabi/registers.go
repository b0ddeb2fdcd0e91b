// Package linuxabi decodes what ptrace and core files have in common.
package linuxabi

import (
	"encoding/binary"

	"github.com/rankscope/rankscope/pkg/target"
)

// RegistersSize is the size of the x86-64 kernel's user_regs_struct.
const RegistersSize = 27 * 8

// Word positions in user_regs_struct.
const (
	slotSyscall = 15
	slotPC      = 16
	slotFSBase  = 21
)

// Registers decodes a user_regs_struct.
func Registers(raw *[RegistersSize]byte) *target.Registers {
	word := func(slot int) uint64 { return binary.LittleEndian.Uint64(raw[slot*8:]) }
	// rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15: the DWARF order.
	slots := [...]int{10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0}
	regs := &target.Registers{
		PC:            target.Address(word(slotPC)),
		General:       make([]uint64, len(slots)),
		ThreadPointer: target.Address(word(slotFSBase)),
	}
	for number, slot := range slots {
		regs.General[number] = word(slot)
	}
	if syscall := int64(word(slotSyscall)); syscall >= 0 {
		regs.InSyscall, regs.Syscall = true, int(syscall)
	}
	return regs
}
