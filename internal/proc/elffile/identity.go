package elffile

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math"
)

// HeaderPage is how much of a file's start [CheckSame] compares.
const HeaderPage = 4096

// ErrDifferentFile means that a path no longer holds what the process loaded.
var ErrDifferentFile = errors.New("it is not the file that the process loaded (it was rebuilt or replaced)")

// CheckSame compares a file with the first bytes of a loaded module. They hold the segment sizes,
// the section table's position and any build id. If there is a build id, either of the two may be stripped.
func CheckSame(file io.ReaderAt, loaded []byte) error {
	if len(loaded) == 0 {
		return nil
	}
	stored := make([]byte, len(loaded))
	// A small file is shorter than a page.
	n, _ := file.ReadAt(stored, 0)
	if HasBuildID(loaded) {
		copySectionTableFields(stored, loaded)
	}
	if n == 0 || !bytes.Equal(stored[:n], loaded[:n]) {
		return ErrDifferentFile
	}
	return nil
}

// copySectionTableFields makes two ELF headers agree in what stripping changes.
func copySectionTableFields(to, from []byte) {
	const (
		shoff, shoffEnd    = 40, 48
		shnum, shstrndxEnd = 60, 64
	)
	copy(to[shoff:shoffEnd], from[shoff:])
	copy(to[shnum:shstrndxEnd], from[shnum:])
}

// HasBuildID reports whether the start of a file holds a build id.
func HasBuildID(start []byte) bool {
	var header elf.Header64
	if _, err := binary.Decode(start, binary.LittleEndian, &header); err != nil {
		return false
	}
	table := tail(start, header.Phoff)
	for range header.Phnum {
		var program elf.Prog64
		size, err := binary.Decode(table, binary.LittleEndian, &program)
		if err != nil {
			return false
		}
		table = table[size:]
		content := tail(start, program.Off)
		content = content[:min(program.Filesz, uint64(len(content)))]
		if elf.ProgType(program.Type) == elf.PT_NOTE && buildIDIn(content) != "" {
			return true
		}
	}
	return false
}

func buildIDIn(notes []byte) string {
	const gnuBuildID = 3 // NT_GNU_BUILD_ID
	for note := range Notes(notes) {
		if note.Owner == "GNU" && note.Type == gnuBuildID {
			return hex.EncodeToString(note.Body)
		}
	}
	return ""
}

func (f *File) buildID() string { return buildIDIn(sectionData(f.elf.Section(".note.gnu.build-id"))) }

// Identity names this exact build: by build id or, as many builds have none, by
// a hash of its code. Installers rewrite paths elsewhere in the file.
func (f *File) Identity() string { return f.identity() }

func (f *File) findIdentity() string {
	if id := f.buildID(); id != "" {
		return "build-id-" + id
	}
	var content io.Reader = io.NewSectionReader(f.reader, 0, math.MaxInt64)
	if code := f.elf.Section(".text"); code != nil {
		content = code.Open()
	}
	const keptBytes = 20
	sum := sha256.New()
	_, _ = io.Copy(sum, content)
	return "sha256-" + hex.EncodeToString(sum.Sum(nil)[:keptBytes])
}
