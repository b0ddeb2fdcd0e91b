package arm64

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// SpinAt implements [arch.WaitAnalyser]. Runtimes put no instruction in their waits here to mark them. But a compiler
// reads an unchanging address in every round only where the program insists, so that is the mark.
func (a analyser) SpinAt(pc target.Address, registers arch.Registers) (arch.Spin, bool) {
	loop := a.shortestLoop(pc, staysInFunction)
	variable, ok := polledAddress(loop, registers)
	if !ok {
		return arch.Spin{}, false
	}
	doesMoreThanCount := func(inst *instruction) bool { return inst.computes() && !inst.counts() }
	return arch.Spin{
		At:       variable,
		Pauses:   !slices.ContainsFunc(loop, doesMoreThanCount),
		Computes: slices.ContainsFunc(loop, (*instruction).computes),
	}, true
}

// polledAddress gives the one address that a loop uses, if it only reads it, and the same in every round.
func polledAddress(loop []*instruction, registers arch.Registers) (target.Address, bool) {
	unchanging := simulation{registers: registers}
	for _, inst := range loop {
		unchanging.registers.Forget(inst.Written())
	}
	// The loop may work the address out anew, before the place at which the thread stands.
	for _, inst := range loop {
		unchanging.step(inst)
	}
	var polled target.Address
	for _, inst := range loop {
		at, known := unchanging.address(inst)
		unchanging.step(inst)
		if inst.memory == nil {
			continue
		}
		isSecondAddress := polled != 0 && at != polled
		if !known || inst.op != load || isSecondAddress {
			return 0, false
		}
		polled = at
	}
	return polled, polled != 0
}

// computes reports whether an instruction does more than load, test or jump.
func (i *instruction) computes() bool {
	switch i.op {
	case load, move, and, nothing, pause, jump, jumpIf, jumpIfBits:
		return false
	default:
		return !i.isComparison()
	}
}

// CallsInLoop implements [arch.WaitAnalyser].
func (a analyser) CallsInLoop(pc target.Address) []arch.Branch {
	return controlflow.Calls(a.shortestLoop(pc, staysInUserSpace))
}

func staysInUserSpace(inst *instruction) bool { return inst.op != systemCall }
func staysInFunction(inst *instruction) bool  { return inst.op != systemCall && inst.op != call }

func (a analyser) shortestLoop(pc target.Address, allows func(*instruction) bool) []*instruction {
	return controlflow.LoopSearch[*instruction]{Decode: a.Decode, Allows: allows, Longest: 12}.Around(pc)
}
