package amd64

import "golang.org/x/arch/x86/x86asm"

// flags are the processor's, as far as compilers test them after integer arithmetic.
type flags uint8

const (
	zero flags = 1 << iota
	carry
	sign
	// less is the sign of the true result, which differs from sign after an overflow.
	less
	// initialFlags are those of the stopped thread, and undefinedFlags those after a multiplication or the like.
	initialFlags
	undefinedFlags
)

func flagIf(isSet bool, flag flags) flags {
	if isSet {
		return flag
	}
	return 0
}

// flagsOf gives those after an operation on numbers of width bytes.
func flagsOf(op x86asm.Op, width int, left, right, result uint64) flags {
	left = truncate(left, width)
	right = truncate(right, width)
	result = truncate(result, width)
	isNegative := signed(result, width) < 0
	all := flagIf(result == 0, zero) | flagIf(isNegative, sign)
	switch op {
	case x86asm.SUB:
		return all | flagIf(left < right, carry) | flagIf(signed(left, width) < signed(right, width), less)
	case x86asm.ADD:
		overflows := signed((left^result)&(right^result), width) < 0
		return all | flagIf(result < left, carry) | flagIf(isNegative != overflows, less)
	case x86asm.SHR, x86asm.SAR:
		return all | flagIf(combine(op, width, left, right-1)&1 != 0, carry) | flagIf(isNegative, less)
	case x86asm.SHL:
		return all | flagIf(signed(combine(op, width, left, right-1), width) < 0, carry) | flagIf(isNegative, less)
	default:
		return all | flagIf(isNegative, less)
	}
}

// condition holds if any of some flags is set, or else if none is.
type condition struct {
	anyOf     flags
	isNegated bool
}

func (c condition) holdsFor(set flags) bool { return (set&c.anyOf != 0) != c.isNegated }

var (
	equal = condition{anyOf: zero}
	below = condition{anyOf: carry}
)

// conditions has the three instructions that act on each.
var conditions = []struct {
	jump, set, move x86asm.Op
	condition       condition
}{
	{x86asm.JE, x86asm.SETE, x86asm.CMOVE, equal},
	{x86asm.JNE, x86asm.SETNE, x86asm.CMOVNE, condition{zero, true}},
	{x86asm.JL, x86asm.SETL, x86asm.CMOVL, condition{less, false}},
	{x86asm.JGE, x86asm.SETGE, x86asm.CMOVGE, condition{less, true}},
	{x86asm.JLE, x86asm.SETLE, x86asm.CMOVLE, condition{less | zero, false}},
	{x86asm.JG, x86asm.SETG, x86asm.CMOVG, condition{less | zero, true}},
	{x86asm.JB, x86asm.SETB, x86asm.CMOVB, below},
	{x86asm.JAE, x86asm.SETAE, x86asm.CMOVAE, condition{carry, true}},
	{x86asm.JBE, x86asm.SETBE, x86asm.CMOVBE, condition{carry | zero, false}},
	{x86asm.JA, x86asm.SETA, x86asm.CMOVA, condition{carry | zero, true}},
	{x86asm.JS, x86asm.SETS, x86asm.CMOVS, condition{sign, false}},
	{x86asm.JNS, x86asm.SETNS, x86asm.CMOVNS, condition{sign, true}},
}
