package linuxabi

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/pkg/target"
)

// RegistersSize is the size of the x86-64 kernel's user_regs_struct.
//
// Deprecated: use arch.ABI.RegistersSize.
const RegistersSize = 27 * 8

// Word positions in user_regs_struct.
const (
	slotSyscall = 15
	slotPC      = 16
	slotFSBase  = 21
)

// Registers decodes a user_regs_struct.
//
// Deprecated: use arch.ABI.DecodeRegisters.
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

// NamedRegisters takes registers by their names in user_regs_struct. Those for
// the thread pointer and the system call may be missing.
//
// Deprecated: use arch.ABI.NamedRegisters.
func NamedRegisters[T ~uint64](values map[string]T) (*target.Registers, error) {
	regs := &target.Registers{PC: target.Address(values["rip"]), ThreadPointer: target.Address(values["fs_base"])}
	for name := range strings.FieldsSeq("rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip") {
		value, given := values[name]
		if !given {
			return nil, fmt.Errorf("the register %s is missing", name)
		}
		if name != "rip" {
			regs.General = append(regs.General, uint64(value))
		}
	}
	if syscall, given := values["orig_rax"]; given && int64(syscall) >= 0 {
		regs.InSyscall, regs.Syscall = true, int(syscall)
	}
	return regs, nil
}
