package arm64

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/emulation"
	"github.com/rankscope/rankscope/pkg/target"
)

// machine implements [arch.Machine]. Unlike a simulation it remembers what instructions would write to memory.
type machine struct {
	emulation.Known
	analyser analyser
}

// Emulate implements [arch.FlowAnalyser].
func (a analyser) Emulate(registers arch.Registers, sp target.Address) arch.Machine {
	registers.Set(stackPointer, uint64(sp))
	return a.newMachine(registers)
}

func (a analyser) newMachine(registers arch.Registers) *machine {
	return &machine{Known: emulation.NewKnown(a.memory, registers), analyser: a}
}

func (m *machine) Clone() arch.Machine { return &machine{Known: m.Copy(), analyser: m.analyser} }

func (m *machine) Meet(other arch.Machine) bool { return m.KeepCommon(&other.(*machine).Known) }

func (m *machine) Argument(n int) (uint64, bool) { return m.ArgumentOf(&convention, n) }

func (m *machine) Call() { m.Registers.Forget(arch.SetOf(linkRegister)) }

func (m *machine) TakeResult(callee arch.Machine) {
	result, known := callee.(*machine).Registers.Get(x0)
	m.Set(x0, result, known)
}

func (m *machine) SetResult(number uint64) { m.Registers.Set(x0, number) }

func (m *machine) Takes(jump target.Address) (isTaken, isKnown bool) {
	inst, ok := m.analyser.decodeAlone(jump)
	switch {
	case ok && inst.op == jumpIf:
		return m.holds(inst)
	case ok && inst.op == jumpIfBits:
		inputs, known := m.simulation().inputs(inst)
		return inst.takesWith(inputs), known
	default:
		return false, false
	}
}

func (m *machine) holds(inst *instruction) (holds, isKnown bool) {
	return inst.condition.HoldsFor(m.Flags), inst.followsCondition() && m.Flags != emulation.UndefinedFlags
}

func (m *machine) Step(at target.Address) {
	inst, ok := m.analyser.decodeAlone(at)
	if !ok {
		m.Registers = arch.Registers{}
		m.Flags = emulation.UndefinedFlags
		return
	}
	m.apply(inst)
}

func (m *machine) simulation() *simulation { return &simulation{registers: m.Registers, load: m.Load} }

func (m *machine) apply(inst *instruction) {
	state := m.simulation()
	inputs, inputsKnown := state.inputs(inst)
	holds, conditionKnown := m.holds(inst)
	m.applyStore(inst, state)
	state.step(inst)
	if inst.op == choose && inputsKnown && conditionKnown {
		state.set(inst.result, inst.chosen(inputs, holds))
	}
	m.Registers = state.registers
	switch {
	case !inst.setsFlags:
	case inputsKnown && inst.isPure():
		m.Flags = flagsOf(inst.op, inputs[0], inputs[1], inst.width)
	case inputsKnown && conditionKnown && inst.op == compareIf:
		m.Flags = inst.flagsOfComparison(inputs, holds)
	default:
		m.Flags = emulation.UndefinedFlags
	}
}

// chosen gives the result of choose.
func (i *instruction) chosen(inputs [3]uint64, holds bool) uint64 {
	if holds {
		return inputs[0]
	}
	return arch.Truncate(i.formula(inputs[0], inputs[1], 0), i.width)
}

// flagsOfComparison gives those after compareIf.
func (i *instruction) flagsOfComparison(inputs [3]uint64, holds bool) emulation.Flags {
	if holds {
		return flagsOf(i.comparison, inputs[0], inputs[1], i.width)
	}
	return i.otherwise
}

func (m *machine) applyStore(inst *instruction, before *simulation) {
	at, hasAddress := before.address(inst)
	if !hasAddress || !inst.memory.writes {
		return
	}
	memory := inst.memory
	for n, register := range memory.parts {
		number, known := before.operand(registerOperand(register, arch.WordSize), arch.WordSize)
		m.Store(at.Add(int64(n*memory.size)), memory.size, number, known && inst.op == store && !memory.isVector)
	}
}
