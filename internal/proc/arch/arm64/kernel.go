package arm64

import (
	"encoding/binary"
	"errors"
	"strconv"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// RegistersSize implements [arch.KernelABI]. A user_pt_regs has the general registers, the pc and the flags.
func (Processor) RegistersSize() int { return int(registerCount+2) * arch.WordSize }

// FurtherRegisters implements [arch.KernelABI].
func (Processor) FurtherRegisters() []arch.RegisterNote {
	const tls, sve = 0x401, 0x405 // NT_ARM_TLS and NT_ARM_SVE
	const sveHeaderSize = 16
	return []arch.RegisterNote{
		{Type: tls, Size: arch.WordSize, Decode: decodeThreadPointer},
		{Type: sve, Size: sveHeaderSize, Decode: decodeVectorLength},
	}
}

func decodeThreadPointer(raw []byte, registers *target.Registers) {
	registers.ThreadPointer = target.Address(binary.LittleEndian.Uint64(raw))
}

func decodeVectorLength(header []byte, registers *target.Registers) {
	const lengthOffset = 8 // user_sve_header.vl
	registers.VectorLength = int(binary.LittleEndian.Uint16(header[lengthOffset:]))
}

// DecodeRegisters implements [arch.KernelABI]. The kernel forgets a thread's system call before it stops the thread.
func (Processor) DecodeRegisters(raw []byte) *target.Registers {
	registers := &target.Registers{General: make([]uint64, registerCount)}
	for number := range registers.General {
		registers.General[number] = binary.LittleEndian.Uint64(raw[number*arch.WordSize:])
	}
	registers.PC = target.Address(binary.LittleEndian.Uint64(raw[int(registerCount)*arch.WordSize:]))
	return registers
}

// NamedRegisters implements [arch.KernelABI].
func (Processor) NamedRegisters(values map[string]uint64) (*target.Registers, error) {
	firstOf := func(names ...string) (uint64, bool) {
		for _, name := range names {
			if value, given := values[name]; given {
				return value, true
			}
		}
		return 0, false
	}
	otherNames := map[arch.Register]string{framePointer: "fp", linkRegister: "lr", stackPointer: "sp"}
	registers := &target.Registers{General: make([]uint64, registerCount)}
	for register := range registerCount {
		value, given := firstOf("x"+strconv.Itoa(int(register)), otherNames[register])
		if !given && register == stackPointer {
			return nil, errors.New("the register sp is missing")
		}
		if !given {
			registers.Unknown |= 1 << register
		}
		registers.General[register] = value
	}
	pc, given := values["pc"]
	if !given {
		return nil, errors.New("the register pc is missing")
	}
	threadPointer, _ := firstOf("tpidr", "tpidr_el0")
	registers.PC = target.Address(pc)
	registers.ThreadPointer = target.Address(threadPointer)
	registers.VectorLength = int(values["vg"]) * arch.WordSize
	return registers, nil
}

// RegistersOfWait implements [arch.KernelABI].
func (Processor) RegistersOfWait(wait *target.KernelWait) (*target.Registers, arch.RegisterSet) {
	registers := &target.Registers{
		PC:            wait.PC,
		General:       make([]uint64, registerCount),
		ThreadPointer: wait.ThreadPointer,
		InSyscall:     wait.InSyscall,
		Syscall:       wait.Syscall,
	}
	registers.General[stackPointer] = uint64(wait.SP)
	if !wait.InSyscall {
		return registers, arch.SetOf(stackPointer)
	}
	copy(registers.General, wait.Arguments[:])
	registers.General[x8] = uint64(wait.Syscall)
	return registers, arch.SetOf(stackPointer) | syscallRegisters
}
