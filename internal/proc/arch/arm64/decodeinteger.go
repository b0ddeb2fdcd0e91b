package arm64

// This file decodes the instructions that compute with general registers.

import (
	"math/bits"

	"github.com/rankscope/rankscope/internal/proc/arch"
)

const pageSize = 1 << 12

func (i *instruction) set(op operation, inputs ...operand) {
	i.op = op
	i.inputs = inputs
}

func (i *instruction) setFormula(formula func(a, b, c uint64) uint64, inputs ...operand) {
	i.set(calculate, inputs...)
	i.formula = formula
}

// input is a whole register, or zero.
func (i *instruction) input(word field, low int) operand {
	return registerOperand(word.register(low), i.width)
}

func (i *instruction) decodeWithImmediate(word field) bool {
	i.result = word.register(rd)
	switch word.bits(25, 23) {
	case 0b000, 0b001:
		i.decodeAddress(word)
	case 0b010:
		amount := uint64(word.bits(21, 10)) << (12 * word.bits(22, 22))
		i.decodeSumWithSP(word, constantOperand(amount))
	case 0b011: // Memory tags, and the minimum or maximum.
		i.result = word.registerOrSP(rd)
	case 0b100:
		mask, isValid := bitMask(word)
		i.decodeLogic(word, constantOperand(mask))
		if !i.setsFlags {
			i.result = word.registerOrSP(rd)
		}
		return isValid
	case 0b101:
		i.decodeMoveWide(word)
	case 0b110:
		i.decodeBitField(word)
	default: // extr
		low := int(word.bits(15, 10))
		extract := func(upper, lower, _ uint64) uint64 { return lower>>low | upper<<uint(8*i.width-low) }
		i.setFormula(extract, i.input(word, rn), i.input(word, rm))
	}
	return true
}

// decodeAddress is for adr and adrp.
func (i *instruction) decodeAddress(word field) {
	distance := word.signed(23, 5)<<2 | int64(word.bits(30, 29))
	address := i.address.Add(distance)
	i.makes = wholeAddress
	if word.has(31) {
		address = (i.address &^ (pageSize - 1)).Add(distance * pageSize)
		i.makes = pageAddress
	}
	i.width = arch.WordSize
	i.set(move, constantOperand(uint64(address)))
}

func (i *instruction) decodeSum(word field, left, right operand) {
	i.setsFlags = word.has(29)
	i.set(add, left, right)
	if word.has(30) {
		i.op = subtract
	}
}

// decodeSumWithSP is for the forms of add and sub that can name the stack pointer.
func (i *instruction) decodeSumWithSP(word field, right operand) {
	i.decodeSum(word, registerOperand(word.registerOrSP(rn), i.width), right)
	if !i.setsFlags {
		i.result = word.registerOrSP(rd)
	}
}

func (i *instruction) decodeLogic(word field, right operand) {
	const orr, eor, ands = 1, 2, 3
	left := i.input(word, rn)
	switch code := word.bits(30, 29); {
	case code == orr && left.register == noRegister:
		i.set(move, right)
	case code == orr:
		i.setFormula(func(a, b, _ uint64) uint64 { return a | b }, left, right)
	case code == eor:
		i.setFormula(func(a, b, _ uint64) uint64 { return a ^ b }, left, right)
	default:
		i.set(and, left, right)
		i.setsFlags = code == ands
	}
}

// bitMask expands the constant of a logical instruction: a run of ones, rotated in an element that repeats.
func bitMask(word field) (mask uint64, isValid bool) {
	lengthCode := word.bits(22, 22)<<6 | (^word).bits(15, 10)
	if lengthCode < 2 {
		return 0, false
	}
	size := 1 << (bits.Len32(uint32(lengthCode)) - 1)
	run := ones(int(word.bits(15, 10))%size + 1)
	for at := 0; at < 64; at += size {
		mask |= run << at
	}
	return bits.RotateLeft64(mask, -int(word.bits(21, 16))), true
}

func ones(count int) uint64 { return 1<<count - 1 }

func (i *instruction) decodeMoveWide(word field) {
	const movn, movk, halfSize = 0, 3, 2
	shift := 16 * int(word.bits(22, 21))
	half := uint64(word.bits(20, 5))
	switch word.bits(30, 29) {
	case movn:
		i.set(move, constantOperand(^(half << shift)))
	case movk:
		insert := func(old, _, _ uint64) uint64 { return arch.WithBytes(old, shift, halfSize, half) }
		i.setFormula(insert, i.input(word, rd))
	default:
		i.set(move, constantOperand(half<<shift))
	}
}

