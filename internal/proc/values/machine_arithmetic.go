package values

// This file has the operations that calculate.

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"math"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
)

// operand is an entry of the stack.
type operand struct {
	// bits has a signed integer with its sign extended.
	bits uint64
	// kind is a base type. It is nil for the generic one, a word that counts as signed.
	kind *debuginfo.Entry
}

var errWideOperand = errors.New("its location calculates with a type that rankscope lacks")

func sizeOfOperand(kind *debuginfo.Entry) int64 {
	if kind == nil {
		return arch.WordSize
	}
	size, _ := kind.Number(dwarf.AttrByteSize)
	return size
}

// newOperand takes as much of the content as the type has.
func newOperand(content []byte, kind *debuginfo.Entry) (operand, error) {
	const floatSize = 4
	size := sizeOfOperand(kind)
	isOddFloat := encodingOf(kind) == encodingFloat && size < floatSize
	if size <= 0 || size > arch.WordSize || isOddFloat {
		return operand{}, errWideOperand
	}
	return operand{kind: kind}.with(numberOf(content)), nil
}

// with gives an operand of the same type, into which the bits are cut.
func (o operand) with(bits uint64) operand {
	width := 8 * sizeOfOperand(o.kind)
	if o.isSigned() {
		return operand{bits: uint64(signExtended(bits, width)), kind: o.kind}
	}
	return operand{bits: truncated(bits, width), kind: o.kind}
}

func signExtended(bits uint64, width int64) int64 { return int64(bits) << (64 - width) >> (64 - width) }

func truncated(bits uint64, width int64) uint64 { return bits << (64 - width) >> (64 - width) }

func (o operand) isSigned() bool { return o.kind == nil || isSigned(o.kind) }

func (o operand) isFloat() bool { return encodingOf(o.kind) == encodingFloat }

func (o operand) float() float64 {
	switch {
	case o.isFloat() && sizeOfOperand(o.kind) == arch.WordSize:
		return math.Float64frombits(o.bits)
	case o.isFloat():
		return float64(math.Float32frombits(uint32(o.bits)))
	case o.isSigned():
		return float64(int64(o.bits))
	default:
		return float64(o.bits)
	}
}

func (o operand) withFloat(number float64) operand {
	if sizeOfOperand(o.kind) == arch.WordSize {
		return o.with(math.Float64bits(number))
	}
	return o.with(uint64(math.Float32bits(float32(number))))
}

func (m *machine) calculate(opcode op.Opcode) bool {
	switch opcode {
	case op.DW_OP_plus_uconst:
		top := m.pop()
		m.pushOperand(top.with(top.bits+m.unsigned()), nil)
	case op.DW_OP_abs, op.DW_OP_neg, op.DW_OP_not:
		m.pushOperand(applyUnary(opcode, m.pop()), nil)
	case op.DW_OP_eq, op.DW_OP_ne, op.DW_OP_lt, op.DW_OP_le, op.DW_OP_gt, op.DW_OP_ge:
		right := m.pop()
		m.pushTruth(holds(opcode, m.pop(), right))
	case op.DW_OP_plus, op.DW_OP_minus, op.DW_OP_mul, op.DW_OP_div, op.DW_OP_mod,
		op.DW_OP_and, op.DW_OP_or, op.DW_OP_xor, op.DW_OP_shl, op.DW_OP_shr, op.DW_OP_shra:
		right := m.pop()
		m.pushOperand(applyBinary(opcode, m.pop(), right))
	case opConvert, opGNUConvert:
		m.pushOperand(converted(m.pop(), m.baseType()))
	case opReinterpret, opGNUReinterpret:
		m.pushOperand(newOperand(bytesOf(m.pop().bits), m.baseType()))
	default:
		return false
	}
	return true
}

func (m *machine) pushTruth(isTrue bool) {
	if isTrue {
		m.push(1)
	} else {
		m.push(0)
	}
}

func converted(from operand, kind *debuginfo.Entry) (operand, error) {
	to, err := newOperand(nil, kind)
	switch {
	case err != nil:
		return operand{}, err
	case to.isFloat():
		return to.withFloat(from.float()), nil
	case from.isFloat() && to.isSigned():
		return to.with(uint64(int64(from.float()))), nil
	case from.isFloat():
		return to.with(uint64(from.float())), nil
	default:
		return to.with(from.bits), nil
	}
}

func applyUnary(opcode op.Opcode, o operand) operand {
	switch {
	case opcode == op.DW_OP_not:
		return o.with(^o.bits)
	case opcode == op.DW_OP_abs && o.float() >= 0:
		return o
	case o.isFloat():
		return o.withFloat(-o.float())
	default:
		return o.with(-o.bits)
	}
}

func holds(opcode op.Opcode, left, right operand) bool {
	switch {
	case left.isFloat():
		return compare(opcode, left.float(), right.float())
	case left.isSigned():
		return compare(opcode, int64(left.bits), int64(right.bits))
	default:
		return compare(opcode, left.bits, right.bits)
	}
}

func compare[T cmp.Ordered](opcode op.Opcode, left, right T) bool {
	switch opcode {
	case op.DW_OP_eq:
		return left == right
	case op.DW_OP_ne:
		return left != right
	case op.DW_OP_lt:
		return left < right
	case op.DW_OP_le:
		return left <= right
	case op.DW_OP_gt:
		return left > right
	default:
		return left >= right
	}
}

func applyBinary(opcode op.Opcode, left, right operand) (operand, error) {
	width := 8 * sizeOfOperand(left.kind)
	isDivision := opcode == op.DW_OP_div || opcode == op.DW_OP_mod
	switch {
	case left.isFloat():
		return left.withFloat(arithmetic(opcode, left.float(), right.float())), nil
	case isDivision && right.bits == 0:
		return operand{}, errOptimizedOut
	// The remainder is the one operation for which the generic type is unsigned.
	case opcode == op.DW_OP_mod && (left.kind == nil || !left.isSigned()):
		return left.with(left.bits % right.bits), nil
	case opcode == op.DW_OP_mod:
		return left.with(uint64(int64(left.bits) % int64(right.bits))), nil
	case opcode == op.DW_OP_div && left.isSigned():
		return left.with(uint64(int64(left.bits) / int64(right.bits))), nil
	case opcode == op.DW_OP_shr:
		return left.with(truncated(left.bits, width) >> right.bits), nil
	case opcode == op.DW_OP_shra:
		return left.with(uint64(signExtended(left.bits, width) >> right.bits)), nil
	default:
		return left.with(bitwise(opcode, left.bits, right.bits)), nil
	}
}

func bitwise(opcode op.Opcode, left, right uint64) uint64 {
	switch opcode {
	case op.DW_OP_and:
		return left & right
	case op.DW_OP_or:
		return left | right
	case op.DW_OP_xor:
		return left ^ right
	case op.DW_OP_shl:
		return left << right
	default:
		return arithmetic(opcode, left, right)
	}
}

func arithmetic[T uint64 | float64](opcode op.Opcode, left, right T) T {
	switch opcode {
	case op.DW_OP_plus:
		return left + right
	case op.DW_OP_minus:
		return left - right
	case op.DW_OP_mul:
		return left * right
	default:
		return left / right
	}
}
