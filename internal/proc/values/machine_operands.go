package values

// This file has the operations that put something new on the stack.

import (
	"bytes"
	"debug/dwarf"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/pkg/target"
)

func (m *machine) constant(opcode op.Opcode) bool {
	if opcode >= op.DW_OP_lit0 && opcode <= op.DW_OP_lit31 {
		m.push(uint64(opcode - op.DW_OP_lit0))
		return true
	}
	switch opcode {
	case op.DW_OP_const1u, op.DW_OP_const2u, op.DW_OP_const4u, op.DW_OP_const8u:
		m.push(m.fixed(1 << ((opcode - op.DW_OP_const1u) / 2)))
	case op.DW_OP_const1s, op.DW_OP_const2s, op.DW_OP_const4s, op.DW_OP_const8s:
		size := uint64(1) << ((opcode - op.DW_OP_const1s) / 2)
		m.push(uint64(signExtended(m.fixed(size), 8*int64(size))))
	case op.DW_OP_constu:
		m.push(m.unsigned())
	case op.DW_OP_consts:
		m.push(uint64(m.signed()))
	case op.DW_OP_addr:
		m.pushStatic(m.fixed(arch.WordSize))
	case opAddrx:
		m.pushStatic(m.indexedAddress())
	case opConstx:
		m.push(m.indexedAddress())
	case opConstType, opGNUConstType:
		kind := m.baseType()
		m.pushOperand(newOperand(m.take(m.fixed(1)), kind))
	default:
		return false
	}
	return true
}

func (m *machine) indexedAddress() uint64 {
	address, err := m.unit.Address(m.unsigned())
	if err != nil {
		m.fail(debuginfo.ErrDamaged)
	}
	return address
}

func (m *machine) pushStatic(inFile uint64) {
	following := m.rest.Bytes()
	isThreadLocal := len(following) > 0 &&
		(op.Opcode(following[0]) == op.DW_OP_form_tls_address || op.Opcode(following[0]) == opGNUPushTLSAddress)
	switch {
	case isThreadLocal:
		m.push(inFile)
	case inFile == 0:
		// The linker has dropped the variable.
		m.pushAddress(0, errOptimizedOut)
	default:
		m.pushAddress(m.staticAddress(inFile), nil)
	}
}

// fetch has the operations that read the process.
func (m *machine) fetch(opcode op.Opcode) bool {
	if opcode >= op.DW_OP_breg0 && opcode <= op.DW_OP_breg31 {
		m.pushRegisterPlusOffset(uint64(opcode - op.DW_OP_breg0))
		return true
	}
	switch opcode {
	case op.DW_OP_bregx:
		m.pushRegisterPlusOffset(m.unsigned())
	case opRegvalType, opGNURegvalType:
		content, err := m.register(m.unsigned(), m.unit)
		m.pushContent(content, err, m.baseType())
	case op.DW_OP_fbreg:
		base, err := m.frameBase()
		m.pushAddress(base.Add(m.signed()), err)
	case op.DW_OP_call_frame_cfa:
		m.pushAddress(m.canonicalFrameAddress())
	case op.DW_OP_deref:
		m.load(arch.WordSize, nil)
	case op.DW_OP_deref_size:
		m.load(m.fixed(1), nil)
	case opDerefType, opGNUDerefType:
		size := m.fixed(1)
		m.load(size, m.baseType())
	case op.DW_OP_push_object_address:
		m.pushObject()
	case op.DW_OP_form_tls_address, opGNUPushTLSAddress:
		m.pushAddress(m.threadLocalAddress(m.pop().bits))
	case opEntryValue, opGNUEntryValue:
		m.pushEntryValue(m.take(m.unsigned()))
	case opGNUParameterRef:
		m.pushParameter(m.unit.EntryAt(m.fixed(offsetSize)))
	case opGNUVariableValue:
		number, err := m.valueOfVariable(m.entryInFile())
		m.pushOperand(operand{bits: uint64(number)}, err)
	default:
		return false
	}
	return true
}

// offsetSize is that of a reference to an entry.
const offsetSize = 4

func (m *machine) entryInFile() *debuginfo.Entry {
	return m.unit.Tree().EntryAt(dwarf.Offset(m.fixed(offsetSize)))
}

// baseType gives nil for the generic type.
func (m *machine) baseType() *debuginfo.Entry {
	offset := m.unsigned()
	if offset == 0 {
		return nil
	}
	kind := m.unit.EntryAt(offset)
	if kind == nil {
		m.fail(debuginfo.ErrDamaged)
	}
	return kind
}

func (m *machine) pushContent(content []byte, err error, kind *debuginfo.Entry) {
	if err != nil {
		m.fail(err)
	}
	m.pushOperand(newOperand(content, kind))
}

func (m *machine) pushRegisterPlusOffset(number uint64) {
	content, err := m.register(number, m.unit)
	m.pushAddress(target.Address(numberOf(content)).Add(m.signed()), err)
}

// objectMark stands for the address of an object that the optimizer has taken out of memory. No process has such.
const objectMark, largestObject = 0xdead << 48, 1 << 16

func (m *machine) pushObject() {
	if m.object == nil {
		m.pushAddress(0, debuginfo.ErrDamaged)
		return
	}
	address, err := m.object.address()
	if err != nil || len(m.object.pieces) > 1 {
		address = objectMark
	}
	m.push(uint64(address))
}

func (m *machine) load(size uint64, kind *debuginfo.Entry) {
	address := m.pop().bits
	place := inMemory(target.Address(address))
	if m.object != nil && address-objectMark < largestObject {
		place = m.object.plus(int64(address - objectMark))
	}
	content, err := place.read(m.img, int64(size))
	m.pushContent(content, err, kind)
}

// pushEntryValue takes the code of a register, or of what a register points to.
func (m *machine) pushEntryValue(code []byte) {
	inner := m.newMachine(debuginfo.Expression{Code: code, Unit: m.unit}, nil)
	register := code
	var kind *debuginfo.Entry
	opcode := op.Opcode(inner.fixed(1))
	wantsPointee := opcode >= op.DW_OP_breg0 && opcode <= op.DW_OP_breg31
	switch {
	case wantsPointee && inner.signed() == 0 && inner.rest.Len() > 0:
		register = codeOfRegister(uint64(opcode - op.DW_OP_breg0))
	case opcode == opRegvalType || opcode == opGNURegvalType:
		register = codeOfRegister(inner.unsigned())
		kind = inner.baseType()
	}
	isPassedThere := func(argument debuginfo.Argument) bool { return bytes.Equal(argument.Location.Code, register) }
	value, err := m.argument(isPassedThere, wantsPointee)
	m.pushContent(bytesOf(value.bits), err, kind)
}

// codeOfRegister takes a number below 128.
func codeOfRegister(number uint64) []byte {
	if number <= uint64(op.DW_OP_reg31-op.DW_OP_reg0) {
		return []byte{byte(op.DW_OP_reg0) + byte(number)}
	}
	return []byte{byte(op.DW_OP_regx), byte(number)}
}

// pushParameter is for one that the optimizer has removed from a copy of the function.
func (m *machine) pushParameter(parameter *debuginfo.Entry) {
	isForIt := func(argument debuginfo.Argument) bool { return parameter != nil && argument.Parameter == parameter }
	m.pushOperand(m.argument(isForIt, false))
}
