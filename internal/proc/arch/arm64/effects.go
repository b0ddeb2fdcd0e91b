package arm64

// This file gives package symbolic the effects of instructions.

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/symbolic"
)

type dataflow = symbolic.Dataflow[*instruction]

// Dataflow implements [arch.Analyser].
func (a analyser) Dataflow(function arch.Code, onCall arch.MarkFunc) arch.Dataflow {
	return symbolic.Solve(a, function, onCall)
}

// effect is that of one instruction on one state.
type effect struct {
	*symbolic.State
	escapes *symbolic.Escapes
	inst    *instruction
}

// Apply implements [symbolic.Semantics].
func (analyser) Apply(state *symbolic.State, escapes *symbolic.Escapes, inst *instruction) {
	e := effect{State: state, escapes: escapes, inst: inst}
	switch {
	case inst.memory != nil:
		e.transfer()
	case inst.op == call, inst.op == systemCall:
		state.ForgetEscaped(escapes)
		state.Forget(inst.Written())
	case inst.isPure() && inst.result != noRegister:
		e.assign(inst.result, e.result())
	default:
		state.Forget(inst.Written())
	}
}

func (e effect) assign(register arch.Register, result symbolic.Value) {
	if register == noRegister {
		return
	}
	e.Registers[register] = result.Sized(e.inst.width)
	setsFramePointer := register == framePointer && e.inst.op == add && e.inst.inputs[0].register == stackPointer
	if register != stackPointer && !setsFramePointer {
		e.escapes.Record(result)
	}
}

// result gives that of a pure instruction.
func (e effect) result() symbolic.Value {
	inst := e.inst
	if inputs, areConstant := e.constantInputs(); areConstant {
		return symbolic.Constant(int64(inst.compute(inputs)))
	}
	first := inst.inputs[0]
	switch {
	case !first.isPlain():
		return symbolic.Value{}
	case inst.op == move:
		return e.Read(inst.address, first.register).Sized(first.size)
	case inst.op != add && inst.op != subtract, inst.width != arch.WordSize:
		return symbolic.Value{}
	}
	amount, isConstant := e.constant(inst.inputs[1], inst.width)
	if !isConstant {
		// The sum may still point into an array of the frame.
		e.escapes.Record(e.Registers[first.register])
		return symbolic.Value{}
	}
	if inst.op == subtract {
		amount = -amount
	}
	return e.Read(inst.address, first.register).Plus(int64(amount))
}

func (e effect) constant(o operand, width int) (uint64, bool) {
	if o.register == noRegister {
		return o.valueFrom(0, width), true
	}
	held, isConstant := e.Registers[o.register].Number()
	return o.valueFrom(uint64(held), width), isConstant
}

func (e effect) constantInputs() (numbers [3]uint64, allConstant bool) {
	for n, input := range e.inst.inputs {
		number, isConstant := e.constant(input, e.inst.width)
		if !isConstant {
			return numbers, false
		}
		numbers[n] = number
	}
	return numbers, true
}

// read gives a whole register, or zero.
func (e effect) read(register arch.Register) symbolic.Value {
	if register == noRegister {
		return symbolic.Constant(0)
	}
	return e.Read(e.inst.address, register)
}

func (e effect) transfer() {
	memory := e.inst.memory
	base, at := e.address()
	var loaded [2]symbolic.Value
	for n, register := range memory.parts {
		place := at.Plus(int64(n * memory.size))
		switch {
		case e.inst.op == store && !memory.isVector:
			e.Store(e.escapes, place, memory.size, e.read(register))
		case memory.writes:
			e.Store(e.escapes, place, memory.size, symbolic.Value{})
		case e.inst.op == load && !memory.isVector:
			loaded[n] = e.load(n, place)
		}
	}
	e.Forget(e.inst.Written())
	if memory.step != 0 {
		e.assign(memory.base.register, base.Plus(memory.step))
	}
	for n, register := range memory.parts {
		if e.inst.op == load {
			e.assign(register, loaded[n])
		}
	}
}

// address follows only a base plus a constant.
func (e effect) address() (base, at symbolic.Value) {
	memory := e.inst.memory
	switch {
	case memory.base.register != noRegister:
		base = e.read(memory.base.register)
	case !memory.isInexact:
		base = symbolic.Constant(int64(memory.base.constant))
	}
	offset, isConstant := e.constant(memory.offset, arch.WordSize)
	if !isConstant {
		e.escapes.Record(base)
		return base, symbolic.Value{}
	}
	return base, base.Plus(int64(offset))
}

func (e effect) load(part int, at symbolic.Value) symbolic.Value {
	memory := e.inst.memory
	if memory.size < 4 {
		return symbolic.Value{}
	}
	loaded := e.Load(e.inst.address, part, at, memory.size)
	if memory.isSigned {
		return loaded.SignExtended()
	}
	return loaded.Sized(memory.size)
}
