package ehframe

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

// take consumes n bytes, and returns a buffer of them.
func (b *buffer) take(n uint64) buffer {
	if n > uint64(len(b.data)) {
		b.fail()
		return *b
	}
	taken := buffer{data: b.data[:n], address: b.address, failed: b.failed}
	b.data = b.data[n:]
	b.address += n
	return taken
}

func (b *buffer) fail() { *b = buffer{failed: true} }

// fixed reads an unsigned number of size bytes.
func (b *buffer) fixed(size uint64) uint64 {
	var raw [8]byte
	copy(raw[:], b.take(size).data)
	return binary.LittleEndian.Uint64(raw[:])
}

func (b *buffer) byte() byte { return byte(b.fixed(1)) }

// leb128 reads a number of variable length, and says how many bits it had.
func (b *buffer) leb128() (value uint64, bits int) {
	const payload, continues = 0x7f, 0x80
	for {
		next := b.byte()
		value |= uint64(next&payload) << bits
		bits += 7
		if next&continues == 0 {
			return value, bits
		}
	}
}

func (b *buffer) unsigned() uint64 {
	value, _ := b.leb128()
	return value
}

func (b *buffer) signed() int64 {
	value, bits := b.leb128()
	// Shifting up and down again extends the sign.
	unused := max(64-bits, 0)
	return int64(value) << unused >> unused
}

// block reads a length and that many bytes.
func (b *buffer) block() buffer { return b.take(b.unsigned()) }

// text reads a string that ends with NUL.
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

// pointer reads an address in one of those encodings.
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
	default:
		b.fail()
		return 0
	}
}
