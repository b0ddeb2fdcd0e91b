package amd64

// This file gives package symbolic the effects of instructions.

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/symbolic"
)

type dataflow = symbolic.Dataflow[*instruction]

// Dataflow implements [arch.Analyser].
func (a analyser) Dataflow(function arch.Code, onCall arch.MarkFunc) arch.Dataflow {
	return symbolic.Solve(a, function, onCall)
}

// Convention implements [symbolic.Semantics].
func (analyser) Convention() *arch.Convention { return &convention }

// effect is that of one instruction on one state.
type effect struct {
	*symbolic.State
	escapes *symbolic.Escapes
	inst    *instruction
}

// Apply implements [symbolic.Semantics].
func (analyser) Apply(state *symbolic.State, escapes *symbolic.Escapes, inst *instruction) {
	e := effect{State: state, escapes: escapes, inst: inst}
	result := e.result()
	sp := state.Registers[rsp]
	bp := state.Registers[rbp]
	e.applyToStack(result)
	state.Forget(inst.Written())
	switch inst.Op {
	case x86asm.PUSH:
		state.Registers[rsp] = sp.Plus(-arch.WordSize)
	case x86asm.POP:
		state.Registers[rsp] = sp.Plus(arch.WordSize)
	case x86asm.LEAVE:
		state.Registers[rsp] = bp.Plus(arch.WordSize)
	default:
		register, width, toRegister := generalRegister(inst.Args[0])
		if toRegister && result.IsKnown() {
			state.Registers[register] = result.Sized(width)
			e.recordEscape(register, result)
		}
	}
}

func (e effect) applyToStack(result symbolic.Value) {
	switch e.inst.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.NOP, x86asm.JMP: // These only read.
	case x86asm.PUSH:
		top := e.Registers[rsp].Plus(-arch.WordSize)
		e.StoreInStack(top, arch.WordSize, e.read(e.inst.Args[0]))
	case x86asm.CALL:
		e.ForgetEscaped(e.escapes)
	default:
		// This also names the base register's value, which is wanted even if the instruction only reads.
		at := e.operandAddress()
		if e.inst.firstOperandIsMemory() {
			e.Store(e.escapes, at, e.inst.MemBytes, result)
		}
	}
}

// recordEscape notices that a register gets the address of a local variable.
func (e effect) recordEscape(register arch.Register, result symbolic.Value) {
	offset, _ := result.StackOffset()
	setsFramePointer := register == rbp && e.inst.Args[1] == x86asm.RSP && offset == -arch.WordSize
	if register != rsp && !setsFramePointer {
		e.escapes.Record(result)
	}
}

// result gives what the instruction writes to its first operand.
func (e effect) result() symbolic.Value {
	switch e.inst.Op {
	case x86asm.MOV:
		return e.read(e.inst.Args[1])
	case x86asm.MOVSXD:
		return e.read(e.inst.Args[1]).SignExtended()
	case x86asm.LEA:
		return e.operandAddress()
	case x86asm.XOR:
		if e.inst.Args[0] == e.inst.Args[1] {
			return symbolic.Constant(0)
		}
	case x86asm.ADD, x86asm.SUB:
		return e.adjusted()
	default:
	}
	return symbolic.Value{}
}

// adjusted gives the result of adding a constant to a whole register, or of subtracting one.
func (e effect) adjusted() symbolic.Value {
	amount, byConstant := e.inst.immediate()
	register, width, toRegister := generalRegister(e.inst.Args[0])
	if !byConstant || !toRegister || width != arch.WordSize {
		return symbolic.Value{}
	}
	if e.inst.Op == x86asm.SUB {
		amount = -amount
	}
	return e.Registers[register].Plus(amount)
}

func (e effect) read(operand x86asm.Arg) symbolic.Value {
	if number, ok := operand.(x86asm.Imm); ok {
		return symbolic.Constant(int64(number))
	}
	if register, _, isRegister := generalRegister(operand); isRegister {
		return e.Read(e.inst.address, register)
	}
	return e.Load(e.inst.address, 0, e.operandAddress(), e.inst.MemBytes)
}

// operandAddress follows only a fixed address, or a whole register plus a displacement.
func (e effect) operandAddress() symbolic.Value {
	if global, ok := e.inst.global(); ok {
		return symbolic.Constant(int64(global))
	}
	operand, ok := e.inst.memoryOperand()
	if !ok || operand.Index != 0 || operand.Segment == x86asm.FS {
		return symbolic.Value{}
	}
	base, width, hasBase := generalRegister(operand.Base)
	if !hasBase || width != arch.WordSize || e.Registers[base].IsNarrow() {
		return symbolic.Value{}
	}
	return e.read(operand.Base).Plus(operand.Disp)
}
