package amd64

import "github.com/rankscope/rankscope/pkg/target"

// origin is where a symbolic value comes from.
type origin uint8

const (
	unknown origin = iota
	// constant is the offset itself.
	constant
	// received is the function's argument number id.
	received
	// produced is what one operand of one instruction was when that last ran.
	produced
	// stackAddress is the stack pointer at the function's entry.
	stackAddress
)

// value is a number that is known only as an origin plus an offset. Equal values are equal numbers.
type value struct {
	origin origin
	// narrow says that only the low 32 bits were kept.
	narrow bool
	// id tells apart the values of one origin. A produced value with id 0 is known only by its global.
	id     uint64
	offset int64
	// global is the variable from which a produced value was loaded, or 0.
	global target.Address
}

func constantValue(number int64) value { return value{origin: constant, offset: number} }

// producedBy names what an instruction finds in an operand: a register's number, or inMemory.
func producedBy(inst *instruction, operand uint8) value {
	return value{origin: produced, id: uint64(inst.address)<<8 | uint64(operand)}
}

const inMemory = uint8(registerCount)

func (v value) plus(offset int64) value {
	if v.origin == unknown || v.narrow {
		return value{}
	}
	v.offset += offset
	return v
}

// sized gives what is left of a value in width bytes.
func (v value) sized(width int) value {
	switch {
	case width < 4 || v.origin == unknown:
		return value{}
	case width == 4 && v.origin == constant:
		v.offset = int64(uint32(v.offset))
	case width == 4:
		v.narrow = true
	}
	return v
}

// size is how many bytes of a stack slot the value takes.
func (v value) size() int64 {
	if v.narrow {
		return 4
	}
	return 8
}

// reveals reports whether the low width bytes of another value follow from this one, by their offsets.
func (v value) reveals(wanted value, width int) bool {
	identified := v.origin == received || v.origin == produced && v.id != 0
	sameSource := v.origin == wanted.origin && v.id == wanted.id
	wideEnough := !v.narrow || width <= 4
	return identified && sameSource && wideEnough
}
