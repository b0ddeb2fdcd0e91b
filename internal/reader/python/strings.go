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

// text reads a name. It gives "" for any object but a compact string. No function or file has a NUL in its name,
// so one shows that the bytes are not the string's.
func (in *interpreter) text(object target.Address) string {
	characters, _ := in.characters(object, maxCharacters)
	return nameOf(characters)
}

func nameOf(characters []rune) string {
	if slices.Contains(characters, 0) {
		return ""
	}
	return string(characters)
}

// characters reads the start of a compact string, whose characters follow its header.
func (in *interpreter) characters(object target.Address, most int64) ([]rune, bool) {
	f := in.fields
	header := in.At(object)
	state := header.Uint32(f.ASCII.State)
	length := min(header.Int64(f.ASCII.Length), most)
	if !in.hasType(object, in.stringType) || state&compactBit == 0 || length < 0 {
		return nil, false
	}
	headerSize := f.Compact.Whole.Size
	if state&asciiBit != 0 {
		headerSize = f.ASCII.Whole.Size
	}
	width := int(state >> kindShift & kindMask)
	raw := make([]byte, width*int(length))
	if in.ReadMemory(raw, object.Add(headerSize)) != nil {
		return nil, false
	}
	return decodeCharacters(raw, width)
}

// decodeCharacters reads those of 1, 2 or 4 bytes each.
func decodeCharacters(raw []byte, width int) ([]rune, bool) {
	if width != 1 && width != 2 && width != 4 {
		return nil, false
	}
	characters := make([]rune, 0, len(raw)/width)
	for part := range slices.Chunk(raw, width) {
		var wide [4]byte
		copy(wide[:], part)
		characters = append(characters, rune(binary.LittleEndian.Uint32(wide[:])))
	}
	return characters, true
}
