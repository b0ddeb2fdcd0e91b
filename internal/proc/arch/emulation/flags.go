package emulation

import "github.com/rankscope/rankscope/internal/proc/arch"

// Flags are the processor's, as far as compilers test them after integer arithmetic.
type Flags uint8

const (
	// Zero says that the result is 0.
	Zero Flags = 1 << iota
	// Carry is also the borrow of a subtraction.
	Carry
	// Sign is the result's highest bit.
	Sign
	// Less is the sign of the true result, which differs from Sign after an overflow.
	Less
	// initialFlags are those of the stopped thread.
	initialFlags
	// UndefinedFlags are those after an instruction whose effect on them is not followed.
	UndefinedFlags
)

// FlagIf gives a flag, or none.
func FlagIf(isSet bool, flag Flags) Flags {
	if isSet {
		return flag
	}
	return 0
}

// FlagsOfResult gives those after an operation on width bytes that cannot carry or overflow.
func FlagsOfResult(result uint64, width int) Flags {
	number := arch.Signed(result, width)
	return FlagIf(number == 0, Zero) | FlagIf(number < 0, Sign|Less)
}

// FlagsOfDifference gives those after a subtraction.
func FlagsOfDifference(left, right uint64, width int) Flags {
	borrows := arch.Truncate(left, width) < arch.Truncate(right, width)
	isLess := arch.Signed(left, width) < arch.Signed(right, width)
	return FlagsOfResult(left-right, width)&^Less | FlagIf(borrows, Carry) | FlagIf(isLess, Less)
}

// FlagsOfSum gives those after an addition.
func FlagsOfSum(left, right uint64, width int) Flags {
	sum := left + right
	carries := arch.Truncate(sum, width) < arch.Truncate(left, width)
	overflows := arch.Signed((left^sum)&(right^sum), width) < 0
	return FlagsOfResult(sum, width) ^ FlagIf(overflows, Less) | FlagIf(carries, Carry)
}

// Condition holds if any of some flags is set, or else if none is.
type Condition struct {
	AnyOf     Flags
	IsNegated bool
}

// If holds if any of the flags is set.
func If(flags Flags) Condition { return Condition{AnyOf: flags} }

// Unless holds if none of the flags is set.
func Unless(flags Flags) Condition { return Condition{AnyOf: flags, IsNegated: true} }

// HoldsFor tests the condition.
func (c Condition) HoldsFor(set Flags) bool { return (set&c.AnyOf != 0) != c.IsNegated }
