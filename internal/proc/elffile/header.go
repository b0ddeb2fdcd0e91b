package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"strings"
)

// HeaderPage is how much of a file's start [CheckSame] compares.
const HeaderPage = 4096

// ErrDifferentFile means that a path no longer holds what the process loaded.
var ErrDifferentFile = errors.New("it is not the file that the process loaded (it was rebuilt or replaced)")

// CheckSame compares a file with the first bytes of a loaded module. They hold the segment
// sizes, the section table's position and any build id. With that, either may be stripped.
func CheckSame(file io.ReaderAt, loaded []byte) error {
	stored := make([]byte, len(loaded))
	n, _ := file.ReadAt(stored, 0)
	if HasBuildID(loaded) {
		const sectionsOffset, flags, sectionCount, end = 40, 48, 60, 64
		copy(stored[sectionsOffset:flags], loaded[sectionsOffset:])
		copy(stored[sectionCount:end], loaded[sectionCount:])
	}
	if len(loaded) > 0 && (n == 0 || !bytes.Equal(stored[:n], loaded[:n])) {
		return ErrDifferentFile
	}
	return nil
}

// HasBuildID reports whether the start of a file holds a build id.
func HasBuildID(start []byte) bool {
	var header elf.Header64
	_, err := binary.Decode(start, binary.LittleEndian, &header)
	from := func(offset uint64) []byte { return start[min(offset, uint64(len(start))):] }
	for i := uint64(0); err == nil && i < uint64(header.Phnum); i++ {
		var program elf.Prog64
		_, err = binary.Decode(from(header.Phoff+i*uint64(binary.Size(program))), binary.LittleEndian, &program)
		if notes := from(program.Off); elf.ProgType(program.Type) == elf.PT_NOTE && buildIDIn(notes[:min(program.Filesz, uint64(len(notes)))]) != "" {
			return true
		}
	}
	return false
}

func buildIDIn(notes []byte) string {
	const gnuBuildID = 3
	for note := range Notes(notes) {
		if note.Owner == "GNU" && note.Type == gnuBuildID {
			return hex.EncodeToString(note.Body)
		}
	}
	return ""
}

// Architecture names a processor as people do.
//
// Deprecated: use the error of processors.ByMachine.
func Architecture(machine elf.Machine, class elf.Class) string {
	name, known := map[elf.Machine]string{
		elf.EM_AARCH64: "arm64 (AArch64)", elf.EM_PPC64: "ppc64 (POWER)", elf.EM_RISCV: "riscv64 (RISC-V)", elf.EM_386: "32-bit x86 (i386)", elf.EM_S390: "s390x",
	}[machine]
	if machine == elf.EM_X86_64 && class == elf.ELFCLASS32 {
		return "x32"
	} else if !known {
		return strings.ToLower(strings.TrimPrefix(machine.String(), "EM_"))
	}
	return name
}
