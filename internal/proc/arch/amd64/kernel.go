package amd64

import (
	"encoding/binary"
	"fmt"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// savedRegister is a member of the kernel's user_regs_struct.
type savedRegister struct {
	name string
	// word is the member's position.
	word int
}

const savedWords = 27

var (
	savedGeneral = [registerCount]savedRegister{
		rax: {name: "rax", word: 10},
		rdx: {name: "rdx", word: 12},
		rcx: {name: "rcx", word: 11},
		rbx: {name: "rbx", word: 5},
		rsi: {name: "rsi", word: 13},
		rdi: {name: "rdi", word: 14},
		rbp: {name: "rbp", word: 4},
		rsp: {name: "rsp", word: 19},
		r8:  {name: "r8", word: 9},
		r9:  {name: "r9", word: 8},
		r10: {name: "r10", word: 7},
		r11: {name: "r11", word: 6},
		r12: {name: "r12", word: 3},
		r13: {name: "r13", word: 2},
		r14: {name: "r14", word: 1},
		r15: {name: "r15", word: 0},
	}
	savedPC            = savedRegister{name: "rip", word: 16}
	savedThreadPointer = savedRegister{name: "fs_base", word: 21}
	// savedSyscall is negative outside a system call.
	savedSyscall = savedRegister{name: "orig_rax", word: 15}
)

// RegistersSize implements [arch.KernelABI].
func (Processor) RegistersSize() int { return savedWords * arch.WordSize }

// FurtherRegisters implements [arch.KernelABI].
func (Processor) FurtherRegisters() []arch.RegisterNote { return nil }

// DecodeRegisters implements [arch.KernelABI].
func (Processor) DecodeRegisters(raw []byte) *target.Registers {
	// Every register is there, so none can be missing.
	registers, _ := collectRegisters(func(register savedRegister) (uint64, bool) {
		return binary.LittleEndian.Uint64(raw[register.word*arch.WordSize:]), true
	})
	return registers
}

// NamedRegisters implements [arch.KernelABI].
func (Processor) NamedRegisters(values map[string]uint64) (*target.Registers, error) {
	return collectRegisters(func(register savedRegister) (uint64, bool) {
		value, given := values[register.name]
		return value, given
	})
}

func collectRegisters(valueOf func(savedRegister) (uint64, bool)) (*target.Registers, error) {
	general := make([]uint64, registerCount)
	var unknown uint64
	for number, register := range savedGeneral {
		value, given := valueOf(register)
		if !given && arch.Register(number) == rsp {
			return nil, fmt.Errorf("the register %s is missing", register.name)
		}
		if !given {
			unknown |= 1 << number
		}
		general[number] = value
	}
	pc, given := valueOf(savedPC)
	if !given {
		return nil, fmt.Errorf("the register %s is missing", savedPC.name)
	}
	threadPointer, _ := valueOf(savedThreadPointer)
	registers := &target.Registers{
		PC:            target.Address(pc),
		General:       general,
		Unknown:       unknown,
		ThreadPointer: target.Address(threadPointer),
	}
	if number, given := valueOf(savedSyscall); given && int64(number) >= 0 {
		registers.InSyscall = true
		registers.Syscall = int(number)
	}
	return registers, nil
}
