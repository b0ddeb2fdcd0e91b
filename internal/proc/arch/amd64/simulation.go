package amd64

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// simulation works out what instructions would put in the registers of a stopped
// thread. It reads the target's memory, and ignores what they would write there.
type simulation struct {
	memory    target.Memory
	registers arch.Registers
}

// step applies an instruction, and forgets each result that it cannot compute.
func (s *simulation) step(inst *instruction) {
	result, known := s.result(inst)
	s.registers.Forget(inst.Written())
	register, width, toRegister := generalRegister(inst.Args[0])
	// A write of 4 bytes clears the rest of the register, but a narrower one leaves it.
	if toRegister && known && width >= 4 {
		s.registers.Set(register, arch.Truncate(result, width))
	}
}

// result gives what an instruction writes to its first operand.
func (s *simulation) result(inst *instruction) (uint64, bool) {
	switch inst.Op {
	case x86asm.LEA:
		address, known := s.address(inst)
		return uint64(address), known
	case x86asm.MOV:
		return s.operand(inst, 1)
	case x86asm.ADD, x86asm.SUB:
		if inst.firstOperandIsMemory() {
			return 0, false
		}
		left, leftKnown := s.operand(inst, 0)
		right, rightKnown := s.operand(inst, 1)
		if inst.Op == x86asm.SUB {
			return left - right, leftKnown && rightKnown
		}
		return left + right, leftKnown && rightKnown
	default:
		return 0, false
	}
}

// operand gives the value of an instruction's operand n.
func (s *simulation) operand(inst *instruction, n int) (uint64, bool) {
	switch arg := inst.Args[n].(type) {
	case x86asm.Reg:
		return s.register(arg)
	case x86asm.Imm:
		return uint64(arg), true
	default:
		address, known := s.address(inst)
		if !known {
			return 0, false
		}
		return arch.Load(s.memory, address, inst.MemBytes)
	}
}

// address computes an instruction's memory operand. The bases of segments are not known.
func (s *simulation) address(inst *instruction) (target.Address, bool) {
	operand, ok := inst.memoryOperand()
	if !ok || operand.Segment == x86asm.FS || operand.Segment == x86asm.GS {
		return 0, false
	}
	if global, ok := inst.global(); ok {
		return global, true
	}
	base, baseKnown := s.register(operand.Base)
	index, indexKnown := s.register(operand.Index)
	return target.Address(base + index*uint64(operand.Scale)).Add(operand.Disp), baseKnown && indexKnown
}

// register gives a register's value. The base or index that an operand does not have counts as 0.
func (s *simulation) register(reg x86asm.Reg) (uint64, bool) {
	if reg == 0 {
		return 0, true
	}
	register, width, ok := generalRegister(reg)
	if !ok || width < 4 {
		return 0, false
	}
	number, known := s.registers.Get(register)
	return arch.Truncate(number, width), known
}
