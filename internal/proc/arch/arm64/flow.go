package arm64

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Instruction implements [arch.FlowAnalyser].
func (a analyser) Instruction(at target.Address) (arch.Instruction, bool) {
	inst, ok := a.Decode(at)
	if !ok {
		return arch.Instruction{}, false
	}
	branch, _ := inst.Branch()
	through, _ := inst.through()
	return arch.Instruction{
		Successors: inst.Successors(),
		Branch:     branch,
		Returns:    inst.op == ret,
		Through:    arch.SetOf(through),
		Writes:     inst.Written(),
		Loads:      a.slotLoadedBy(inst, at),
		Counts:     a.counts(inst),
		Calculates: inst.calculates,
		Labours:    inst.divides || a.comparesWithLargeCount(inst),
	}, true
}

// counts also knows the step that goes to another register, as it does on a variable in memory.
func (a analyser) counts(inst *instruction) bool {
	amount, isStep := inst.stepsBy()
	if !isStep || amount == 0 {
		return false
	}
	if source, found := a.lastWriter(inst.inputs[0].register, inst.address); found && source.makes != plainNumber {
		return false
	}
	return inst.counts() || inst.width == 4 && amount == 1
}

// comparesWithLargeCount passes over the constants above any count, which are masks, and the handles of MPICH.
func (a analyser) comparesWithLargeCount(inst *instruction) bool {
	const fewest, most = 999, 1 << 29
	if !inst.isComparison() {
		return false
	}
	bound, _ := a.constantBefore(inst.inputs[1], inst.address, inst.width)
	return bound >= fewest && bound < most
}

// constantBefore gives an operand that is a constant, or that the instructions just before an address make of one.
func (a analyser) constantBefore(o operand, at target.Address, width int) (uint64, bool) {
	if o.register == noRegister {
		return o.valueFrom(0, width), true
	}
	setter, found := a.lastWriter(o.register, at)
	if !found || !setter.isPure() || len(setter.inputs) != 1 {
		return 0, false
	}
	input, isConstant := a.constantBefore(setter.inputs[0], setter.address, setter.width)
	if !isConstant {
		return 0, false
	}
	return o.valueFrom(setter.compute([3]uint64{input}), width), true
}
