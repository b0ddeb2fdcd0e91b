package core

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/pkg/target"
)

// The numbers in this file are those of elf(5) and the kernel's headers, and not the package's own constants.

const (
	elfHeaderSize     = 64
	programHeaderSize = 56
)

func encode[T elf.Header64 | []elf.Prog64 | []uint32 | []uint64](value T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, value)
	return data
}

func words(values ...uint64) []byte { return encode(values) }

func padded(data []byte, size int) []byte { return append(data, make([]byte, size-len(data))...) }

func elfHeaders(kind elf.Type, programs ...elf.Prog64) []byte {
	header := elf.Header64{
		Type:      uint16(kind),
		Machine:   uint16(elf.EM_X86_64),
		Version:   uint32(elf.EV_CURRENT),
		Phoff:     elfHeaderSize,
		Phentsize: programHeaderSize,
		Phnum:     uint16(len(programs)),
	}
	copy(header.Ident[:], elf.ELFMAG)
	header.Ident[elf.EI_CLASS] = byte(elf.ELFCLASS64)
	header.Ident[elf.EI_DATA] = byte(elf.ELFDATA2LSB)
	header.Ident[elf.EI_VERSION] = byte(elf.EV_CURRENT)
	return append(encode(header), encode(programs)...)
}

func note(kind elf.NType, body []byte) []byte { return noteOf("CORE\x00", kind, body) }

func noteOf(owner string, kind elf.NType, body []byte) []byte {
	header := encode([]uint32{uint32(len(owner)), uint32(len(body)), uint32(kind)})
	return slices.Concat(header, padded([]byte(owner), 8), padded(body, (len(body)+3)&^3))
}

func threadNote(id uint32, pc uint64) []byte {
	prstatus := make([]byte, 336)
	binary.LittleEndian.PutUint32(prstatus[32:], id)
	binary.LittleEndian.PutUint64(prstatus[240:], pc) // pr_reg.rip
	return note(elf.NT_PRSTATUS, prstatus)
}

func processNote(pid, parent uint32, commandLine string) []byte {
	prpsinfo := make([]byte, 136)
	binary.LittleEndian.PutUint32(prpsinfo[24:], pid)
	binary.LittleEndian.PutUint32(prpsinfo[28:], parent)
	copy(prpsinfo[56:], commandLine)
	return note(elf.NT_PRPSINFO, prpsinfo)
}

func segfaultNote(address uint64) []byte {
	const sigsegv, notMapped = 11, 1
	return note(0x53494749, padded(words(sigsegv, notMapped, address), 128))
}

func auxvNote(programName uint64) []byte {
	const atExecfn = 31
	return note(6, words(atExecfn, programName))
}

// mappingNote says that one file is mapped, from its first byte on.
func mappingNote(path string, start, end uint64) []byte {
	return note(0x46494c45, append(words(1, 4096, start, end, 0), path+"\x00"...))
}

// madeUpSegment has size bytes of memory, of which the core holds the first ones.
type madeUpSegment struct {
	start  uint64
	size   uint64
	dumped []byte
}

// makeCore lays a core out as the kernel does: the headers, the notes, then the memory.
func makeCore(notes []byte, segments ...madeUpSegment) []byte {
	bodyOffset := elfHeaderSize + programHeaderSize*(1+len(segments))
	programs := []elf.Prog64{{Type: uint32(elf.PT_NOTE), Off: uint64(bodyOffset), Filesz: uint64(len(notes))}}
	body := bytes.Clone(notes)
	for _, s := range segments {
		programs = append(programs, elf.Prog64{
			Type:   uint32(elf.PT_LOAD),
			Off:    uint64(bodyOffset + len(body)),
			Vaddr:  s.start,
			Filesz: uint64(len(s.dumped)),
			Memsz:  s.size,
		})
		body = append(body, s.dumped...)
	}
	return append(elfHeaders(elf.ET_CORE, programs...), body...)
}

func writeFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func openMadeUp(t *testing.T, content []byte, options Options) *File {
	t.Helper()
	file, err := OpenWith(writeFile(t, "core", content), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func expectMemory(t *testing.T, file *File, addr target.Address, want string) {
	t.Helper()
	// The buffer does not start as zeros, so that zeros must have been read.
	got := bytes.Repeat([]byte{'?'}, len(want))
	if err := file.ReadMemory(got, addr); err != nil || string(got) != want {
		t.Errorf("at %v lies %.40q with the error %v, want %.40q", addr, got, err, want)
	}
}
