package amd64

// This file has the operands of an interpreter, and execute.go its instructions.

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/emulation"
	"github.com/rankscope/rankscope/pkg/target"
)

// interpreter runs one instruction.
type interpreter struct {
	*emulation.Interpreter
	current *instruction
}

type datum = emulation.Datum

// Rehearse implements [arch.WaitAnalyser].
func (a analyser) Rehearse(rehearsal arch.Rehearsal) (arch.Circuit, bool) {
	return emulation.Rehearse(a.memory, a, rehearsal)
}

// Return implements [emulation.InstructionSet].
func (analyser) Return(cpu *emulation.Interpreter) {
	c := &interpreter{Interpreter: cpu}
	c.Next = target.Address(c.pop().Number)
}

// read gives operand n.
func (c *interpreter) read(n int) datum {
	switch operand := c.current.Args[n].(type) {
	case x86asm.Imm:
		return datum{Number: uint64(operand)}
	case x86asm.Rel:
		return datum{Number: uint64(c.current.Next().Add(int64(operand)))}
	case x86asm.Mem:
		return c.readMemory(operand)
	default:
		return c.readRegister(operand)
	}
}

func (c *interpreter) readRegister(operand x86asm.Arg) datum {
	register, width, isGeneral := generalRegister(operand)
	if !isGeneral {
		c.FailIf(true)
		return datum{}
	}
	held := c.Data[register]
	held.Number = arch.Truncate(held.Number>>shiftOf(operand), width)
	return held
}

// shiftOf gives the place of a register's lowest bit in the one that holds it.
func shiftOf(operand x86asm.Arg) int {
	if reg, _ := operand.(x86asm.Reg); reg >= x86asm.AH && reg <= x86asm.BH {
		return 8
	}
	return 0
}

func (c *interpreter) readMemory(operand x86asm.Mem) datum {
	// The thread's own segment has the stack's guard.
	if operand.Segment == x86asm.FS {
		return c.Load(c.address(), c.current.MemBytes)
	}
	isExchange := c.current.Op == x86asm.CMPXCHG || c.current.Op == x86asm.XCHG
	return c.Read(c.address(), c.current.MemBytes, isExchange)
}

// write sets operand n.
func (c *interpreter) write(n int, result datum) {
	if _, isMemory := c.current.Args[n].(x86asm.Mem); isMemory {
		c.Store(c.address(), c.current.MemBytes, result)
	} else {
		c.writeRegister(c.current.Args[n], result)
	}
}

func (c *interpreter) writeRegister(operand x86asm.Arg, result datum) {
	register, width, isGeneral := generalRegister(operand)
	switch {
	case !isGeneral:
		c.FailIf(true)
		return
	case width >= 4:
		result.Number = arch.Truncate(result.Number, width)
	default:
		result.Number = arch.WithBytes(c.Data[register].Number, shiftOf(operand), width, result.Number)
	}
	c.Data[register] = result
}

// address computes the memory operand.
func (c *interpreter) address() target.Address {
	if global, isGlobal := c.current.global(); isGlobal {
		return global
	}
	operand, _ := c.current.memoryOperand()
	at := uint64(operand.Disp)
	if operand.Base != 0 {
		at += c.readRegister(operand.Base).Number
	}
	if operand.Index != 0 {
		at += c.readRegister(operand.Index).Number * uint64(operand.Scale)
	}
	if operand.Segment == x86asm.FS {
		at += uint64(c.ThreadPointer)
		c.FailIf(c.ThreadPointer == 0)
	}
	c.FailIf(operand.Segment == x86asm.GS)
	return target.Address(at)
}

func (c *interpreter) push(pushed datum) {
	c.Data[rsp].Number -= arch.WordSize
	c.Store(target.Address(c.Data[rsp].Number), arch.WordSize, pushed)
}

func (c *interpreter) pop() datum {
	popped := c.Load(target.Address(c.Data[rsp].Number), arch.WordSize)
	c.Data[rsp].Number += arch.WordSize
	return popped
}
