package amd64

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
)

// The general registers, by their DWARF numbers.
const (
	rax arch.Register = iota
	rdx
	rcx
	rbx
	rsi
	rdi
	rbp
	rsp
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15
	registerCount
)

// encodingOrder is the order in which instructions, and so x86asm, number the registers.
var encodingOrder = [registerCount]arch.Register{
	rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15,
}

// generalRegister maps an operand to the register that holds it, and gives its width in bytes.
func generalRegister(operand x86asm.Arg) (register arch.Register, width int, ok bool) {
	reg, _ := operand.(x86asm.Reg)
	switch {
	case reg >= x86asm.RAX && reg <= x86asm.R15:
		return encodingOrder[reg-x86asm.RAX], 8, true
	case reg >= x86asm.EAX && reg <= x86asm.R15L:
		return encodingOrder[reg-x86asm.EAX], 4, true
	case reg >= x86asm.AX && reg <= x86asm.R15W:
		return encodingOrder[reg-x86asm.AX], 2, true
	case reg >= x86asm.AL && reg <= x86asm.BL:
		return encodingOrder[reg-x86asm.AL], 1, true
	case reg >= x86asm.AH && reg <= x86asm.R15B:
		// AH to BH are parts of the first four registers again, and the low bytes of the others follow.
		return encodingOrder[reg-x86asm.AH], 1, true
	default:
		return 0, 0, false
	}
}

// Written implements [controlflow.Instruction].
func (i *instruction) Written() arch.RegisterSet {
	switch i.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.NOP, x86asm.JMP:
		return 0
	case x86asm.PUSH, x86asm.PUSHF, x86asm.PUSHFQ, x86asm.POPF, x86asm.POPFQ:
		return arch.SetOf(rsp)
	case x86asm.POP:
		return arch.SetOf(rsp) | i.operandRegister(0)
	case x86asm.LEAVE, x86asm.ENTER:
		return arch.SetOf(rsp, rbp)
	case x86asm.CALL:
		return arch.SetOf(rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11)
	case x86asm.SYSCALL:
		return arch.SetOf(rax, rcx, r11)
	case x86asm.CPUID:
		return arch.SetOf(rax, rbx, rcx, rdx)
	case x86asm.XCHG, x86asm.XADD:
		return i.operandRegister(0) | i.operandRegister(1)
	case x86asm.CMPXCHG:
		return arch.SetOf(rax) | i.operandRegister(0)
	case x86asm.CDQE, x86asm.CWDE, x86asm.CBW, x86asm.LAHF, x86asm.XLATB, x86asm.XBEGIN:
		return arch.SetOf(rax)
	case x86asm.CDQ, x86asm.CQO, x86asm.CWD:
		return arch.SetOf(rdx)
	case x86asm.MUL, x86asm.DIV, x86asm.IDIV, x86asm.RDTSC, x86asm.RDPMC,
		x86asm.CMPXCHG8B, x86asm.CMPXCHG16B:
		return arch.SetOf(rax, rdx, rcx)
	case x86asm.IMUL:
		if i.Args[1] == nil {
			return arch.SetOf(rax, rdx)
		}
		return i.operandRegister(0)
	case x86asm.STOSB, x86asm.STOSW, x86asm.STOSD, x86asm.STOSQ,
		x86asm.MOVSB, x86asm.MOVSW, x86asm.MOVSD, x86asm.MOVSQ,
		x86asm.SCASB, x86asm.SCASW, x86asm.SCASD, x86asm.SCASQ,
		x86asm.CMPSB, x86asm.CMPSW, x86asm.CMPSD, x86asm.CMPSQ,
		x86asm.LODSB, x86asm.LODSW, x86asm.LODSD, x86asm.LODSQ:
		return arch.SetOf(rax, rcx, rsi, rdi)
	case x86asm.PCMPISTRI, x86asm.PCMPESTRI, x86asm.LOOP, x86asm.LOOPE, x86asm.LOOPNE:
		return arch.SetOf(rcx)
	default:
		return i.operandRegister(0) | i.clobbers
	}
}

// operandRegister is empty if operand n is no general register.
func (i *instruction) operandRegister(n int) arch.RegisterSet {
	register, _, ok := generalRegister(i.Args[n])
	if !ok {
		return 0
	}
	return arch.SetOf(register)
}
