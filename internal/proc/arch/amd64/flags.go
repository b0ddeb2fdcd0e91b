package amd64

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/emulation"
)

// flagsOf gives those after an operation on numbers of width bytes.
func flagsOf(op x86asm.Op, width int, left, right, result uint64) emulation.Flags {
	var shiftsOutOne bool
	switch op {
	case x86asm.SUB:
		return emulation.FlagsOfDifference(left, right, width)
	case x86asm.ADD:
		return emulation.FlagsOfSum(left, right, width)
	case x86asm.SHR, x86asm.SAR:
		shiftsOutOne = combine(op, width, left, right-1)&1 != 0
	case x86asm.SHL:
		shiftsOutOne = arch.Signed(combine(op, width, left, right-1), width) < 0
	default:
	}
	return emulation.FlagsOfResult(result, width) | emulation.FlagIf(shiftsOutOne, emulation.Carry)
}

var (
	equal = emulation.If(emulation.Zero)
	below = emulation.If(emulation.Carry)
)

// conditions has the three instructions that act on each.
var conditions = []struct {
	jump, set, move x86asm.Op
	condition       emulation.Condition
}{
	{x86asm.JE, x86asm.SETE, x86asm.CMOVE, equal},
	{x86asm.JNE, x86asm.SETNE, x86asm.CMOVNE, emulation.Unless(emulation.Zero)},
	{x86asm.JL, x86asm.SETL, x86asm.CMOVL, emulation.If(emulation.Less)},
	{x86asm.JGE, x86asm.SETGE, x86asm.CMOVGE, emulation.Unless(emulation.Less)},
	{x86asm.JLE, x86asm.SETLE, x86asm.CMOVLE, emulation.If(emulation.Less | emulation.Zero)},
	{x86asm.JG, x86asm.SETG, x86asm.CMOVG, emulation.Unless(emulation.Less | emulation.Zero)},
	{x86asm.JB, x86asm.SETB, x86asm.CMOVB, below},
	{x86asm.JAE, x86asm.SETAE, x86asm.CMOVAE, emulation.Unless(emulation.Carry)},
	{x86asm.JBE, x86asm.SETBE, x86asm.CMOVBE, emulation.If(emulation.Carry | emulation.Zero)},
	{x86asm.JA, x86asm.SETA, x86asm.CMOVA, emulation.Unless(emulation.Carry | emulation.Zero)},
	{x86asm.JS, x86asm.SETS, x86asm.CMOVS, emulation.If(emulation.Sign)},
	{x86asm.JNS, x86asm.SETNS, x86asm.CMOVNS, emulation.Unless(emulation.Sign)},
}
