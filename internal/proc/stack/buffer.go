package stack

import (
	"bytes"
	"encoding/binary"
)

// buffer reads the encodings of .eh_frame. After a read past the end it gives
// zeros and stays failed.
type buffer struct {
	data []byte
	// address is where data[0] lies in the file's address space.
	address uint64
	failed  bool
}

func (b *buffer) take(n uint64) buffer {
	if n > uint64(len(b.data)) {
		*b = buffer{failed: true}
		return *b
	}
	taken := buffer{data: b.data[:n], address: b.address, failed: b.failed}
	b.data, b.address = b.data[n:], b.address+n
	return taken
}

func (b *buffer) fixed(size uint64) uint64 {
	var raw [8]byte
	copy(raw[:], b.take(size).data)
	return binary.LittleEndian.Uint64(raw[:])
}

func (b *buffer) byte() byte { return byte(b.fixed(1)) }

func (b *buffer) leb128() (value uint64, bits int) {
	for more := true; more; bits += 7 {
		next := b.byte()
		value, more = value|uint64(next&0x7f)<<bits, next&0x80 != 0
	}
	return value, bits
}

func (b *buffer) unsigned() uint64 {
	value, _ := b.leb128()
	return value
}

func (b *buffer) signed() int64 {
	value, bits := b.leb128()
	shift := max(64-bits, 0)
	return int64(value) << shift >> shift
}

// block reads a length and that many bytes.
func (b *buffer) block() buffer { return b.take(b.unsigned()) }

func (b *buffer) text() string {
	text, _, _ := bytes.Cut(b.data, []byte{0})
	b.take(uint64(len(text)) + 1)
	return string(text)
}

// The DW_EH_PE pointer encodings: a format, and what the value is relative to.
const (
	formatMask     = 0x0f
	formatAbsolute = 0x00
	formatULEB     = 0x01
	formatUint16   = 0x02
	formatUint32   = 0x03
	formatUint64   = 0x04
	formatSLEB     = 0x09
	formatInt16    = 0x0a
	formatInt32    = 0x0b
	formatInt64    = 0x0c
	relativeMask   = 0x70
	relativeToPC   = 0x10
	relativeToData = 0x30
	encodingOmit   = 0xff
)

func (b *buffer) pointer(encoding byte) uint64 {
	if encoding == encodingOmit {
		return 0
	}
	var base uint64
	if encoding&relativeMask == relativeToPC {
		base = b.address
	}
	switch encoding & formatMask {
	case formatAbsolute, formatUint64, formatInt64:
		return base + b.fixed(8)
	case formatULEB:
		return base + b.unsigned()
	case formatUint16:
		return base + b.fixed(2)
	case formatUint32:
		return base + b.fixed(4)
	case formatSLEB:
		return base + uint64(b.signed())
	case formatInt16:
		return base + uint64(int16(b.fixed(2)))
	case formatInt32:
		return base + uint64(int32(b.fixed(4)))
	}
	*b = buffer{failed: true}
	return 0
}
