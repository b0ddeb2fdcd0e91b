package arm64

// The processor's C says that a subtraction has not borrowed. So emulation.Carry stands for its opposite here.

import "github.com/rankscope/rankscope/internal/proc/arch/emulation"

// flagsOf gives those after add, subtract or and.
func flagsOf(op operation, left, right uint64, width int) emulation.Flags {
	switch op {
	case add:
		return emulation.FlagsOfSum(left, right, width) ^ emulation.Carry
	case subtract:
		return emulation.FlagsOfDifference(left, right, width)
	default:
		return emulation.FlagsOfResult(left&right, width) | emulation.Carry
	}
}

// flagsNamed takes the four bits N, Z, C and V, from the highest down.
func flagsNamed(nzcv field) emulation.Flags {
	return emulation.FlagIf(nzcv.has(3), emulation.Sign) |
		emulation.FlagIf(nzcv.has(2), emulation.Zero) |
		emulation.FlagIf(!nzcv.has(1), emulation.Carry) |
		emulation.FlagIf(nzcv.has(3) != nzcv.has(0), emulation.Less)
}

// conditionNamed gives the zero Condition, which is never followed, for a test of the overflow alone.
func conditionNamed(code field) emulation.Condition {
	const always = 7
	ofEvenCodes := [...]emulation.Condition{
		emulation.If(emulation.Zero),      // eq
		emulation.Unless(emulation.Carry), // hs
		emulation.If(emulation.Sign),      // mi
		{},                                // vs
		emulation.Unless(emulation.Carry | emulation.Zero), // hi
		emulation.Unless(emulation.Less),                   // ge
		emulation.Unless(emulation.Less | emulation.Zero),  // gt
		emulation.Unless(0),                                // al
	}
	condition := ofEvenCodes[code>>1]
	// An odd code is the opposite of the one before it.
	if code.has(0) && code>>1 != always && condition.AnyOf != 0 {
		condition.IsNegated = !condition.IsNegated
	}
	return condition
}

// followsCondition is false for a test of the overflow.
func (i *instruction) followsCondition() bool { return i.condition != emulation.Condition{} }
