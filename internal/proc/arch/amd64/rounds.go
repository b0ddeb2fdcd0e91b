package amd64

// This file tells whether a function can come back to a call with all its variables as they were.

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// RoundsOf implements [arch.Dataflow]. It goes on from the call, and ends each path at its first counter.
func (d *dataflow) RoundsOf(returnAddress target.Address) arch.Rounds {
	call := d.callBefore(returnAddress)
	if call == nil {
		return arch.Rounds{Uncounted: true}
	}
	var rounds arch.Rounds
	seen := map[target.Address]bool{}
	pending := []target.Address{returnAddress}
	for len(pending) > 0 {
		address := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[address] || !d.function.Contains(address) {
			continue
		}
		seen[address] = true
		inst := d.code[address]
		if inst == nil || inst == call || d.hasHiddenPaths && inst.jumpsThroughPointer() {
			rounds.Uncounted = true
			continue
		}
		static, counts := d.counterOf(inst)
		if static != 0 && !slices.Contains(rounds.Counters, static) {
			rounds.Counters = append(rounds.Counters, static)
		}
		if !counts {
			pending = append(pending, inst.successors()...)
		}
	}
	return rounds
}

func (i *instruction) jumpsThroughPointer() bool {
	_, direct := i.destination()
	return i.Op == x86asm.JMP && !direct
}

// counterOf reports whether an instruction steps a variable that lasts across a call: one on the stack, in a register
// that callees keep, or a static one, whose address it gives.
func (d *dataflow) counterOf(inst *instruction) (static target.Address, counts bool) {
	if !inst.counts() {
		return 0, false
	}
	register, _, inRegister := generalRegister(inst.Args[0])
	switch {
	case inRegister && convention.CalleeSaved.Has(register):
		return 0, true
	case inRegister:
		return d.storeBackOf(inst)
	default:
		return inst.lastingVariable()
	}
}

// storeBackOf recognises the middle of "load, step, store" on one variable.
func (d *dataflow) storeBackOf(step *instruction) (static target.Address, counts bool) {
	load := d.endingAt(step.address)
	back := d.code[step.next()]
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
