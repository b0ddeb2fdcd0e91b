package amd64

import (
	"maps"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// machine implements [arch.Machine]. Unlike a simulation it remembers what instructions would write to memory, where
// unoptimised code keeps its variables. A write to an address that is not known is taken to change none that is.
type machine struct {
	analyser  analyser
	registers arch.Registers
	written   map[target.Address]cell
	// flags are known only after a comparison of known numbers.
	flags flags
}

// cell is what one instruction has written.
type cell struct {
	size  int
	value uint64
	known bool
}

// Emulate implements [arch.FlowAnalyser].
func (a analyser) Emulate(registers arch.Registers, sp target.Address) arch.Machine {
	registers.Set(rsp, uint64(sp))
	return &machine{analyser: a, registers: registers, written: map[target.Address]cell{}, flags: undefinedFlags}
}

func (m *machine) Clone() arch.Machine {
	return &machine{analyser: m.analyser, registers: m.registers, written: maps.Clone(m.written), flags: m.flags}
}

func (m *machine) Meet(with arch.Machine) (changed bool) {
	other := with.(*machine)
	// No loop is gone round again for them, so they are never kept.
	m.flags = undefinedFlags
	for register := range registerCount {
		ours, known := m.registers.Get(register)
		theirs, bothKnown := other.registers.Get(register)
		if known && (!bothKnown || ours != theirs) {
			m.registers.Forget(arch.SetOf(register))
			changed = true
		}
	}
	for _, cells := range []map[target.Address]cell{m.written, other.written} {
		for at, written := range cells {
			changed = m.meetAt(other, at, written.size) || changed
		}
	}
	return changed
}

func (m *machine) meetAt(other *machine, at target.Address, size int) (changed bool) {
	ours, known := m.Load(at, size)
	theirs, bothKnown := other.Load(at, size)
	if !known || (bothKnown && ours == theirs) {
		return false
	}
	m.written[at] = cell{size: size}
	return true
}

func (m *machine) Load(at target.Address, size int) (uint64, bool) {
	for start, written := range m.written {
		overlaps := start < at.Add(int64(size)) && at < start.Add(int64(written.size))
		if overlaps && (start != at || written.size < size || !written.known) {
			return 0, false
		}
	}
	if written, found := m.written[at]; found {
		return truncate(written.value, size), true
	}
	return arch.Load(m.analyser.memory, at, size)
}

func (m *machine) Argument(n int) (uint64, bool) {
	if n < 0 || n >= len(convention.Arguments) {
		return 0, false
	}
	return m.registers.Get(convention.Arguments[n])
}

func (m *machine) Call() { m.push(0, false) }

func (m *machine) TakeResult(callee arch.Machine) {
	result, known := callee.(*machine).registers.Get(rax)
	m.set(rax, result, known)
}

func (m *machine) SetResult(number uint64) { m.registers.Set(rax, number) }

func (m *machine) Takes(jump target.Address) (isTaken, isKnown bool) {
	inst, ok := m.analyser.decode(jump)
	for _, known := range conditions {
		if ok && inst.Op == known.jump {
			return known.condition.holdsFor(m.flags), m.flags != undefinedFlags
		}
	}
	return false, false
}

func (m *machine) Step(at target.Address) {
	inst, ok := m.analyser.decode(at)
	if !ok {
		m.registers = arch.Registers{}
		m.flags = undefinedFlags
		return
	}
	m.flags = m.flagsAfter(inst)
	m.apply(inst)
}

func (m *machine) flagsAfter(inst *instruction) flags {
	op := x86asm.SUB
	switch inst.Op {
	case x86asm.MOV, x86asm.LEA, x86asm.NOP:
		return m.flags
	case x86asm.TEST:
		op = x86asm.AND
	case x86asm.CMP:
	default:
		return undefinedFlags
	}
	left, leftKnown := m.operand(inst, 0)
	right, rightKnown := m.operand(inst, 1)
	if !leftKnown || !rightKnown {
		return undefinedFlags
	}
	width := inst.operandWidth()
	return flagsOf(op, width, left, right, combine(op, width, left, right))
}

func (m *machine) apply(inst *instruction) {
	switch inst.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.NOP, x86asm.JMP:
	case x86asm.CALL:
		m.registers.Forget(inst.written())
	case x86asm.PUSH:
		m.push(m.operand(inst, 0))
	case x86asm.CDQE:
		number, known := m.registers.Get(rax)
		m.set(rax, uint64(int32(number)), known)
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

func (m *machine) set(register arch.Register, number uint64, known bool) {
	m.registers.Forget(arch.SetOf(register))
	if known {
		m.registers.Set(register, number)
	}
}

func (m *machine) push(number uint64, known bool) {
	sp, hasStack := m.registers.Get(rsp)
	if hasStack {
		m.registers.Set(rsp, sp-arch.WordSize)
		m.written[target.Address(sp-arch.WordSize)] = cell{size: arch.WordSize, value: number, known: known}
	}
}

// assign applies an instruction that writes its first operand.
func (m *machine) assign(inst *instruction) {
	result, known := m.result(inst)
	at, hasAddress := m.address(inst)
	m.registers.Forget(inst.written())
	register, width, toRegister := generalRegister(inst.Args[0])
	switch {
	case toRegister && width >= 4:
		m.set(register, truncate(result, width), known)
	case inst.firstOperandIsMemory() && hasAddress:
		m.written[at] = cell{size: inst.MemBytes, value: result, known: known && inst.MemBytes <= arch.WordSize}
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
		inRegisters := simulation{memory: m.analyser.memory, registers: m.registers}
		return inRegisters.operand(inst, n)
	}
	at, known := m.address(inst)
	if !known {
		return 0, false
	}
	return m.Load(at, inst.MemBytes)
}

func (m *machine) address(inst *instruction) (target.Address, bool) {
	inRegisters := simulation{registers: m.registers}
	return inRegisters.address(inst)
}
