package amd64

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// SpinAt implements [arch.WaitAnalyser].
func (a analyser) SpinAt(pc target.Address, registers arch.Registers) (arch.Spin, bool) {
	loop := a.shortestLoop(pc, staysInFunction)
	variable, ok := a.polledAddress(loop, registers)
	if !ok {
		return arch.Spin{}, false
	}
	return arch.Spin{
		At:       variable,
		Pauses:   slices.ContainsFunc(loop, func(inst *instruction) bool { return inst.Op == x86asm.PAUSE }),
		Computes: slices.ContainsFunc(loop, (*instruction).computes),
	}, true
}

// polledAddress gives the one address that a loop uses, if it only reads it, and the same in every round.
func (a analyser) polledAddress(loop []*instruction, registers arch.Registers) (target.Address, bool) {
	unchanging := simulation{memory: a.memory, registers: registers}
	for _, inst := range loop {
		unchanging.registers.Forget(inst.Written())
	}
	var polled target.Address
	for _, inst := range loop {
		if !inst.usesVariable() {
			continue
		}
		at, known := unchanging.address(inst)
		writes := inst.mayWriteMemory() && inst.Op != x86asm.TEST
		isSecondAddress := polled != 0 && at != polled
		if !known || writes || isSecondAddress {
			return 0, false
		}
		polled = at
	}
	return polled, polled != 0
}

func (i *instruction) usesVariable() bool {
	operand, usesMemory := i.memoryOperand()
	// Compilers write a fence as a locked operation on the stack.
	isFence := i.Op == x86asm.OR && operand.Base == x86asm.RSP
	return usesMemory && i.Op != x86asm.LEA && !isFence
}

// computes reports whether an instruction does more than load, test or jump.
func (i *instruction) computes() bool {
	switch i.Op {
	case x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD,
		x86asm.CMP, x86asm.TEST, x86asm.AND, x86asm.OR,
		x86asm.PAUSE, x86asm.NOP, x86asm.MFENCE:
		return false
	default:
		_, jumps := i.destination()
		return !jumps
	}
}

// CallsInLoop implements [arch.WaitAnalyser].
func (a analyser) CallsInLoop(pc target.Address) []arch.Branch {
	return controlflow.Calls(a.shortestLoop(pc, staysInUserSpace))
}

func staysInUserSpace(inst *instruction) bool { return inst.Op != x86asm.SYSCALL }
func staysInFunction(inst *instruction) bool  { return staysInUserSpace(inst) && inst.Op != x86asm.CALL }

func (a analyser) shortestLoop(pc target.Address, allows func(*instruction) bool) []*instruction {
	return controlflow.LoopSearch[*instruction]{Decode: a.Decode, Allows: allows, Longest: 10}.Around(pc)
}
