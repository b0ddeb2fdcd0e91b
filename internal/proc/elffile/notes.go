package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"iter"
)

// Note is one entry of a note segment.
type Note struct {
	Owner string
	Type  elf.NType
	Body  []byte
}

// Notes ranges over a note segment, up to any damage.
func Notes(data []byte) iter.Seq[Note] {
	return func(yield func(Note) bool) {
		note, rest, ok := cutNote(data)
		for ok && yield(note) {
			note, rest, ok = cutNote(rest)
		}
	}
}

// cutNote decodes the first note: the sizes of its owner and its body, its type, then the two, padded to 4 bytes.
func cutNote(data []byte) (note Note, rest []byte, ok bool) {
	const headerSize = 12
	if len(data) < headerSize {
		return Note{}, nil, false
	}
	ownerSize := uint64(binary.LittleEndian.Uint32(data))
	bodySize := uint64(binary.LittleEndian.Uint32(data[4:]))
	bodyStart := headerSize + padded(ownerSize)
	if bodyStart+bodySize > uint64(len(data)) {
		return Note{}, nil, false
	}
	note = Note{
		Owner: CString(data[headerSize:bodyStart]),
		Type:  elf.NType(binary.LittleEndian.Uint32(data[8:])),
		Body:  data[bodyStart : bodyStart+bodySize],
	}
	return note, tail(data, bodyStart+padded(bodySize)), true
}

func padded(size uint64) uint64 { return (size + 3) &^ 3 }

// tail returns the data from an offset on, which is nothing if the offset lies beyond its end.
func tail(data []byte, offset uint64) []byte { return data[min(offset, uint64(len(data))):] }

// CString returns data up to its first NUL.
func CString(data []byte) string {
	text, _, _ := bytes.Cut(data, []byte{0})
	return string(text)
}
