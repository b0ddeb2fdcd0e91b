package python

import (
	"encoding/binary"
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

// Bit fields of PyASCIIObject.state. The kind is the size of a character in bytes.
const (
	kindShift  = 2
	kindMask   = 7
	compactBit = 1 << 5
	asciiBit   = 1 << 6
)

// Bounds for what is read from a target.
const (
	maxBytes      = 1 << 20
	maxCharacters = 4096
)

// bytes reads a bytes object.
func (in *interpreter) bytes(object target.Address) ([]byte, bool) {
	f := in.fields
	size := in.At(object).Int64(f.Sized.Size)
	if !in.hasType(object, in.bytesType) || size < 0 {
		return nil, false
	}
	data := make([]byte, min(size, maxBytes))
	err := in.ReadMemory(data, object.Add(f.Bytes.Data.Offset))
	return data, err == nil
}

// text reads a compact string, whose characters follow its header. It gives "" for any other object.
func (in *interpreter) text(object target.Address) string {
	f := in.fields
	header := in.At(object)
	state := header.Uint32(f.ASCII.State)
	length := min(header.Int64(f.ASCII.Length), maxCharacters)
	if !in.hasType(object, in.stringType) || state&compactBit == 0 || length < 0 {
		return ""
	}
	headerSize := f.Compact.Whole.Size
	if state&asciiBit != 0 {
		headerSize = f.ASCII.Whole.Size
	}
	width := int(state >> kindShift & kindMask)
	raw := make([]byte, width*int(length))
	if in.ReadMemory(raw, object.Add(headerSize)) != nil {
		return ""
	}
	return decodeName(raw, width)
}

// decodeName reads characters of 1, 2 or 4 bytes each. No function or file has a NUL in its name,
// so one shows that the bytes are not the string's, and gives "".
func decodeName(raw []byte, width int) string {
	if width != 1 && width != 2 && width != 4 {
		return ""
	}
	characters := make([]rune, 0, len(raw)/width)
	for part := range slices.Chunk(raw, width) {
		var wide [4]byte
		copy(wide[:], part)
		characters = append(characters, rune(binary.LittleEndian.Uint32(wide[:])))
	}
	if slices.Contains(characters, 0) {
		return ""
	}
	return string(characters)
}
