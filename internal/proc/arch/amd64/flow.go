package amd64

import (
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Instruction implements [arch.FlowAnalyser].
func (a analyser) Instruction(at target.Address) (arch.Instruction, bool) {
	inst, ok := a.Decode(at)
	if !ok {
		return arch.Instruction{}, false
	}
	branch, _ := inst.Branch()
	return arch.Instruction{
		Successors: inst.Successors(),
		Branch:     branch,
		Returns:    inst.Op == x86asm.RET,
		Through:    inst.branchRegister(),
		Writes:     inst.Written(),
		Loads:      inst.loadedWord(),
		Counts:     inst.counts(),
		Calculates: inst.calculates(),
		Labours:    inst.labours(),
	}, true
}

func (i *instruction) branchRegister() arch.RegisterSet {
	if i.Op != x86asm.CALL && i.Op != x86asm.JMP {
		return 0
	}
	return i.operandRegister(0)
}

func (i *instruction) loadedWord() target.Address {
	_, width, toRegister := generalRegister(i.Args[0])
	if i.Op != x86asm.MOV || !toRegister || width != arch.WordSize {
		return 0
	}
	word, _ := i.global()
	return word
}

func (i *instruction) counts() bool {
	switch i.Op {
	case x86asm.INC, x86asm.DEC:
		return true
	case x86asm.ADD, x86asm.SUB:
		_, byConstant := i.immediate()
		return byConstant && i.Args[0] != x86asm.RSP
	default:
		return false
	}
}

// labours passes over the constants above any count, which are masks, and the handles of MPICH.
func (i *instruction) labours() bool {
	const fewest, most = 999, 1 << 29
	bound, _ := i.immediate()
	isLargeCount := bound >= fewest && bound < most
	return i.Op == x86asm.DIV || i.Op == x86asm.IDIV || (i.Op == x86asm.CMP && isLargeCount)
}

// arithmetic starts the names of the instructions that calculate, without the V of their AVX forms. Those on integers
// are left out, because they also index arrays.
var arithmetic = []string{
	"ADDS", "ADDP", "SUBS", "SUBP", "MULS", "MULP", "DIVS", "DIVP", "SQRT", "PMUL",
	"FADD", "FSUB", "FMUL", "FDIV", "FSQRT", "FMADD", "FMSUB", "FNMADD", "FNMSUB",
}

func (i *instruction) calculates() bool {
	name := strings.TrimPrefix(i.Op.String(), "V")
	return slices.ContainsFunc(arithmetic, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
