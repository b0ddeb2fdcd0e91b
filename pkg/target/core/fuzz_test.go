package core

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/pkg/target"
)

func encoded[T elf.Header64 | []elf.Prog64 | []uint32 | []uint64](value T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, value)
	return data
}

// smallCore has one thread, and one module whose file is not there.
func smallCore() []byte {
	note := func(kind elf.NType, body []byte) []byte {
		return slices.Concat(encoded([]uint32{5, uint32(len(body)), uint32(kind)}), []byte("CORE\x00\x00\x00\x00"), body)
	}
	file := func(kind elf.Type, programs ...elf.Prog64) []byte {
		header := elf.Header64{Type: uint16(kind), Machine: uint16(elf.EM_X86_64), Version: 1, Phoff: 64, Phentsize: 56, Phnum: uint16(len(programs))}
		copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
		return append(encoded(header), encoded(programs)...)
	}
	const registersSize = 27 * 8 // x86-64's user_regs_struct
	const start, length = 0x1000, 400
	module := append(file(elf.ET_DYN, elf.Prog64{Type: uint32(elf.PT_LOAD), Filesz: length}, elf.Prog64{Type: uint32(elf.PT_DYNAMIC), Vaddr: 232, Filesz: 48}, elf.Prog64{Type: uint32(elf.PT_GNU_EH_FRAME), Vaddr: 360, Filesz: 8}),
		encoded([]uint64{uint64(elf.DT_GNU_HASH), 280, uint64(elf.DT_SYMTAB), 312, uint64(elf.DT_STRTAB), 8, 1 | 1<<32, 0, 1 | 1<<32})...)
	notes := slices.Concat(note(elf.NT_PRSTATUS, make([]byte, statusRegisters+registersSize)), note(elf.NT_PRPSINFO, make([]byte, 64)), note(noteSignal, make([]byte, 24)),
		note(noteAuxv, encoded([]uint64{31, start + 300})), note(noteFiles, append(encoded([]uint64{1, 4096, start, start + length, 0}), "/\x01\x01\x00"...)))
	return slices.Concat(file(elf.ET_CORE, elf.Prog64{Type: uint32(elf.PT_NOTE), Off: 176, Filesz: uint64(len(notes))},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Off: uint64(176 + len(notes)), Vaddr: start, Filesz: length, Memsz: length}), notes, module, make([]byte, length-len(module)))
}

func FuzzCore(f *testing.F) {
	f.Add(smallCore())
	f.Fuzz(func(t *testing.T, data []byte) {
		file := &File{data: data, opened: map[target.Address]openedModule{}}
		defer func() {
			file.data = nil
			_ = file.Close()
		}()
		if err := file.parse(); bytes.Equal(data, smallCore()) && (err != nil || len(file.modules) != 1) {
			t.Fatalf("the seed has %d modules: %v", len(file.modules), err)
		} else if err != nil {
			return
		}
		file.Environment()
		for _, module := range file.modules {
			file.openOnce(module)
		}
		for _, s := range file.segments {
			_ = file.ReadMemory(make([]byte, 100), s.end()-50)
		}
	})
}
