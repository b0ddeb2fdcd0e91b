package amd64

// This file has what the replay of a call's arguments needs.

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/emulation"
	"github.com/rankscope/rankscope/internal/proc/arch/symbolic"
	"github.com/rankscope/rankscope/pkg/target"
)

// Rerun implements [symbolic.Semantics].
func (analyser) Rerun(inst *instruction, registers *arch.Registers, memory target.Memory) (symbolic.Store, bool) {
	m := &machine{analyser: analyser{memory: memory}, Known: emulation.NewKnown(memory, *registers)}
	at, hasAddress := m.address(inst)
	m.apply(inst)
	*registers = m.Registers
	return symbolic.Store{At: at, Size: inst.storedBytes(), HasAddress: hasAddress}, inst.mayStore()
}

// Undo implements [symbolic.Semantics]. A step of 4 bytes has lost the upper half, which compilers keep at 0.
func (analyser) Undo(i *instruction, after uint64) (before uint64, ok bool) {
	width := i.operandWidth()
	amount, byConstant := i.immediate()
	switch {
	case i.Op == x86asm.PUSH:
		return after + arch.WordSize, true
	case width < 4:
		return 0, false
	case i.Op == x86asm.ADD && byConstant:
		return arch.Truncate(after-uint64(amount), width), true
	case i.Op == x86asm.SUB && byConstant:
		return arch.Truncate(after+uint64(amount), width), true
	case i.Op == x86asm.INC:
		return arch.Truncate(after-1, width), true
	case i.Op == x86asm.DEC:
		return arch.Truncate(after+1, width), true
	default:
		return 0, false
	}
}

// mayStore leaves out a push, which overwrites no variable.
func (i *instruction) mayStore() bool {
	switch i.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.NOP, x86asm.PUSH, x86asm.DIV, x86asm.IDIV:
		return false
	case x86asm.XCHG:
		_, usesMemory := i.memoryOperand()
		return usesMemory
	default:
		return i.firstOperandIsMemory()
	}
}

// storedBytes allows for a string instruction.
func (i *instruction) storedBytes() int {
	const longestString = 1 << 30
	if i.Written().Has(rdi) {
		return longestString
	}
	return i.MemBytes
}
