package arm64

// This file says what a decoded instruction is. It has the effect, and not the name: `cmp` is a subtraction whose
// result goes nowhere.

import (
	"math/bits"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/emulation"
	"github.com/rankscope/rankscope/pkg/target"
)

const instructionSize = 4

// operation is the kind of an instruction.
type operation uint8

const (
	// opaque changes its registers and its memory in a way that is not followed.
	opaque operation = iota
	// nothing is a hint or a barrier, and pause one with which a loop gives way.
	nothing
	pause

	// These compute their result from their inputs.
	move
	add
	subtract
	and
	calculate
	// choose gives its first input if its condition holds, and else its formula of the second.
	choose
	// compareIf sets the flags by its formula's operation if its condition holds, and else to a constant.
	compareIf
	readThreadPointer

	load
	store
	// exchange loads a value, and stores its formula of that and its first input.
	exchange
	// compareAndSwap loads a value, and stores its second input if that equals its first.
	compareAndSwap

	call
	jump
	// jumpIf goes by its condition, and jumpIfBits by whether its first input has any bit of its second.
	jumpIf
	jumpIfBits
	ret
	systemCall
	trap
)

// instruction is a decoded instruction and its place.
type instruction struct {
	address target.Address
	op      operation
	// width is that of the result, 4 or 8 bytes. A result of 4 bytes clears the rest of its register.
	width  int
	result arch.Register
	inputs []operand
	// formula takes the values of the inputs.
	formula   func(a, b, c uint64) uint64
	setsFlags bool
	condition emulation.Condition
	// comparison is add or subtract, and otherwise the flags that compareIf leaves if its condition fails.
	comparison operation
	otherwise  emulation.Flags
	// clobbers has the registers that change besides those that the other members name.
	clobbers arch.RegisterSet
	// memory is nil for an instruction that uses none.
	memory *transfer
	// destination is that of a direct branch, and slot the static word from which an indirect one has its own.
	destination, slot target.Address
	// makes says what kind of constant a move gives.
	makes constantKind
	// divides says that it divides integers, and calculates that it does arithmetic in floating point or on vectors.
	divides, calculates bool
}

type constantKind uint8

const (
	plainNumber constantKind = iota
	// pageAddress lacks its low 12 bits, which a later instruction adds.
	pageAddress
	wholeAddress
)

// transfer is an instruction's use of memory.
type transfer struct {
	// The address is the sum of base and offset.
	base, offset operand
	// parts are the registers that it loads or stores, which lie one after the other and take size bytes each.
	// Those of vectors are noRegister.
	parts    []arch.Register
	size     int
	isSigned bool
	isVector bool
	writes   bool
	// isExclusive marks the halves of an atomic operation that takes two instructions.
	isExclusive bool
	// step is added to the base register afterwards.
	step int64
	// isInexact says that the bytes which it uses are only known to start near the address.
	isInexact bool
}

// bytes is the size of all parts.
func (t *transfer) bytes() int { return t.size * len(t.parts) }

type shiftKind uint8

const (
	shiftLeft shiftKind = iota
	shiftRight
	shiftRightSigned
	rotateRight
)

// operand is a constant, or a register as the instruction extends, shifts and inverts it.
type operand struct {
	register arch.Register
	constant uint64
	// size is the number of the register's bytes that count.
	size       int
	isSigned   bool
	shift      shiftKind
	amount     int
	isInverted bool
}

func constantOperand(number uint64) operand { return operand{register: noRegister, constant: number} }

func registerOperand(register arch.Register, size int) operand {
	return operand{register: register, size: size}
}

// valueFrom gives the operand's value in an operation of some width, if its register holds a number.
func (o operand) valueFrom(held uint64, width int) uint64 {
	number := o.constant
	switch {
	case o.register == noRegister:
	case o.isSigned:
		number = uint64(arch.Signed(held, o.size))
	default:
		number = arch.Truncate(held, o.size)
	}
	number = shifted(number, o.shift, o.amount, width)
	if o.isInverted {
		number = ^number
	}
	return arch.Truncate(number, width)
}

