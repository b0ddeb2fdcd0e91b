package amd64

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// RegistersOfWait implements [arch.KernelABI].
func (Processor) RegistersOfWait(wait *target.KernelWait) (*target.Registers, arch.RegisterSet) {
	registers := &target.Registers{
		PC:            wait.PC,
		General:       make([]uint64, registerCount),
		ThreadPointer: wait.ThreadPointer,
		InSyscall:     wait.InSyscall,
		Syscall:       wait.Syscall,
	}
	registers.General[rsp] = uint64(wait.SP)
	known := arch.SetOf(rsp)
	if !wait.InSyscall {
		return registers, known
	}
	for i, register := range [...]arch.Register{rdi, rsi, rdx, r10, r8, r9} {
		registers.General[register] = wait.Arguments[i]
		known |= arch.SetOf(register)
	}
	return registers, known
}
