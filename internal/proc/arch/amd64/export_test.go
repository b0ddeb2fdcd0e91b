package amd64

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/dev/fakeproc"
	"github.com/rankscope/rankscope/internal/proc/arch"
)

// Belief is what the analyses take from the decoder. The tests that need real jobs' helpers are outside the package.
type Belief struct {
	Length int
	Writes arch.RegisterSet
	// Stores is the number of bytes of its memory operand that the instruction may write.
	Stores int
	// Base, Index and Displacement are the address of that operand, if HasAddress.
	HasAddress   bool
	Base, Index  arch.RegisterSet
	FromPC       bool
	Displacement int64
}

// Believe decodes the first instruction of some code.
func Believe(code []byte) (Belief, bool) {
	inst, ok := analyser{memory: fakeproc.Memory{codeAt: code}}.Decode(codeAt)
	if !ok {
		return Belief{}, false
	}
	belief := Belief{Length: inst.Len, Writes: inst.Written()}
	if inst.firstOperandIsMemory() {
		belief.Stores = inst.MemBytes
	}
	operand, hasMemory := inst.memoryOperand()
	belief.HasAddress = hasMemory && operand.Index != notFollowed
	belief.Base = RegisterNamed(operand.Base.String())
	belief.Index = RegisterNamed(operand.Index.String())
	belief.FromPC = operand.Base == x86asm.RIP
	belief.Displacement = operand.Disp
	return belief, true
}

var registersByName = func() map[string]arch.RegisterSet {
	sets := map[string]arch.RegisterSet{}
	for register, names := range [registerCount]string{
		"rax eax ax al ah", "rdx edx dx dl dh", "rcx ecx cx cl ch", "rbx ebx bx bl bh",
		"rsi esi si sil", "rdi edi di dil", "rbp ebp bp bpl", "rsp esp sp spl",
		"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
	} {
		for _, name := range strings.Fields(names) {
			sets[name] = arch.SetOf(arch.Register(register))
		}
		for _, width := range []string{"d", "l", "w", "b"} {
			sets[names+width] = arch.SetOf(arch.Register(register))
		}
	}
	return sets
}()

// RegisterNamed is empty for a name that is no general register's.
func RegisterNamed(name string) arch.RegisterSet { return registersByName[strings.ToLower(name)] }
