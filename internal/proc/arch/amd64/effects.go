package amd64

import (
	"maps"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// apply changes a state as an instruction does.
func (d *dataflow) apply(state *abstractState, inst *instruction) {
	result := state.result(inst)
	sp := state.registers[rsp]
	bp := state.registers[rbp]
	d.applyToStack(state, inst, result)
	state.forgetRegisters(inst.written())
	switch inst.Op {
	case x86asm.PUSH:
		state.registers[rsp] = sp.plus(-arch.WordSize)
	case x86asm.POP:
		state.registers[rsp] = sp.plus(arch.WordSize)
	case x86asm.LEAVE:
		state.registers[rsp] = bp.plus(arch.WordSize)
	default:
		register, width, toRegister := generalRegister(inst.Args[0])
		if toRegister && result.origin != unknown {
			state.registers[register] = result.sized(width)
			d.recordEscape(inst, register, result)
		}
	}
}

func (d *dataflow) applyToStack(state *abstractState, inst *instruction, result value) {
	switch inst.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.NOP, x86asm.JMP: // These only read.
	case x86asm.PUSH:
		top := state.registers[rsp].plus(-arch.WordSize)
		state.store(top, arch.WordSize, state.read(inst, inst.Args[0]))
	case x86asm.CALL:
		d.forgetEscaped(state)
	default:
		// This also names the base register's value, which is wanted even if the instruction only reads.
		at := state.operandAddress(inst)
		switch {
		case !inst.firstOperandIsMemory():
		case at.origin == stackAddress:
			state.store(at, inst.MemBytes, result)
		case at.origin != constant: // A pointer may lead to the stack, but a fixed address does not.
			d.forgetEscaped(state)
		}
	}
}

// recordEscape notices that a register gets the address of a local variable.
func (d *dataflow) recordEscape(inst *instruction, register arch.Register, result value) {
	setsFramePointer := register == rbp && inst.Args[1] == x86asm.RSP && result.offset == -arch.WordSize
	if result.origin != stackAddress || register == rsp || setsFramePointer {
		return
	}
	if !slices.Contains(d.escaped, result.offset) {
		d.escaped = append(d.escaped, result.offset)
	}
}

// forgetEscaped drops the slots that other code can write. An object's size is
// not known, so any slot above its start may be part of it; but a saved argument is not.
func (d *dataflow) forgetEscaped(state *abstractState) {
	if len(d.escaped) == 0 {
		return
	}
	lowest := slices.Min(d.escaped)
	maps.DeleteFunc(state.slots, func(offset int64, v value) bool {
		if v.origin == received {
			return slices.Contains(d.escaped, offset)
		}
		return offset >= lowest
	})
}

// result gives what an instruction writes to its first operand.
func (s *abstractState) result(inst *instruction) value {
	switch inst.Op {
	case x86asm.MOV:
		return s.read(inst, inst.Args[1])
	case x86asm.MOVSXD:
		// Sign extension keeps the low half. For a constant, sized would claim the upper half too.
		if source := s.read(inst, inst.Args[1]); source.origin != constant {
			return source.sized(4)
		}
	case x86asm.LEA:
		return s.operandAddress(inst)
	case x86asm.XOR:
		if inst.Args[0] == inst.Args[1] {
			return constantValue(0)
		}
	case x86asm.ADD, x86asm.SUB:
		return s.adjusted(inst)
	default:
	}
	return value{}
}

// adjusted gives the result of adding a constant to a whole register, or of subtracting one.
func (s *abstractState) adjusted(inst *instruction) value {
	amount, byConstant := inst.immediate()
	register, width, toRegister := generalRegister(inst.Args[0])
	if !byConstant || !toRegister || width != arch.WordSize {
		return value{}
	}
	if inst.Op == x86asm.SUB {
		amount = -amount
	}
	return s.registers[register].plus(amount)
}

// read gives an operand's value. One that is not known gets a name, so that its copies are known to be equal.
func (s *abstractState) read(inst *instruction, operand x86asm.Arg) value {
	if number, ok := operand.(x86asm.Imm); ok {
		return constantValue(int64(number))
	}
	register, _, isRegister := generalRegister(operand)
	if !isRegister {
		return s.readMemory(inst)
	}
	if s.registers[register].origin == unknown {
		s.registers[register] = producedBy(inst, uint8(register))
	}
	return s.registers[register]
}

func (s *abstractState) readMemory(inst *instruction) value {
	loaded := producedBy(inst, inMemory)
	at := s.operandAddress(inst)
	switch at.origin {
	case stackAddress:
		if held, known := s.slots[at.offset]; known {
			return held
		}
		loaded.narrow = inst.MemBytes < arch.WordSize
		s.slots[at.offset] = loaded
	case constant:
		loaded.global = target.Address(at.offset)
	case unknown, received, produced:
	}
	return loaded
}

// operandAddress follows only a fixed address, or a whole register plus a displacement.
func (s *abstractState) operandAddress(inst *instruction) value {
	if global, ok := inst.global(); ok {
		return constantValue(int64(global))
	}
	operand, ok := inst.memoryOperand()
	if !ok || operand.Index != 0 || operand.Segment == x86asm.FS {
		return value{}
	}
	base, width, hasBase := generalRegister(operand.Base)
	if !hasBase || width != arch.WordSize || s.registers[base].narrow {
		return value{}
	}
	return s.read(inst, operand.Base).plus(operand.Disp)
}

// store writes size bytes to an address, if that is on the stack.
func (s *abstractState) store(at value, size int, v value) {
	if at.origin != stackAddress {
		return
	}
	end := at.offset + int64(size)
	maps.DeleteFunc(s.slots, func(offset int64, old value) bool {
		return offset < end && at.offset < offset+old.size()
	})
	v = v.sized(size)
	// The upper half of a wider load from a short constant's slot would be a guess.
	isShortConstant := v.origin == constant && size != arch.WordSize
	if v.origin != unknown && !isShortConstant {
		s.slots[at.offset] = v
	}
}