// isPlain reports whether the operand is a register as it is, or its low half.
func (o operand) isPlain() bool {
	return o.register != noRegister && o.size >= 4 && o.amount == 0 && !o.isInverted
}

// number gives a constant operand, with its sign.
func (o operand) number(width int) (int64, bool) {
	return arch.Signed(o.valueFrom(0, width), width), o.register == noRegister
}

func shifted(number uint64, kind shiftKind, amount, width int) uint64 {
	switch {
	case kind == shiftLeft:
		return number << amount
	case kind == shiftRight:
		return arch.Truncate(number, width) >> amount
	case kind == shiftRightSigned:
		return uint64(arch.Signed(number, width) >> amount)
	case width == 4:
		return uint64(bits.RotateLeft32(uint32(number), -amount))
	default:
		return bits.RotateLeft64(number, -amount)
	}
}

// Address implements [controlflow.Instruction].
func (i *instruction) Address() target.Address { return i.address }

// Next implements [controlflow.Instruction].
func (i *instruction) Next() target.Address { return i.address + instructionSize }

// Successors implements [controlflow.Instruction].
func (i *instruction) Successors() []target.Address {
	switch {
	case i.op == ret, i.op == trap, i.op == jump && i.destination == 0:
		return nil
	case i.op == jump:
		return []target.Address{i.destination}
	case i.op == jumpIf, i.op == jumpIfBits:
		return []target.Address{i.destination, i.Next()}
	default:
		return []target.Address{i.Next()}
	}
}

// Branch implements [controlflow.Instruction].
func (i *instruction) Branch() (arch.Branch, bool) {
	branch := arch.Branch{Address: i.address, Destination: i.destination, Slot: i.slot}
	switch i.op {
	case call:
		branch.Kind = arch.Call
	case jump:
		branch.Kind = arch.Jump
	case jumpIf, jumpIfBits:
		branch.Kind = arch.ConditionalJump
	default:
		return arch.Branch{}, false
	}
	return branch, true
}

// Written implements [controlflow.Instruction].
func (i *instruction) Written() arch.RegisterSet {
	written := i.clobbers | arch.SetOf(i.result)
	if i.op == load {
		written |= arch.SetOf(i.memory.parts...)
	}
	if i.memory != nil && i.memory.step != 0 {
		written |= arch.SetOf(i.memory.base.register)
	}
	return written
}

// through gives the register from which an indirect branch takes its destination.
func (i *instruction) through() (arch.Register, bool) {
	if i.op != call && i.op != jump || i.destination != 0 {
		return noRegister, false
	}
	return i.inputs[0].register, true
}

// isPure reports whether the result follows from the inputs alone.
func (i *instruction) isPure() bool { return i.op >= move && i.op <= calculate }

// compute gives the result of a pure instruction.
func (i *instruction) compute(inputs [3]uint64) uint64 {
	result := inputs[0]
	switch i.op {
	case add:
		result += inputs[1]
	case subtract:
		result -= inputs[1]
	case and:
		result &= inputs[1]
	case calculate:
		result = i.formula(inputs[0], inputs[1], inputs[2])
	default:
	}
	return arch.Truncate(result, i.width)
}

// stepsBy gives the constant that an instruction adds to a register.
func (i *instruction) stepsBy() (amount int64, ok bool) {
	if i.op != add && i.op != subtract || !i.inputs[0].isPlain() || i.result == noRegister {
		return 0, false
	}
	amount, ok = i.inputs[1].number(i.width)
	if i.op == subtract {
		amount = -amount
	}
	return amount, ok
}

// isComparison reports whether an instruction is `cmp`.
func (i *instruction) isComparison() bool { return i.op == subtract && i.result == noRegister }
