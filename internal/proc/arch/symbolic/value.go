package symbolic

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

// Value is a number that is known only as an origin plus an offset. Equal values are equal numbers.
// The zero Value is unknown.
type Value struct {
	origin origin
	// narrow says that only the low 32 bits were kept.
	narrow bool
	// id tells apart the values of one origin. A produced value with id 0 is known only by its global.
	id     uint64
	offset int64
	// global is the variable from which a produced value was loaded, or 0.
	global target.Address
}

// Constant is a number that the code itself gives.
func Constant(number int64) Value { return Value{origin: constant, offset: number} }

// producedBy names what an instruction finds in an operand: a register's number, or inMemory and up.
func producedBy(instruction target.Address, operand uint8) Value {
	return Value{origin: produced, id: uint64(instruction)<<8 | uint64(operand)}
}

const inMemory = 1 << 7

// IsKnown is false of the zero Value.
func (v Value) IsKnown() bool { return v.origin != unknown }

// IsNarrow says that only the low 32 bits were kept.
func (v Value) IsNarrow() bool { return v.narrow }

// Number gives a constant.
func (v Value) Number() (int64, bool) { return v.offset, v.origin == constant }

// StackOffset gives the distance of an address in the stack from the stack pointer at the function's entry.
func (v Value) StackOffset() (int64, bool) { return v.offset, v.origin == stackAddress }

// IsArgument reports whether the value is the function's own argument n.
func (v Value) IsArgument(n int) bool {
	return v.origin == received && v.id == uint64(n) && v.offset == 0
}

// Plus adds a constant.
func (v Value) Plus(offset int64) Value {
	if v.origin == unknown || v.narrow {
		return Value{}
	}
	v.offset += offset
	return v
}

// Sized gives what is left of a value in width bytes.
func (v Value) Sized(width int) Value {
	switch {
	case width < 4 || v.origin == unknown:
		return Value{}
	case width == 4 && v.origin == constant:
		v.offset = int64(uint32(v.offset))
	case width == 4:
		v.narrow = true
	}
	return v
}

// SignExtended gives the result of widening 4 bytes, of which only the low half is followed.
func (v Value) SignExtended() Value {
	// For a constant, Sized would claim the upper half too.
	if v.origin == constant {
		return Value{}
	}
	return v.Sized(4)
}

// size is how many bytes of a stack slot the value takes.
func (v Value) size() int64 {
	if v.narrow {
		return 4
	}
	return 8
}

// reveals reports whether the low width bytes of another value follow from this one, by their offsets.
func (v Value) reveals(wanted Value, width int) bool {
	identified := v.origin == received || v.origin == produced && v.id != 0
	sameSource := v.origin == wanted.origin && v.id == wanted.id
	wideEnough := !v.narrow || width <= 4
	return identified && sameSource && wideEnough
}
