package amd64

import (
	"golang.org/x/arch/x86/x86asm"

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
	registers.Set(rsp, uint64(sp))
	return &machine{Known: emulation.NewKnown(a.memory, registers), analyser: a}
}

func (m *machine) Clone() arch.Machine { return &machine{Known: m.Copy(), analyser: m.analyser} }

func (m *machine) Meet(other arch.Machine) bool { return m.KeepCommon(&other.(*machine).Known) }

func (m *machine) Argument(n int) (uint64, bool) { return m.ArgumentOf(&convention, n) }

func (m *machine) Call() { m.push(0, false) }

func (m *machine) TakeResult(callee arch.Machine) {
	result, known := callee.(*machine).Registers.Get(rax)
	m.Set(rax, result, known)
}

func (m *machine) SetResult(number uint64) { m.Registers.Set(rax, number) }

func (m *machine) Takes(jump target.Address) (isTaken, isKnown bool) {
	inst, ok := m.analyser.Decode(jump)
	for _, known := range conditions {
		if ok && inst.Op == known.jump {
			return known.condition.HoldsFor(m.Flags), m.Flags != emulation.UndefinedFlags
		}
	}
	return false, false
}

func (m *machine) Step(at target.Address) {
	inst, ok := m.analyser.Decode(at)
	if !ok {
		m.Registers = arch.Registers{}
		m.Flags = emulation.UndefinedFlags
		return
	}
	m.Flags = m.flagsAfter(inst)
	m.apply(inst)
}

func (m *machine) flagsAfter(inst *instruction) emulation.Flags {
	op := x86asm.SUB
	switch inst.Op {
	case x86asm.MOV, x86asm.LEA, x86asm.NOP:
		return m.Flags
	case x86asm.TEST:
		op = x86asm.AND
	case x86asm.CMP:
	default:
		return emulation.UndefinedFlags
	}
	left, leftKnown := m.operand(inst, 0)
	right, rightKnown := m.operand(inst, 1)
	if !leftKnown || !rightKnown {
		return emulation.UndefinedFlags
	}
	width := inst.operandWidth()
	return flagsOf(op, width, left, right, combine(op, width, left, right))
}

func (m *machine) apply(inst *instruction) {
	switch inst.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.NOP, x86asm.JMP:
	case x86asm.CALL:
		m.Registers.Forget(inst.Written())
	case x86asm.PUSH:
		m.push(m.operand(inst, 0))
	case x86asm.CDQE:
		number, known := m.Registers.Get(rax)
		m.Set(rax, uint64(int32(number)), known)
	case x86asm.CDQ:
		m.extendSign(4)
	case x86asm.CQO:
		m.extendSign(arch.WordSize)
	case x86asm.DIV, x86asm.IDIV:
		m.divide(inst)
	default:
		m.assign(inst)
	}
}

func (m *machine) push(number uint64, known bool) {
	sp, hasStack := m.Registers.Get(rsp)
	if hasStack {
		m.Registers.Set(rsp, sp-arch.WordSize)
		m.Store(target.Address(sp-arch.WordSize), arch.WordSize, number, known)
	}
}

// assign applies an instruction that writes its first operand.
func (m *machine) assign(inst *instruction) {
	result, known := m.result(inst)
	at, hasAddress := m.address(inst)
	m.Registers.Forget(inst.Written())
	register, width, toRegister := generalRegister(inst.Args[0])
	switch {
	case toRegister && width >= 4:
		m.Set(register, arch.Truncate(result, width), known)
	case inst.firstOperandIsMemory() && hasAddress:
		m.Store(at, inst.MemBytes, result, known)
	}
}

func (m *machine) result(inst *instruction) (uint64, bool) {
	switch inst.Op {
	case x86asm.LEA:
		at, known := m.address(inst)
		return uint64(at), known
	case x86asm.MOV:
		return m.operand(inst, 1)
	case x86asm.MOVSXD:
		number, known := m.operand(inst, 1)
		return uint64(int32(number)), known
	case x86asm.INC, x86asm.DEC, x86asm.NEG, x86asm.NOT:
		number, known := m.operand(inst, 0)
		return unary(inst.Op, number), known
	case x86asm.IMUL:
		return m.product(inst)
	case x86asm.ADD, x86asm.SUB, x86asm.AND, x86asm.OR, x86asm.XOR, x86asm.SHL, x86asm.SHR, x86asm.SAR:
		left, leftKnown := m.operand(inst, 0)
		right, rightKnown := m.operand(inst, 1)
		clears := inst.Op == x86asm.XOR && inst.Args[0] == inst.Args[1]
		return combine(inst.Op, inst.operandWidth(), left, right), clears || leftKnown && rightKnown
	default:
		return 0, false
	}
}

func (m *machine) operand(inst *instruction, n int) (uint64, bool) {
	if _, isMemory := inst.Args[n].(x86asm.Mem); !isMemory {
		inRegisters := simulation{memory: m.analyser.memory, registers: m.Registers}
		return inRegisters.operand(inst, n)
	}
	at, known := m.address(inst)
	if !known {
		return 0, false
	}
	return m.Load(at, inst.MemBytes)
}

func (m *machine) address(inst *instruction) (target.Address, bool) {
	inRegisters := simulation{registers: m.Registers}
	return inRegisters.address(inst)
}
