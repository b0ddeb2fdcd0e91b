package amd64

// This file has the instructions that an interpreter knows: those with which compilers address, load and test integers.

import (
	"cmp"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

func (c *interpreter) execute() {
	c.pc = c.current.next()
	isKnown := c.move() || c.calculate() || c.transferControl() || c.actOnCondition()
	c.hasFailed = c.hasFailed || !isKnown
}

// move reports whether the instruction is one that only copies, or does nothing.
func (c *interpreter) move() bool {
	switch c.current.Op {
	case x86asm.NOP, x86asm.MFENCE, x86asm.LFENCE, x86asm.SFENCE:
	case x86asm.PAUSE:
		c.yield(0)
	case x86asm.MOV, x86asm.MOVZX:
		c.write(0, c.read(1))
	case x86asm.MOVSX, x86asm.MOVSXD:
		c.write(0, extended(c.read(1), c.sourceWidth()))
	case x86asm.CDQE:
		c.registers[rax] = extended(c.registers[rax], 4)
	case x86asm.CDQ:
		c.writeRegister(x86asm.EDX, datum{number: uint64(signed(c.registers[rax].number, 4) >> 63)})
	case x86asm.CQO:
		c.writeRegister(x86asm.RDX, datum{number: uint64(int64(c.registers[rax].number) >> 63)})
	case x86asm.LEA:
		c.write(0, datum{number: uint64(c.address()), sources: c.sourcesOfAddress()})
	case x86asm.PUSH:
		c.push(c.read(0))
	case x86asm.POP:
		c.write(0, c.pop())
	case x86asm.LEAVE:
		c.registers[rsp] = c.registers[rbp]
		c.registers[rbp] = c.pop()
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
	return datum{number: uint64(signed(narrow.number, width)), sources: narrow.sources}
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
			sources = joined(sources, c.registers[register].sources)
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
	result := datum{number: combine(op, width, left.number, right.number), sources: joined(left.sources, right.sources)}
	if clears := op == x86asm.XOR && c.current.Args[0] == c.current.Args[1]; clears {
		result.sources = nil
	}
	c.flags = flagsOf(op, width, left.number, right.number, result.number)
	c.flagSources = result.sources
	return result
}

func (c *interpreter) changeOperand() {
	operand := c.read(0)
	carried := c.flags & carry
	switch c.current.Op {
	case x86asm.INC:
		c.operate(x86asm.ADD, operand, datum{number: 1})
	case x86asm.DEC:
		c.operate(x86asm.SUB, operand, datum{number: 1})
	default:
	}
	c.flags = c.flags&^carry | carried
	operand.number = unary(c.current.Op, operand.number)
	c.write(0, operand)
}

// addWithCarry is how compilers count the flags that are set. They do not branch on its result's flags.
func (c *interpreter) addWithCarry() {
	right := c.read(1)
	right.sources = joined(right.sources, c.flagSources)
	if c.holds(below) {
		right.number++
	}
	op := x86asm.ADD
	if c.current.Op == x86asm.SBB {
		op = x86asm.SUB
	}
	c.write(0, c.operate(op, c.read(0), right))
	c.flags = undefinedFlags
}

func (c *interpreter) shift() {
	count := c.read(1)
	if count.number%uint64(8*max(c.current.operandWidth(), 4)) == 0 {
		c.write(0, c.read(0))
		return
	}
	c.write(0, c.operate(c.current.Op, c.read(0), count))
}

func (c *interpreter) testBit() {
	bits, place := c.read(0), c.read(1)
	size := uint64(8 * c.current.operandWidth())
	c.hasFailed = c.hasFailed || c.current.firstOperandIsMemory() && place.number >= size
	c.flags = flagIf(bits.number>>(place.number%size)&1 != 0, carry)
	c.flagSources = joined(bits.sources, place.sources)
}

// multiply knows the forms that write only their first operand.
func (c *interpreter) multiply() {
	first := 0
	if c.current.Args[2] != nil {
		first = 1
	}
	left, right := c.read(first), c.read(first+1)
	c.write(0, datum{number: left.number * right.number, sources: joined(left.sources, right.sources)})
	c.flags = undefinedFlags
}

func (c *interpreter) divide() {
	by := c.read(0)
	high, low := c.registers[rdx], c.registers[rax]
	quotient, remainder, ok := divided(c.current.instruction, high.number, low.number, by.number)
	sources := joined(low.sources, by.sources)
	c.registers[rax] = datum{number: quotient, sources: sources}
	c.registers[rdx] = datum{number: remainder, sources: sources}
	c.flags = undefinedFlags
	c.hasFailed = c.hasFailed || !ok
}

func (c *interpreter) compareAndExchange() {
	accumulators := map[int]x86asm.Reg{1: x86asm.AL, 2: x86asm.AX, 4: x86asm.EAX, 8: x86asm.RAX}
	accumulator := accumulators[c.current.operandWidth()]
	found := c.read(0)
	c.operate(x86asm.SUB, c.readRegister(accumulator), found)
	if c.holds(equal) {
		c.write(0, c.read(1))
	} else {
		c.writeRegister(accumulator, found)
	}
}

// transferControl reports whether the instruction is a call, a return, or a jump that is always taken.
func (c *interpreter) transferControl() bool {
	switch c.current.Op {
	case x86asm.JMP:
		c.pc = target.Address(c.read(0).number)
	case x86asm.CALL:
		callee := target.Address(c.read(0).number)
		c.push(datum{number: uint64(c.pc)})
		c.pc = callee
	case x86asm.RET:
		c.pc = target.Address(c.pop().number)
	case x86asm.SYSCALL:
		c.hasFailed = c.registers[rax].number != sysSchedYield
		c.yield(c.current.written())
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
			c.jumpIf(c.holds(known.condition))
		case known.set:
			c.write(0, datum{number: uint64(flagIf(c.holds(known.condition), 1)), sources: c.flagSources})
		case known.move:
			c.moveIf(c.holds(known.condition))
		default:
			continue
		}
		return true
	}
	return false
}

func (c *interpreter) jumpIf(isTaken bool) {
	if isTaken {
		c.pc = target.Address(c.read(0).number)
	}
	if c.round.tested == nil || c.current.role != arch.Own {
		return
	}
	for _, source := range c.flagSources {
		c.round.tested[source] = true
	}
}

func (c *interpreter) moveIf(isMoved bool) {
	result := c.read(0)
	if isMoved {
		result = c.read(1)
	}
	result.sources = joined(result.sources, c.flagSources)
	c.write(0, result)
}

func (c *interpreter) holds(wanted condition) bool {
	if c.flags&initialFlags != 0 {
		c.guessedAt = cmp.Or(c.guessedAt, c.current.address)
		return wanted.holdsFor(c.guess)
	}
	c.hasFailed = c.hasFailed || c.flags&undefinedFlags != 0
	outcome := wanted.holdsFor(c.flags)
	if c.round.tested != nil && c.current.address == c.guessedAt && outcome == wanted.holdsFor(c.guess) {
		c.round.repeatsGuess = true
	}
	return outcome
}
