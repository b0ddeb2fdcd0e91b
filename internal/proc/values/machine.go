package values

// This file runs DWARF's expressions, which give a place or a number.

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-delve/delve/pkg/dwarf/leb128"
	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/pkg/target"
)

// The operations that Delve has no name for. DWARF 5 has taken up most of GNU's under other numbers.
const (
	opImplicitPointer op.Opcode = 0xa0
	opAddrx           op.Opcode = 0xa1
	opConstx          op.Opcode = 0xa2
	opEntryValue      op.Opcode = 0xa3
	opConstType       op.Opcode = 0xa4
	opRegvalType      op.Opcode = 0xa5
	opDerefType       op.Opcode = 0xa6
	opConvert         op.Opcode = 0xa8
	opReinterpret     op.Opcode = 0xa9

	opGNUPushTLSAddress  op.Opcode = 0xe0
	opGNUUninit          op.Opcode = 0xf0
	opGNUImplicitPointer op.Opcode = 0xf2
	opGNUEntryValue      op.Opcode = 0xf3
	opGNUConstType       op.Opcode = 0xf4
	opGNURegvalType      op.Opcode = 0xf5
	opGNUDerefType       op.Opcode = 0xf6
	opGNUConvert         op.Opcode = 0xf7
	opGNUReinterpret     op.Opcode = 0xf9
	opGNUParameterRef    op.Opcode = 0xfa
	opGNUVariableValue   op.Opcode = 0xfd
)

// mostSteps bounds the work for one answer, since expressions can loop and refer to each other.
const mostSteps, stepsOfReference = 100_000, 20

// machine is one run of an expression. A failure spoils only the piece that is being worked out.
type machine struct {
	*activation
	unit *debuginfo.Unit
	code []byte
	rest *bytes.Buffer
	// object is what a type's expression is about, or nil.
	object *storage

	stack []operand
	// current is the piece that is being worked out. Unless it is set, that lies at the address on top of the stack.
	current piece
	pieces  []piece
}

func (a *activation) newMachine(expression debuginfo.Expression, object *storage) *machine {
	code := expression.Code
	return &machine{activation: a, unit: expression.Unit, code: code, rest: bytes.NewBuffer(code), object: object}
}

// locate runs an expression that gives a place.
func (a *activation) locate(expression debuginfo.Expression, object *storage) storage {
	m := a.newMachine(expression, object)
	if err := m.run(); err != nil {
		return missing(err)
	}
	if len(m.pieces) == 0 {
		m.endPiece(whole)
	}
	return storage{pieces: m.pieces}
}

// compute runs an expression that gives a number.
func (a *activation) compute(expression debuginfo.Expression, object *storage, initial ...operand) (operand, error) {
	m := a.newMachine(expression, object)
	m.stack = initial
	if err := m.run(); err != nil {
		return operand{}, err
	}
	switch {
	case m.current.err != nil:
		return operand{}, m.current.err
	case m.current.content != nil:
		return operand{bits: numberOf(m.current.content)}, nil
	case len(m.stack) == 0:
		return operand{}, errOptimizedOut
	default:
		return m.pop(), nil
	}
}

// run fails if the rest of the code cannot be followed.
func (m *machine) run() (err error) {
	// Delve's decoders panic on damage, as does a pop from an empty stack.
	defer func() {
		if recover() != nil {
			err = debuginfo.ErrDamaged
		}
	}()
	for m.rest.Len() > 0 {
		m.steps++
		if m.steps > mostSteps {
			return debuginfo.ErrDamaged
		}
		opcode := op.Opcode(m.fixed(1))
		isKnown := m.constant(opcode) || m.fetch(opcode) || m.rearrange(opcode) || m.calculate(opcode)
		if !isKnown && !m.control(opcode) {
			return fmt.Errorf("its location uses DWARF's operation %#x, which rankscope lacks", byte(opcode))
		}
	}
	return nil
}

func (m *machine) fail(err error) {
	if m.current.err == nil {
		m.current.err = err
	}
}

func (m *machine) take(size uint64) []byte {
	if size > uint64(m.rest.Len()) {
		panic(debuginfo.ErrDamaged)
	}
	return m.rest.Next(int(size))
}

func (m *machine) fixed(size uint64) uint64 { return numberOf(m.take(size)) }

func (m *machine) unsigned() uint64 {
	number, _ := leb128.DecodeUnsigned(m.rest)
	return number
}

func (m *machine) signed() int64 {
	number, _ := leb128.DecodeSigned(m.rest)
	return number
}

func (m *machine) push(bits uint64) { m.stack = append(m.stack, operand{bits: bits}) }

