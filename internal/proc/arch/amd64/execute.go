package amd64

// This file has the instructions that an interpreter knows: those with which compilers address, load and test integers.

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/emulation"
	"github.com/rankscope/rankscope/pkg/target"
)

// Execute implements [emulation.InstructionSet].
func (analyser) Execute(cpu *emulation.Interpreter, inst *instruction) {
	c := &interpreter{Interpreter: cpu, current: inst}
	isKnown := c.move() || c.calculate() || c.transferControl() || c.actOnCondition()
	c.FailIf(!isKnown)
}

// move reports whether the instruction is one that only copies, or does nothing.
func (c *interpreter) move() bool {
	switch c.current.Op {
	case x86asm.NOP, x86asm.MFENCE, x86asm.LFENCE, x86asm.SFENCE:
	case x86asm.PAUSE:
		c.Yield(0)
	case x86asm.MOV, x86asm.MOVZX:
		c.write(0, c.read(1))
	case x86asm.MOVSX, x86asm.MOVSXD:
		c.write(0, extended(c.read(1), c.sourceWidth()))
	case x86asm.CDQE:
		c.Data[rax] = extended(c.Data[rax], 4)
	case x86asm.CDQ:
		c.writeRegister(x86asm.EDX, datum{Number: uint64(arch.Signed(c.Data[rax].Number, 4) >> 63)})
	case x86asm.CQO:
		c.writeRegister(x86asm.RDX, datum{Number: uint64(int64(c.Data[rax].Number) >> 63)})
	case x86asm.LEA:
		c.write(0, datum{Number: uint64(c.address()), Sources: c.sourcesOfAddress()})
	case x86asm.PUSH:
		c.push(c.read(0))
	case x86asm.POP:
		c.write(0, c.pop())
	case x86asm.LEAVE:
		c.Data[rsp] = c.Data[rbp]
		c.Data[rbp] = c.pop()
	case x86asm.XCHG:
		first := c.read(0)
		c.write(0, c.read(1))
		c.write(1, first)
	default:
		return false
	}
	return true
}

func extended(narrow datum, width int) datum {
	return datum{Number: uint64(arch.Signed(narrow.Number, width)), Sources: narrow.Sources}
}

func (c *interpreter) sourceWidth() int {
	if _, width, isRegister := generalRegister(c.current.Args[1]); isRegister {
		return width
	}
	return min(max(c.current.MemBytes, 1), arch.WordSize)
}

// sourcesOfAddress is for LEA, with which compilers also add.
func (c *interpreter) sourcesOfAddress() []target.Address {
	operand, _ := c.current.memoryOperand()
	var sources []target.Address
	for _, part := range []x86asm.Reg{operand.Base, operand.Index} {
		if register, _, isGeneral := generalRegister(part); isGeneral {
			sources = emulation.Joined(sources, c.Data[register].Sources)
		}
	}
	return sources
}

// calculate reports whether the instruction is one of arithmetic, or a test.
func (c *interpreter) calculate() bool {
	switch op := c.current.Op; op {
	case x86asm.ADD, x86asm.SUB, x86asm.AND, x86asm.OR, x86asm.XOR:
		c.write(0, c.operate(op, c.read(0), c.read(1)))
	case x86asm.CMP:
		c.operate(x86asm.SUB, c.read(0), c.read(1))
	case x86asm.TEST:
		c.operate(x86asm.AND, c.read(0), c.read(1))
	case x86asm.NEG:
		c.write(0, c.operate(x86asm.SUB, datum{}, c.read(0)))
	case x86asm.INC, x86asm.DEC, x86asm.NOT:
		c.changeOperand()
	case x86asm.ADC, x86asm.SBB:
		c.addWithCarry()
	case x86asm.SHL, x86asm.SHR, x86asm.SAR:
		c.shift()
	case x86asm.BT:
		c.testBit()
	case x86asm.IMUL:
		c.multiply()
	case x86asm.DIV, x86asm.IDIV:
		c.divide()
	case x86asm.CMPXCHG:
		c.compareAndExchange()
	case x86asm.XADD:
		before := c.read(0)
		c.write(0, c.operate(x86asm.ADD, before, c.read(1)))
		c.write(1, before)
	default:
		return false
	}
	return true
}

// operate gives the result of an operation on two numbers, and sets the flags.
func (c *interpreter) operate(op x86asm.Op, left, right datum) datum {
	width := c.current.operandWidth()
	result := datum{
		Number:  combine(op, width, left.Number, right.Number),
		Sources: emulation.Joined(left.Sources, right.Sources),
	}
	if clears := op == x86asm.XOR && c.current.Args[0] == c.current.Args[1]; clears {
		result.Sources = nil
	}
	c.Flags = flagsOf(op, width, left.Number, right.Number, result.Number)
	c.FlagSources = result.Sources
	return result
}

