package amd64

// x86asm lacks many newer instructions, and misreads the lengths and addresses of others. But all instructions behind
// an escape share one grammar, so this file takes them apart without knowing what they do.

import (
	"encoding/binary"
	"slices"

	"golang.org/x/arch/x86/x86asm"
)

// scheme is the kind of escape that comes before an opcode.
type scheme uint8

const (
	legacy scheme = iota
	vex
	evex
	xop
)

// The tables of opcodes, by the numbers that VEX, EVEX and XOP give them.
const (
	map0F       = 1
	map0F38     = 2
	map0F3A     = 3
	mapHalves   = 5
	mapHalves2  = 6
	mapXOPByte  = 8
	mapXOP      = 9
	mapXOPDword = 10
)

// The prefixes that choose among the instructions of one opcode, by their numbers in VEX.
const (
	noPrefix = iota
	prefix66
	prefixF3
	prefixF2
)

// The bits of a REX prefix that extend the numbers of registers.
const (
	extendsBase = 1 << iota
	extendsIndex
	extendsReg
)

// encoding is the parts of one instruction.
type encoding struct {
	scheme                  scheme
	table, selector, opcode byte
	// escapeAt is the number of plain prefixes.
	escapeAt int
	length   int
	// reg, rm and vvvv are numbers of registers. rm is one only without a memory operand.
	reg, rm, vvvv byte
	memory        x86asm.Mem
	hasMemory     bool
	// compressed says that the displacement counts in units which depend on the instruction.
	compressed bool
	// broadcasts says that one element in memory fills a vector.
	broadcasts bool
}

// parser reads one instruction. Past the end of the code it reads zeros.
type parser struct {
	encoding
	code       []byte
	extensions byte
	// addressRegisters is the first register of the width that addresses have.
	addressRegisters x86asm.Reg
}

// parseEncoding gives false for an instruction without an escape, and for one of APX.
func parseEncoding(code []byte) (encoding, bool) {
	p := parser{code: code, addressRegisters: x86asm.RAX}
	p.readPrefixes()
	if !p.readEscape() {
		return encoding{}, false
	}
	p.opcode = p.take()
	if p.hasOperandByte() {
		p.readOperands()
	}
	p.length += p.immediateBytes()
	return p.encoding, p.length <= len(code)
}

func (p *parser) peek() byte {
	if p.length >= len(p.code) {
		return 0
	}
	return p.code[p.length]
}

func (p *parser) take() byte {
	next := p.peek()
	p.length++
	return next
}

func (p *parser) readPrefixes() {
	for ; ; p.length++ {
		switch p.peek() {
		case 0x66:
			p.selector = max(p.selector, prefix66)
		case 0xf3:
			p.selector = prefixF3
		case 0xf2:
			p.selector = prefixF2
		case 0x64:
			p.memory.Segment = x86asm.FS
		case 0x65:
			p.memory.Segment = x86asm.GS
		case 0x67:
			p.addressRegisters = x86asm.EAX
		case 0x26, 0x2e, 0x36, 0x3e, 0xf0:
		default:
			p.escapeAt = p.length
			return
		}
	}
}

func (p *parser) readEscape() bool {
	switch first := p.take(); first {
	case 0xc5:
		p.scheme = vex
		p.table = map0F
		p.extensions = ^p.peek() >> 5 & extendsReg
		p.readSelector()
		return true
	case 0xc4:
		p.readLongEscape(vex, 0x1f)
		return p.table >= map0F && p.table <= map0F3A
	case 0x8f:
		// With a lower number in that place it is a pop.
		p.readLongEscape(xop, 0x1f)
		return p.table >= mapXOPByte && p.table <= mapXOPDword
	case 0x62:
		return p.readEVEX()
	default:
		return p.readLegacyEscape(first)
	}
}

func (p *parser) readLongEscape(kind scheme, tableBits byte) {
	p.scheme = kind
	p.extensions = ^p.peek() >> 5
	p.table = p.take() & tableBits
	p.readSelector()
}

