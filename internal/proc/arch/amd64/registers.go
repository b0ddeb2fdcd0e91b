package amd64

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
)

// Register is a general register, by its DWARF number.
type Register = arch.Register

// The registers that have a role in the System V calling convention.
const (
	RAX Register = iota
	RDX
	RCX
	RBX
	RSI
	RDI
	RBP
	RSP
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	RegisterCount
)

// Registers holds the general registers whose values are known.
type Registers = arch.Registers

type machine struct{ arch.Registers }

// general maps an operand to the register that holds it, and gives its width in bytes.
func general(arg x86asm.Arg) (register Register, width int, ok bool) {
	hardwareOrder := [...]Register{RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15}
	switch reg, _ := arg.(x86asm.Reg); {
	case reg >= x86asm.RAX && reg <= x86asm.R15:
		return hardwareOrder[reg-x86asm.RAX], 8, true
	case reg >= x86asm.EAX && reg <= x86asm.R15L:
		return hardwareOrder[reg-x86asm.EAX], 4, true
	case reg >= x86asm.AX && reg <= x86asm.R15W:
		return hardwareOrder[reg-x86asm.AX], 2, true
	case reg >= x86asm.AL && reg <= x86asm.BL:
		return hardwareOrder[reg-x86asm.AL], 1, true
	case reg >= x86asm.AH && reg <= x86asm.R15B:
		return hardwareOrder[reg-x86asm.AH], 1, true
	}
	return 0, 0, false
}

// written returns a mask of the registers that an instruction may change.
func (i Instruction) written() arch.RegisterSet {
	var mask arch.RegisterSet
	operand := func(index int) {
		if register, _, ok := general(i.Args[index]); ok {
			mask |= 1 << register
		}
	}
	switch i.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.NOP, x86asm.JMP:
	case x86asm.PUSH:
		mask = 1 << RSP
	case x86asm.POP:
		mask = 1 << RSP
		operand(0)
	case x86asm.LEAVE:
		mask = 1<<RSP | 1<<RBP
	case x86asm.CALL:
		mask = 1<<RAX | 1<<RCX | 1<<RDX | 1<<RSI | 1<<RDI | 1<<R8 | 1<<R9 | 1<<R10 | 1<<R11
	case x86asm.SYSCALL:
		mask = 1<<RAX | 1<<RCX | 1<<R11
	case x86asm.CPUID:
		mask = 1<<RAX | 1<<RBX | 1<<RCX | 1<<RDX
	case x86asm.XCHG, x86asm.XADD:
		operand(0)
		operand(1)
	case x86asm.CMPXCHG:
		mask = 1 << RAX
		operand(0)
	case x86asm.CDQE, x86asm.CWDE, x86asm.CBW, x86asm.LAHF:
		mask = 1 << RAX
	case x86asm.CDQ, x86asm.CQO, x86asm.CWD:
		mask = 1 << RDX
	case x86asm.MUL, x86asm.DIV, x86asm.IDIV, x86asm.RDTSC, x86asm.RDTSCP, x86asm.CMPXCHG8B, x86asm.CMPXCHG16B, x86asm.XGETBV:
		mask = 1<<RAX | 1<<RDX | 1<<RCX
	case x86asm.IMUL:
		if operand(0); i.Args[1] == nil {
			mask = 1<<RAX | 1<<RDX
		}
	case x86asm.STOSB, x86asm.STOSW, x86asm.STOSD, x86asm.STOSQ, x86asm.MOVSB, x86asm.MOVSW, x86asm.MOVSD, x86asm.MOVSQ,
		x86asm.SCASB, x86asm.CMPSB, x86asm.LODSB:
		mask = 1<<RAX | 1<<RCX | 1<<RSI | 1<<RDI
	default:
		operand(0)
	}
	return mask
}
