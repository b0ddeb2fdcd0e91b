package arm64

// This file has the instructions that an interpreter knows: all that compute, load and test integers.

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/emulation"
	"github.com/rankscope/rankscope/pkg/target"
)

// interpreter runs one instruction.
type interpreter struct {
	*emulation.Interpreter
	inst *instruction
}

type datum = emulation.Datum

// Rehearse implements [arch.WaitAnalyser].
func (a analyser) Rehearse(rehearsal arch.Rehearsal) (arch.Circuit, bool) {
	return emulation.Rehearse(a.memory, a, rehearsal)
}

// Return implements [emulation.InstructionSet].
func (analyser) Return(cpu *emulation.Interpreter) {
	cpu.Next = codeAddress(cpu.Data[linkRegister].Number)
}

// codeAddress drops a signature. The kernel maps code above 48 bits only on request.
func codeAddress(pointer uint64) target.Address {
	const addressBytes = 6
	return target.Address(arch.Truncate(pointer, addressBytes))
}

// Execute implements [emulation.InstructionSet].
func (analyser) Execute(cpu *emulation.Interpreter, inst *instruction) {
	c := interpreter{Interpreter: cpu, inst: inst}
	switch inst.op {
	case nothing:
	case pause:
		c.Yield(0)
	case move, add, subtract, and, calculate, choose, compareIf:
		c.compute()
	case readThreadPointer:
		c.FailIf(c.ThreadPointer == 0)
		c.write(inst.result, datum{Number: uint64(c.ThreadPointer)})
	case load, store, exchange, compareAndSwap:
		c.transfer()
	case call, jump, ret, jumpIf, jumpIfBits:
		c.branch()
	case systemCall:
		c.FailIf(syscallKind(int(c.Data[x8].Number)) != arch.Yield)
		c.Yield(inst.Written())
	case opaque, trap:
		c.FailIf(true)
	}
}

func (c interpreter) read(o operand, width int) datum {
	var held datum
	if o.register != noRegister {
		held = c.Data[o.register]
	}
	held.Number = o.valueFrom(held.Number, width)
	return held
}

func (c interpreter) write(register arch.Register, result datum) {
	if register != noRegister {
		c.Data[register] = result
	}
}

func (c interpreter) inputs() (numbers [3]uint64, sources []target.Address) {
	for n, input := range c.inst.inputs {
		value := c.read(input, c.inst.width)
		numbers[n] = value.Number
		sources = emulation.Joined(sources, value.Sources)
	}
	return numbers, sources
}

func (c interpreter) conditionHolds() bool {
	c.FailIf(!c.inst.followsCondition())
	return c.Holds(c.inst.condition)
}

func (c interpreter) compute() {
	inst := c.inst
	inputs, sources := c.inputs()
	switch inst.op {
	case choose:
		chosen := inst.chosen(inputs, c.conditionHolds())
		c.write(inst.result, datum{Number: chosen, Sources: emulation.Joined(sources, c.FlagSources)})
	case compareIf:
		c.Flags = inst.flagsOfComparison(inputs, c.conditionHolds())
		c.FlagSources = emulation.Joined(sources, c.FlagSources)
	default:
		c.write(inst.result, datum{Number: inst.compute(inputs), Sources: sources})
		if inst.setsFlags {
			c.Flags = flagsOf(inst.op, inputs[0], inputs[1], inst.width)
			c.FlagSources = sources
		}
	}
}

func (c interpreter) transfer() {
	memory := c.inst.memory
	c.FailIf(memory.isVector)
	base := c.read(memory.base, arch.WordSize)
	at := target.Address(base.Number + c.read(memory.offset, arch.WordSize).Number)
	if memory.step != 0 {
		c.write(memory.base.register, datum{Number: base.Number + uint64(memory.step), Sources: base.Sources})
	}
	for _, register := range memory.parts {
		c.transferPart(register, at)
		at = at.Add(int64(memory.size))
	}
}

func (c interpreter) transferPart(register arch.Register, at target.Address) {
	inst := c.inst
	size := inst.memory.size
	switch {
	case inst.op == store:
		c.Store(at, size, c.read(registerOperand(register, arch.WordSize), arch.WordSize))
		c.write(inst.result, datum{})
	case inst.loadsAtomicsFlag():
		c.write(register, c.Load(at, size))
	case inst.op == load:
		loaded := c.Read(at, size, inst.memory.isExclusive)
		loaded.Number = inst.widened(loaded.Number)
		c.write(register, loaded)
	default:
		c.exchange(at)
	}
}

func (c interpreter) exchange(at target.Address) {
	inst := c.inst
	inputs, sources := c.inputs()
	old := c.Read(at, inst.memory.size, true)
	switch {
	case inst.op == exchange:
		c.Store(at, inst.memory.size, datum{Number: inst.formula(old.Number, inputs[0], 0), Sources: sources})
	case old.Number == inputs[0]:
		c.Store(at, inst.memory.size, datum{Number: inputs[1], Sources: sources})
	}
	c.write(inst.result, old)
}

func (c interpreter) branch() {
	inst := c.inst
	inputs, sources := c.inputs()
	switch {
	case inst.op == jumpIf:
		c.JumpIf(c.conditionHolds(), inst.destination, c.FlagSources)
	case inst.op == jumpIfBits:
		c.JumpIf(inst.takesWith(inputs), inst.destination, sources)
	case inst.destination != 0:
		c.Next = inst.destination
	default:
		c.Next = codeAddress(inputs[0])
	}
	if inst.op == call {
		c.write(linkRegister, datum{Number: uint64(inst.Next())})
	}
}