func (m *machine) pushOperand(value operand, err error) {
	if err != nil {
		m.fail(err)
	}
	m.stack = append(m.stack, value)
}

func (m *machine) pushAddress(address target.Address, err error) {
	m.pushOperand(operand{bits: uint64(address)}, err)
}

func (m *machine) pop() operand {
	top := m.stack[len(m.stack)-1]
	m.stack = m.stack[:len(m.stack)-1]
	return top
}

// rearrange reports whether it knows the operation, as do the other groups.
func (m *machine) rearrange(opcode op.Opcode) bool {
	top := len(m.stack) - 1
	switch opcode {
	case op.DW_OP_dup:
		m.stack = append(m.stack, m.stack[top])
	case op.DW_OP_drop:
		m.pop()
	case op.DW_OP_over:
		m.stack = append(m.stack, m.stack[top-1])
	case op.DW_OP_pick:
		m.stack = append(m.stack, m.stack[top-int(m.fixed(1))])
	case op.DW_OP_swap:
		m.stack[top], m.stack[top-1] = m.stack[top-1], m.stack[top]
	case op.DW_OP_rot:
		first := m.stack[top]
		copy(m.stack[top-1:], m.stack[top-2:top])
		m.stack[top-2] = first
	default:
		return false
	}
	return true
}

// control has the jumps, and the operations that say where a piece is.
func (m *machine) control(opcode op.Opcode) bool {
	if opcode >= op.DW_OP_reg0 && opcode <= op.DW_OP_reg31 {
		m.placeInRegister(uint64(opcode - op.DW_OP_reg0))
		return true
	}
	switch opcode {
	case op.DW_OP_regx:
		m.placeInRegister(m.unsigned())
	case op.DW_OP_stack_value:
		m.current.content = bytesOf(m.pop().bits)
	case op.DW_OP_implicit_value:
		m.current.content = m.take(m.unsigned())
	case opImplicitPointer, opGNUImplicitPointer:
		m.current.pointee = &implicitPointee{variable: m.entryInFile(), offset: m.signed()}
	case op.DW_OP_piece:
		m.endPiece(int64(m.unsigned()))
	case op.DW_OP_bit_piece:
		m.endBitPiece()
	case op.DW_OP_skip:
		m.jumpIf(true)
	case op.DW_OP_bra:
		m.jumpIf(m.pop().bits != 0)
	case opGNUUninit:
		m.fail(errOptimizedOut)
	case op.DW_OP_nop:
	default:
		return false
	}
	return true
}

func (m *machine) placeInRegister(number uint64) {
	content, err := m.register(number, m.unit)
	m.current.content = content
	if err != nil {
		m.fail(err)
	}
}

func (m *machine) endPiece(size int64) {
	p := m.current
	p.size = size
	if p.isInMemory() && len(m.stack) == 0 {
		p.err = errOptimizedOut
	} else if p.isInMemory() {
		p.address = target.Address(m.pop().bits)
	}
	m.pieces = append(m.pieces, p)
	m.current = piece{}
	m.stack = nil
}

// endBitPiece gives up all that follows a piece which is no whole number of bytes.
func (m *machine) endBitPiece() {
	bits := m.unsigned()
	offset := m.unsigned()
	if bits%8 == 0 && offset == 0 {
		m.endPiece(int64(bits / 8))
		return
	}
	m.fail(errors.New("the optimizer has taken it apart bit by bit"))
	m.endPiece(whole)
	m.rest.Reset()
}

func (m *machine) jumpIf(isTaken bool) {
	distance := int(int16(m.fixed(2)))
	// After a failure the condition means nothing, and a loop might never end.
	if !isTaken || distance < 0 && m.current.err != nil {
		return
	}
	m.rest = bytes.NewBuffer(m.code[len(m.code)-m.rest.Len()+distance:])
}

// isOnStack reports whether an expression starts from the frame base.
func isOnStack(expression debuginfo.Expression) bool {
	return len(expression.Code) > 0 && op.Opcode(expression.Code[0]) == op.DW_OP_fbreg
}

// isStatic reports whether an expression starts from an address of the file, or from one in thread-local storage.
func isStatic(expression debuginfo.Expression) bool {
	code := expression.Code
	if len(code) == 0 {
		return false
	}
	first, last := op.Opcode(code[0]), op.Opcode(code[len(code)-1])
	isThreadLocal := first == op.DW_OP_const8u && (last == op.DW_OP_form_tls_address || last == opGNUPushTLSAddress)
	return first == op.DW_OP_addr || first == opAddrx || isThreadLocal
}
