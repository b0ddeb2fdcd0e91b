package amd64

// This file has the integer arithmetic of a machine: what programs use to work out a neighbour's rank.

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
)

// operandWidth is that of an instruction's first operand, in bytes.
func (i *instruction) operandWidth() int {
	if _, width, isRegister := generalRegister(i.Args[0]); isRegister {
		return width
	}
	return min(max(i.MemBytes, 1), arch.WordSize)
}

// unary gives the result of an instruction with one operand.
func unary(op x86asm.Op, number uint64) uint64 {
	switch op {
	case x86asm.INC:
		return number + 1
	case x86asm.DEC:
		return number - 1
	case x86asm.NEG:
		return -number
	default:
		return ^number
	}
}

// combine gives the result of an instruction with two operands.
func combine(op x86asm.Op, width int, left, right uint64) uint64 {
	shift := right % uint64(8*max(width, 4))
	switch op {
	case x86asm.ADD:
		return left + right
	case x86asm.SUB:
		return left - right
	case x86asm.AND:
		return left & right
	case x86asm.OR:
		return left | right
	case x86asm.XOR:
		return left ^ right
	case x86asm.SHL:
		return left << shift
	case x86asm.SHR:
		return arch.Truncate(left, width) >> shift
	default:
		return uint64(arch.Signed(left, width) >> shift)
	}
}

// product is for the forms of IMUL that write only their first operand.
func (m *machine) product(inst *instruction) (uint64, bool) {
	if inst.Args[1] == nil {
		return 0, false
	}
	first := 0
	if inst.Args[2] != nil {
		first = 1
	}
	left, leftKnown := m.operand(inst, first)
	right, rightKnown := m.operand(inst, first+1)
	return left * right, leftKnown && rightKnown
}

// extendSign fills rdx with the sign of rax, as compilers do before a signed division.
func (m *machine) extendSign(width int) {
	number, known := m.Registers.Get(rax)
	m.Set(rdx, arch.Truncate(uint64(arch.Signed(number, width)>>63), width), known)
}

func (m *machine) divide(inst *instruction) {
	low, lowKnown := m.Registers.Get(rax)
	high, highKnown := m.Registers.Get(rdx)
	by, byKnown := m.operand(inst, 0)
	quotient, remainder, ok := divided(inst, high, low, by)
	known := ok && lowKnown && highKnown && byKnown
	m.Set(rax, quotient, known)
	m.Set(rdx, remainder, known)
}

// divided follows only a division whose dividend fits into its low half.
func divided(inst *instruction, high, low, by uint64) (quotient, remainder uint64, ok bool) {
	width := inst.operandWidth()
	dividend := arch.Signed(low, width)
	divisor := arch.Signed(by, width)
	fits := arch.Signed(high, width) == dividend>>63
	signsAgree := inst.Op == x86asm.IDIV || dividend >= 0 && divisor > 0
	if !fits || !signsAgree || width < 4 || divisor == 0 {
		return 0, 0, false
	}
	return arch.Truncate(uint64(dividend/divisor), width), arch.Truncate(uint64(dividend%divisor), width), true
}
