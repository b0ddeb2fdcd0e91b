package amd64

import (
	"iter"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// instruction is a decoded instruction and its place. Its first operand is the
// destination, and an operand that it does not have is nil.
type instruction struct {
	x86asm.Inst
	address target.Address
	// clobbers has the general registers that an instruction of an extension may change.
	clobbers arch.RegisterSet
}

const maxInstructionLength = 15

// Decode implements [symbolic.Semantics].
func (a analyser) Decode(address target.Address) (*instruction, bool) {
	code, ok := a.readCode(address)
	if !ok {
		return nil, false
	}
	if parts, ok := parseEncoding(code); ok && parts.isOurs() {
		inst := parts.instruction(code)
		inst.address = address
		return &inst, true
	}
	decoded, err := x86asm.Decode(code, 64)
	// What it still takes for a vector instruction is one of APX, or is cut short.
	isVector := decoded.Prefix[0].IsVEX() || decoded.Prefix[0].IsEVEX()
	if err != nil || decoded.Op == 0 || isVector {
		return nil, false
	}
	inst := &instruction{Inst: decoded, address: address}
	if inst.firstOperandIsMemory() && inst.MemBytes == 0 {
		inst.MemBytes = unsizedBytes(inst.Op)
	}
	return inst, true
}

// unsizedBytes is for the operands in memory to which x86asm gives no size.
func unsizedBytes(op x86asm.Op) int {
	const longDouble = 10
	switch op {
	case x86asm.FLD, x86asm.FSTP, x86asm.FBLD, x86asm.FBSTP:
		return longDouble
	default:
		return processorState
	}
}

// readCode reads as many bytes as an instruction can have.
func (a analyser) readCode(address target.Address) ([]byte, bool) {
	code := make([]byte, maxInstructionLength)
	if a.memory.ReadMemory(code, address) == nil {
		return code, true
	}
	// The last instruction of a mapping has nothing after it.
	const pageSize = 4096
	toPageEnd := int(pageSize - address%pageSize)
	code = code[:min(len(code), toPageEnd)]
	return code, a.memory.ReadMemory(code, address) == nil
}

func (a analyser) sweep(code arch.Code) iter.Seq[*instruction] {
	return controlflow.Sweep(a.Decode, code)
}

// Address implements [controlflow.Instruction].
func (i *instruction) Address() target.Address { return i.address }

// Next implements [controlflow.Instruction].
func (i *instruction) Next() target.Address { return i.address.Add(int64(i.Len)) }

// memoryOperand gives false for a NOP, whose operand is only padding.
func (i *instruction) memoryOperand() (x86asm.Mem, bool) {
	for _, arg := range i.Args {
		if operand, ok := arg.(x86asm.Mem); ok {
			// x86asm leaves 32-bit displacements unsigned.
			operand.Disp = int64(int32(operand.Disp))
			return operand, i.Op != x86asm.NOP
		}
	}
	return x86asm.Mem{}, false
}

func (i *instruction) firstOperandIsMemory() bool {
	_, isMemory := i.Args[0].(x86asm.Mem)
	return isMemory
}

// mayWriteMemory is true of any instruction but CMP that has memory as its first operand.
func (i *instruction) mayWriteMemory() bool { return i.firstOperandIsMemory() && i.Op != x86asm.CMP }

// global returns the address that a RIP-relative operand names.
func (i *instruction) global() (target.Address, bool) {
	operand, ok := i.memoryOperand()
	if !ok || operand.Base != x86asm.RIP {
		return 0, false
	}
	return i.Next().Add(operand.Disp), true
}

// destination returns where a direct call or jump goes.
func (i *instruction) destination() (target.Address, bool) {
	relative, ok := i.Args[0].(x86asm.Rel)
	if !ok {
		return 0, false
	}
	return i.Next().Add(int64(relative)), true
}

// immediate returns the instruction's constant operand.
func (i *instruction) immediate() (int64, bool) {
	for _, arg := range i.Args {
		if constant, ok := arg.(x86asm.Imm); ok {
			return int64(constant), true
		}
	}
	return 0, false
}

// Successors implements [controlflow.Instruction].
func (i *instruction) Successors() []target.Address {
	destination, direct := i.destination()
	switch i.Op {
	case x86asm.RET, x86asm.UD2, x86asm.HLT, x86asm.INT:
		return nil
	case x86asm.CALL:
		return []target.Address{i.Next()}
	case x86asm.JMP:
		if direct {
			return []target.Address{destination}
		}
		return nil
	default:
		if direct {
			return []target.Address{destination, i.Next()}
		}
		return []target.Address{i.Next()}
	}
}
