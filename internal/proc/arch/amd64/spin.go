package amd64

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Spin is a short loop that makes no call and reads one address again and again.
type Spin struct {
	Access
	// Pauses says that it has the instruction that marks a deliberate wait.
	Pauses bool
	// Computes says that it does more than load, test and jump.
	Computes bool
}

// SpinAt recognises such a loop around pc.
func SpinAt(memory target.Memory, pc target.Address, registers Registers) (Spin, bool) {
	regs := machine{registers}
	loop := loopFrom(memory, pc, nil, false)
	var spin Spin
	var changed arch.RegisterSet
	for _, inst := range loop {
		changed |= inst.written()
		spin.Pauses = spin.Pauses || inst.Op == x86asm.PAUSE
		_, jumps := inst.Destination()
		spin.Computes = spin.Computes || !jumps && !slices.Contains([]x86asm.Op{
			x86asm.MOV, x86asm.MOVZX, x86asm.MOVSX, x86asm.MOVSXD, x86asm.CMP, x86asm.TEST, x86asm.AND, x86asm.OR, x86asm.PAUSE, x86asm.NOP, x86asm.MFENCE,
		}, inst.Op)
	}
	regs.Forget(changed)
	for _, inst := range loop {
		// Compilers write a fence as a locked operation on the stack.
		if mem, usesMemory := inst.Memory(); !usesMemory || inst.Op == x86asm.LEA || inst.Op == x86asm.OR && mem.Base == x86asm.RSP {
			continue
		}
		_, first := inst.Args[0].(x86asm.Mem)
		at, known := regs.address(inst)
		if !known || first && inst.Op != x86asm.CMP && inst.Op != x86asm.TEST || spin.At != 0 && spin.At != at {
			return Spin{}, false
		}
		spin.Access = Access{inst, at, regs}
	}
	return spin, spin.At != 0
}

// CallsInLoop returns the calls of a short loop around pc.
func CallsInLoop(memory target.Memory, pc target.Address) []Instruction {
	return slices.DeleteFunc(loopFrom(memory, pc, nil, true), func(inst Instruction) bool { return inst.Op != x86asm.CALL })
}

// loopFrom extends a path until it comes back to its start, and returns the shortest such.
func loopFrom(memory target.Memory, pc target.Address, path []Instruction, mayCall bool) []Instruction {
	const longest = 10
	if len(path) > 0 && pc == path[0].Address {
		return path
	}
	inst, ok := Decode(memory, pc)
	if !ok || len(path) == longest || inst.Op == x86asm.CALL && !mayCall || inst.Op == x86asm.SYSCALL {
		return nil
	}
	var shortest []Instruction
	for _, next := range inst.successors() {
		if loop := loopFrom(memory, next, append(slices.Clip(path), inst), mayCall); loop != nil && (shortest == nil || len(loop) < len(shortest)) {
			shortest = loop
		}
	}
	return shortest
}
