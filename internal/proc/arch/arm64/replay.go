package arm64

// This file has what package symbolic needs to replay a call's arguments, and to find the counters of loops.

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/symbolic"
	"github.com/rankscope/rankscope/pkg/target"
)

// Rerun implements [symbolic.Semantics].
func (analyser) Rerun(inst *instruction, registers *arch.Registers, memory target.Memory) (symbolic.Store, bool) {
	state := analyser{memory: memory}.simulate(*registers)
	at, hasAddress := state.address(inst)
	state.step(inst)
	*registers = state.registers
	if inst.memory == nil || !inst.memory.writes {
		return symbolic.Store{}, false
	}
	return symbolic.Store{At: at, Size: inst.memory.bytes(), HasAddress: hasAddress}, true
}

// Undo implements [symbolic.Semantics]. A step of 4 bytes has lost the upper half, which compilers keep at 0.
func (analyser) Undo(inst *instruction, after uint64) (before uint64, ok bool) {
	if inst.op == store && inst.result == noRegister {
		return after - uint64(inst.memory.step), true
	}
	amount, isStep := inst.stepsBy()
	return arch.Truncate(after-uint64(amount), inst.width), isStep && inst.inputs[0].register == inst.result
}

// counts reports whether an instruction steps a variable by a constant. The second half of an address looks the same.
func (i *instruction) counts() bool {
	const largestStep = 16
	amount, isStep := i.stepsBy()
	if !isStep || amount == 0 || i.result == stackPointer || i.inputs[0].register != i.result {
		return false
	}
	return i.width == 4 || max(amount, -amount) <= largestStep
}

// CounterOf implements [symbolic.Semantics].
func (analyser) CounterOf(function *dataflow, inst *instruction) (static target.Address, counts bool) {
	if !inst.counts() {
		return 0, false
	}
	if calleeSaved.Has(inst.result) {
		return 0, !holdsConstantBefore(function, inst)
	}
	loader, loads := neighbour(function, inst, -instructionSize, load)
	storer, stores := neighbour(function, inst, instructionSize, store)
	if !loads || !stores {
		return 0, false
	}
	from := placeOf(function, loader)
	to := placeOf(function, storer)
	if _, isInFrame := to.StackOffset(); isInFrame {
		return 0, from == to
	}
	address, isStatic := to.Number()
	if !isStatic || from != to {
		return 0, false
	}
	return target.Address(address), true
}

// holdsConstantBefore reports whether the register that an instruction steps is the same in every round.
func holdsConstantBefore(function *dataflow, step *instruction) bool {
	state := function.StateBefore(step.address)
	if state == nil {
		return false
	}
	_, isConstant := state.Registers[step.result].Number()
	return isConstant
}

// neighbour finds the load or the store of a register that is stepped. An address may be worked out in between.
func neighbour(function *dataflow, step *instruction, direction int64, wanted operation) (*instruction, bool) {
	const farthest = 4
	for distance := int64(1); distance <= farthest; distance++ {
		inst, found := function.At(step.address.Add(distance * direction))
		if !found {
			break
		}
		if inst.op == wanted && inst.memory.parts[0] == step.result {
			return inst, true
		}
		if _, branches := inst.Branch(); branches || inst.Written().Has(step.result) {
			break
		}
	}
	return nil, false
}

// placeOf gives the address that a load or a store uses.
func placeOf(function *dataflow, inst *instruction) symbolic.Value {
	state := function.StateBefore(inst.address)
	if state == nil {
		return symbolic.Value{}
	}
	_, at := effect{State: state, escapes: &symbolic.Escapes{}, inst: inst}.address()
	return at
}
