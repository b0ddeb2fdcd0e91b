package amd64

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// SpinAt implements [arch.WaitAnalyser].
func (a analyser) SpinAt(pc target.Address, registers arch.Registers) (arch.Spin, bool) {
	loop := a.shortestLoop(pc, nil, staysInFunction)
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
		unchanging.registers.Forget(inst.written())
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
	var calls []arch.Branch
	for _, inst := range a.shortestLoop(pc, nil, staysInUserSpace) {
		if branch, ok := inst.branch(); ok && branch.Kind == arch.Call {
			calls = append(calls, branch)
		}
	}
	return calls
}

func staysInUserSpace(op x86asm.Op) bool { return op != x86asm.SYSCALL }
func staysInFunction(op x86asm.Op) bool  { return op != x86asm.SYSCALL && op != x86asm.CALL }

// shortestLoop extends a path at pc, by allowed instructions, until it comes back to its start.
// It gives nil if no extension does.
func (a analyser) shortestLoop(pc target.Address, path []*instruction, allowed func(x86asm.Op) bool) []*instruction {
	const maxLength = 10
	if len(path) > 0 && pc == path[0].address {
		return path
	}
	inst, ok := a.decode(pc)
	if !ok || len(path) == maxLength || !allowed(inst.Op) {
		return nil
	}
	var shortest []*instruction
	for _, next := range inst.successors() {
		loop := a.shortestLoop(next, append(slices.Clip(path), inst), allowed)
		if loop != nil && (shortest == nil || len(loop) < len(shortest)) {
			shortest = loop
		}
	}
	return shortest
}
