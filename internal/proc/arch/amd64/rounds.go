package amd64

// This file recognises the counters of loops.

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/pkg/target"
)

// CounterOf implements [symbolic.Semantics].
func (analyser) CounterOf(function *dataflow, inst *instruction) (static target.Address, counts bool) {
	if !inst.counts() {
		return 0, false
	}
	register, _, inRegister := generalRegister(inst.Args[0])
	switch {
	case inRegister && convention.CalleeSaved.Has(register):
		return 0, true
	case inRegister:
		return storeBackOf(function, inst)
	default:
		return inst.lastingVariable()
	}
}

// storeBackOf recognises the middle of "load, step, store" on one variable.
func storeBackOf(function *dataflow, step *instruction) (static target.Address, counts bool) {
	load, _ := function.EndingAt(step.address)
	back, _ := function.At(step.Next())
	if load == nil || back == nil || load.Op != x86asm.MOV || back.Op != x86asm.MOV {
		return 0, false
	}
	from, _ := load.global()
	to, _ := back.global()
	sameVariable := from == to && (from != 0 || load.Args[1] == back.Args[0])
	if !sameVariable || load.Args[0] != step.Args[0] || back.Args[1] != step.Args[0] {
		return 0, false
	}
	return back.lastingVariable()
}

// lastingVariable reports whether an instruction's memory operand is static or in the frame.
func (i *instruction) lastingVariable() (static target.Address, lasts bool) {
	if address, isStatic := i.global(); isStatic {
		return address, true
	}
	operand, ok := i.memoryOperand()
	// Only as a frame pointer does rbp have variables below it.
	isInFrame := operand.Base == x86asm.RSP || operand.Base == x86asm.RBP && operand.Disp < 0
	return 0, ok && isInFrame
}
