package amd64

import (
	"bytes"
	"iter"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// instruction is a decoded instruction and its place. Its first operand is the
// destination, and an operand that it does not have is nil.
type instruction struct {
	x86asm.Inst
	address target.Address
}

const maxInstructionLength = 15

// endbr64 starts functions that may be called through a pointer. x86asm does not know it.
var endbr64 = []byte{0xf3, 0x0f, 0x1e, 0xfa}

// vzeroupper comes before calls in code that uses AVX. x86asm takes it for a byte longer than it is.
var vzeroupper = []byte{0xc5, 0xf8, 0x77}

func (a analyser) decode(address target.Address) (*instruction, bool) {
	code, ok := a.readCode(address)
	if !ok {
		return nil, false
	}
	for _, harmless := range [...][]byte{endbr64, vzeroupper} {
		if bytes.HasPrefix(code, harmless) {
			return &instruction{Inst: x86asm.Inst{Op: x86asm.NOP, Len: len(harmless)}, address: address}, true
		}
	}
	decoded, err := x86asm.Decode(code, 64)
	if err != nil || decoded.Op == 0 {
		return nil, false
	}
	return &instruction{Inst: decoded, address: address}, true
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

// sweep ranges over the instructions of some code in address order, up to the first that it cannot decode.
func (a analyser) sweep(code arch.Code) iter.Seq[*instruction] {
	return func(yield func(*instruction) bool) {
		for address := code.Start; address < code.End(); {
			inst, ok := a.decode(address)
			if !ok || !yield(inst) {
				return
			}
			address = inst.next()
		}
	}
}

// next is the address of the following instruction.
func (i *instruction) next() target.Address { return i.address.Add(int64(i.Len)) }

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
	return i.next().Add(operand.Disp), true
}

// destination returns where a direct call or jump goes.
func (i *instruction) destination() (target.Address, bool) {
	relative, ok := i.Args[0].(x86asm.Rel)
	if !ok {
		return 0, false
	}
	return i.next().Add(int64(relative)), true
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

// successors lists where the function itself can go next. It is empty after a jump through a pointer.
func (i *instruction) successors() []target.Address {
	destination, direct := i.destination()
	switch i.Op {
	case x86asm.RET, x86asm.UD2, x86asm.HLT, x86asm.INT:
		return nil
	case x86asm.CALL:
		return []target.Address{i.next()}
	case x86asm.JMP:
		if direct {
			return []target.Address{destination}
		}
		return nil
	default:
		if direct {
			return []target.Address{destination, i.next()}
		}
		return []target.Address{i.next()}
	}
}
