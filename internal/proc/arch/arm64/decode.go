package arm64

// The decoder follows the tables of the Arm Architecture Reference Manual, chapter C4. It tells the classes of
// encodings apart, and may take an unallocated encoding for its neighbour.

import (
	"iter"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// field is an instruction's word, or some bits of one.
type field uint32

// bits gives those from high down to low.
func (f field) bits(high, low int) field { return f >> low & (1<<(high-low+1) - 1) }

func (f field) has(bit int) bool { return f>>bit&1 != 0 }

func (f field) signed(high, low int) int64 { return int64(int32(f)<<(31-high)) >> (31 - high + low) }

func (f field) matches(mask, value field) bool { return f&mask == value }

// The lowest bits of the fields that name registers.
const (
	rd = 0
	rn = 5
	ra = 10
	rm = 16
)

// registerOrSP is for the fields in which 31 is the stack pointer.
func (f field) registerOrSP(low int) arch.Register { return arch.Register(f.bits(low+4, low)) }

// register is for those in which it is the zero register.
func (f field) register(low int) arch.Register {
	if register := f.registerOrSP(low); register != stackPointer {
		return register
	}
	return noRegister
}

// widthIf gives 8 bytes if a bit is set, and else 4.
func (f field) widthIf(bit int) int {
	if f.has(bit) {
		return arch.WordSize
	}
	return 4
}

func (a analyser) wordAt(address target.Address) (field, bool) {
	word, isReadable := arch.Load(a.memory, address, instructionSize)
	return field(word), isReadable && address%instructionSize == 0
}

// Decode implements [symbolic.Semantics].
func (a analyser) Decode(address target.Address) (*instruction, bool) {
	inst, ok := a.decodeAlone(address)
	if !ok {
		return nil, false
	}
	if register, isIndirect := inst.through(); isIndirect {
		inst.slot = a.slotLoadedInto(register, address)
	}
	return inst, true
}

// decodeAlone looks at no other instruction.
func (a analyser) decodeAlone(address target.Address) (*instruction, bool) {
	word, ok := a.wordAt(address)
	if !ok {
		return nil, false
	}
	return decodeWord(word, address)
}

func decodeWord(word field, address target.Address) (*instruction, bool) {
	inst := &instruction{address: address, width: word.widthIf(31), result: noRegister}
	ok := true
	switch class := word.bits(28, 25); {
	case word.bits(31, 16) == 0: // udf
		inst.op = trap
	case class == 0b0010:
		inst.decodeScalable(word)
	case class.matches(0b1110, 0b1000):
		ok = inst.decodeWithImmediate(word)
	case class.matches(0b1110, 0b1010):
		ok = inst.decodeControl(word)
	case class.matches(0b0101, 0b0100):
		ok = inst.decodeTransfer(word)
	case class.matches(0b0111, 0b0101):
		inst.decodeWithRegisters(word)
	case class.matches(0b0111, 0b0111):
		inst.decodeVector(word)
	default: // SME, or nothing.
		ok = false
	}
	if !ok {
		return nil, false
	}
	return inst, true
}

func (a analyser) sweep(code arch.Code) iter.Seq[*instruction] {
	return controlflow.Sweep(a.Decode, code)
}