// decodeBitField covers the shifts by a constant, and the extensions.
func (i *instruction) decodeBitField(word field) {
	const signedMove, insertion = 0, 1
	code := word.bits(30, 29)
	rotation := int(word.bits(21, 16))
	highest := int(word.bits(15, 10))
	if code == signedMove && rotation == 0 && highest == 31 { // sxtw
		i.set(move, operand{register: word.register(rn), size: 4, isSigned: true})
		return
	}
	// length bits go from one place to another.
	from, to := rotation, 0
	length := highest - rotation + 1
	if highest < rotation {
		from, to = 0, (8*i.width-rotation)&63
		length = highest + 1
	}
	moved := func(source, old, _ uint64) uint64 {
		taken := source >> from & ones(length)
		if code == signedMove && taken>>(length-1) != 0 {
			taken |= ^ones(length)
		}
		return old&^(ones(length)<<to) | taken<<to
	}
	i.setFormula(moved, i.input(word, rn))
	if code == insertion {
		i.inputs = append(i.inputs, i.input(word, rd))
	}
}

func (i *instruction) decodeWithRegisters(word field) {
	i.result = word.register(rd)
	second := i.input(word, rm)
	second.shift = shiftKind(word.bits(23, 22))
	second.amount = int(word.bits(15, 10))
	switch class := word.bits(24, 21); {
	case word.has(28):
		i.decodeOtherWithRegisters(word)
	case !class.has(3):
		second.isInverted = word.has(21)
		i.decodeLogic(word, second)
	case !class.has(0):
		i.decodeSum(word, i.input(word, rn), second)
	default:
		i.decodeSumWithSP(word, extendedRegister(word, int(word.bits(12, 10))))
	}
}

// extendedRegister is the second operand of a sum or of an address.
func extendedRegister(word field, shift int) operand {
	return operand{register: word.register(rm), size: 1 << word.bits(14, 13), isSigned: word.has(15), amount: shift}
}

func (i *instruction) decodeOtherWithRegisters(word field) {
	switch class := word.bits(24, 21); {
	case class.has(3):
		i.decodeProduct(word)
	case class == 0b0010:
		i.decodeConditionalComparison(word)
	case class == 0b0100:
		i.decodeChoice(word)
	case class == 0b0110 && word.bits(30, 29) == 0:
		i.decodeQuotientOrShift(word)
	case class == 0b0110 && word.matches(0xffffc000, 0xdac10000): // Signatures of pointers are not followed.
		i.op = nothing
		i.result = noRegister
	default: // Sums with carry, and counts and reversals of bits.
		i.setsFlags = word.has(29)
	}
}

func (i *instruction) decodeConditionalComparison(word field) {
	right := i.input(word, rm)
	if word.has(11) {
		right = constantOperand(uint64(word.bits(20, 16)))
	}
	i.decodeSum(word, i.input(word, rn), right)
	i.comparison = i.op
	i.op = compareIf
	i.result = noRegister
	i.condition = conditionNamed(word.bits(15, 12))
	i.otherwise = flagsNamed(word.bits(3, 0))
}

// decodeChoice is for csel and those that increment, invert or negate the second input.
func (i *instruction) decodeChoice(word field) {
	second := i.input(word, rm)
	second.isInverted = word.has(30)
	increment := uint64(word.bits(10, 10))
	i.set(choose, i.input(word, rn), second)
	i.formula = func(_, b, _ uint64) uint64 { return b + increment }
	i.condition = conditionNamed(word.bits(15, 12))
}

func (i *instruction) decodeQuotientOrShift(word field) {
	const udiv, sdiv, randomTag = 2, 3, 4
	width := i.width
	left, right := i.input(word, rn), i.input(word, rm)
	switch code := word.bits(15, 10); {
	case code == udiv, code == sdiv:
		i.divides = true
		i.setFormula(func(a, b, _ uint64) uint64 { return quotient(a, b, width, code == sdiv) }, left, right)
	case code.matches(0b111100, 0b001000):
		kind := shiftKind(code.bits(1, 0))
		shift := func(a, b, _ uint64) uint64 { return shifted(a, kind, int(b%uint64(8*width)), width) }
		i.setFormula(shift, left, right)
	case code == randomTag:
		i.result = word.registerOrSP(rd)
	}
}

// quotient gives 0 for a division by 0, as the processor does.
func quotient(dividend, divisor uint64, width int, isSigned bool) uint64 {
	switch {
	case divisor == 0:
		return 0
	case isSigned:
		return uint64(arch.Signed(dividend, width) / arch.Signed(divisor, width))
	default:
		return dividend / divisor
	}
}

// decodeProduct follows madd and msub, also those that widen their factors.
func (i *instruction) decodeProduct(word field) {
	const givesUpperHalf, widens = 22, 21
	if word.has(givesUpperHalf) {
		return
	}
	left, right := i.input(word, rn), i.input(word, rm)
	if word.has(widens) {
		left = operand{register: left.register, size: 4, isSigned: !word.has(23)}
		right = operand{register: right.register, size: 4, isSigned: !word.has(23)}
	}
	formula := func(a, b, c uint64) uint64 { return c + a*b }
	if word.has(15) {
		formula = func(a, b, c uint64) uint64 { return c - a*b }
	}
	i.setFormula(formula, left, right, i.input(word, ra))
}