func (c *interpreter) changeOperand() {
	operand := c.read(0)
	carried := c.Flags & emulation.Carry
	switch c.current.Op {
	case x86asm.INC:
		c.operate(x86asm.ADD, operand, datum{Number: 1})
	case x86asm.DEC:
		c.operate(x86asm.SUB, operand, datum{Number: 1})
	default:
	}
	c.Flags = c.Flags&^emulation.Carry | carried
	operand.Number = unary(c.current.Op, operand.Number)
	c.write(0, operand)
}

// addWithCarry is how compilers count the flags that are set. They do not branch on its result's flags.
func (c *interpreter) addWithCarry() {
	right := c.read(1)
	right.Sources = emulation.Joined(right.Sources, c.FlagSources)
	if c.Holds(below) {
		right.Number++
	}
	op := x86asm.ADD
	if c.current.Op == x86asm.SBB {
		op = x86asm.SUB
	}
	c.write(0, c.operate(op, c.read(0), right))
	c.Flags = emulation.UndefinedFlags
}

func (c *interpreter) shift() {
	count := c.read(1)
	if count.Number%uint64(8*max(c.current.operandWidth(), 4)) == 0 {
		c.write(0, c.read(0))
		return
	}
	c.write(0, c.operate(c.current.Op, c.read(0), count))
}

func (c *interpreter) testBit() {
	bits, place := c.read(0), c.read(1)
	size := uint64(8 * c.current.operandWidth())
	c.FailIf(c.current.firstOperandIsMemory() && place.Number >= size)
	c.Flags = emulation.FlagIf(bits.Number>>(place.Number%size)&1 != 0, emulation.Carry)
	c.FlagSources = emulation.Joined(bits.Sources, place.Sources)
}

// multiply knows the forms that write only their first operand.
func (c *interpreter) multiply() {
	first := 0
	if c.current.Args[2] != nil {
		first = 1
	}
	left, right := c.read(first), c.read(first+1)
	c.write(0, datum{Number: left.Number * right.Number, Sources: emulation.Joined(left.Sources, right.Sources)})
	c.Flags = emulation.UndefinedFlags
}

func (c *interpreter) divide() {
	by := c.read(0)
	high, low := c.Data[rdx], c.Data[rax]
	quotient, remainder, ok := divided(c.current, high.Number, low.Number, by.Number)
	sources := emulation.Joined(low.Sources, by.Sources)
	c.Data[rax] = datum{Number: quotient, Sources: sources}
	c.Data[rdx] = datum{Number: remainder, Sources: sources}
	c.Flags = emulation.UndefinedFlags
	c.FailIf(!ok)
}

func (c *interpreter) compareAndExchange() {
	accumulators := map[int]x86asm.Reg{1: x86asm.AL, 2: x86asm.AX, 4: x86asm.EAX, 8: x86asm.RAX}
	accumulator := accumulators[c.current.operandWidth()]
	found := c.read(0)
	c.operate(x86asm.SUB, c.readRegister(accumulator), found)
	if c.Holds(equal) {
		c.write(0, c.read(1))
	} else {
		c.writeRegister(accumulator, found)
	}
}

// transferControl reports whether the instruction is a call, a return, or a jump that is always taken.
func (c *interpreter) transferControl() bool {
	switch c.current.Op {
	case x86asm.JMP:
		c.Next = target.Address(c.read(0).Number)
	case x86asm.CALL:
		callee := target.Address(c.read(0).Number)
		c.push(datum{Number: uint64(c.Next)})
		c.Next = callee
	case x86asm.RET:
		c.Next = target.Address(c.pop().Number)
	case x86asm.SYSCALL:
		c.FailIf(c.Data[rax].Number != sysSchedYield)
		c.Yield(c.current.Written())
	default:
		return false
	}
	return true
}

// actOnCondition reports whether the instruction jumps, sets or moves by the flags.
func (c *interpreter) actOnCondition() bool {
	for _, known := range conditions {
		switch c.current.Op {
		case known.jump:
			c.JumpIf(c.Holds(known.condition), target.Address(c.read(0).Number), c.FlagSources)
		case known.set:
			c.write(0, datum{Number: uint64(emulation.FlagIf(c.Holds(known.condition), 1)), Sources: c.FlagSources})
		case known.move:
			c.moveIf(c.Holds(known.condition))
		default:
			continue
		}
		return true
	}
	return false
}

func (c *interpreter) moveIf(isMoved bool) {
	result := c.read(0)
	if isMoved {
		result = c.read(1)
	}
	result.Sources = emulation.Joined(result.Sources, c.FlagSources)
	c.write(0, result)
}