func (p *parser) readSelector() {
	p.vvvv = ^p.peek() >> 3 & 0xf
	p.selector = p.take() & 3
}

func (p *parser) readEVEX() bool {
	// APX has a table of its own, and two bits for the registers from r16 on. One of them counts as the table's here.
	const lowIndex, broadcast = 4, 0x10
	p.readLongEscape(evex, 0xf)
	hasLowIndex := p.length <= len(p.code) && p.code[p.length-1]&lowIndex != 0
	p.broadcasts = p.take()&broadcast != 0
	return hasLowIndex && slices.Contains([]byte{map0F, map0F38, map0F3A, mapHalves, mapHalves2}, p.table)
}

func (p *parser) readLegacyEscape(first byte) bool {
	if x86asm.Prefix(first).IsREX() {
		p.extensions = first & (extendsBase | extendsIndex | extendsReg)
		first = p.take()
	}
	p.table = map0F
	switch p.peek() {
	case 0x38:
		p.table = map0F38
		p.length++
	case 0x3a:
		p.table = map0F3A
		p.length++
	}
	return first == 0x0f
}

// hasOperandByte holds for each legacy instruction that is not left to x86asm.
func (e *encoding) hasOperandByte() bool { return !e.is(vex, map0F, 0x77) }

// has reports whether the instruction has any of some opcodes.
func (e *encoding) has(table byte, opcodes ...byte) bool {
	return e.table == table && slices.Contains(opcodes, e.opcode)
}

// is does so for one scheme.
func (e *encoding) is(kind scheme, table byte, opcodes ...byte) bool {
	return e.scheme == kind && e.has(table, opcodes...)
}

// extended gives the number of a register from its low three bits.
func (p *parser) extended(bits, extension byte) byte {
	if p.extensions&extension != 0 {
		return bits&7 + 8
	}
	return bits & 7
}

// readOperands reads the ModRM byte, and the SIB byte and the displacement that may follow.
func (p *parser) readOperands() {
	const (
		noDisplacement, shortDisplacement, longDisplacement, noMemory = 0, 1, 2, 3
		hasIndexByte, noBase                                          = 4, 5
	)
	operands := p.take()
	mode := operands >> 6
	p.reg = p.extended(operands>>3, extendsReg)
	p.rm = p.extended(operands, extendsBase)
	p.hasMemory = mode != noMemory
	if !p.hasMemory {
		return
	}
	base := operands
	withoutBase := x86asm.RIP
	if operands&7 == hasIndexByte {
		base = p.readIndex()
		withoutBase = 0
	}
	p.memory.Base = p.addressRegisters + x86asm.Reg(p.extended(base, extendsBase))
	if mode == noDisplacement && base&7 == noBase {
		p.memory.Base = withoutBase
		mode = longDisplacement
	}
	switch mode {
	case shortDisplacement:
		p.memory.Disp = int64(int8(p.take()))
		p.compressed = p.scheme == evex
	case longDisplacement:
		raw := [...]byte{p.take(), p.take(), p.take(), p.take()}
		p.memory.Disp = int64(int32(binary.LittleEndian.Uint32(raw[:])))
	}
}

// readIndex gives the SIB byte, whose low bits are the base's.
func (p *parser) readIndex() byte {
	const noIndex = 4
	sib := p.take()
	p.memory.Scale = 1 << (sib >> 6)
	if index := p.extended(sib>>3, extendsIndex); index != noIndex {
		p.memory.Index = p.addressRegisters + x86asm.Reg(index)
	}
	return sib
}

func (e *encoding) immediateBytes() int {
	switch {
	case e.table == map0F3A, e.table == mapXOPByte:
		return 1
	case e.table == mapXOPDword:
		return 4
	case e.has(map0F, 0x70, 0x71, 0x72, 0x73, 0xc2, 0xc4, 0xc5, 0xc6):
		return 1
	case e.is(legacy, map0F, 0x78) && e.selector != noPrefix:
		// AMD's extrq and insertq.
		return 2
	default:
		return 0
	}
}
