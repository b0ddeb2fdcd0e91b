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
	inst, ok := a.decode(at)
	if !ok {
		return arch.Instruction{}, false
	}
	branch, _ := inst.branch()
	return arch.Instruction{
		Successors: inst.successors(),
		Branch:     branch,
		Returns:    inst.Op == x86asm.RET,
		Counts:     inst.counts(),
		Calculates: inst.calculates(),
	}, true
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

// arithmetic starts the names of the instructions that calculate, without the V of their AVX forms. An integer's
// multiplication is left out, because it also indexes arrays.
var arithmetic = []string{
	"ADDS", "ADDP", "SUBS", "SUBP", "MUL", "DIV", "IDIV", "SQRT", "PMUL",
	"FADD", "FSUB", "FMUL", "FDIV", "FSQRT", "FMADD", "FMSUB", "FNMADD", "FNMSUB",
}

func (i *instruction) calculates() bool {
	name := strings.TrimPrefix(i.Op.String(), "V")
	return slices.ContainsFunc(arithmetic, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
