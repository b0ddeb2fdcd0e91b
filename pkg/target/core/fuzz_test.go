package core

import (
	"debug/elf"
	"slices"
	"testing"
)

// smallModule has the tables from which a file is rebuilt, in 400 bytes.
func smallModule() []byte {
	const (
		strings     = 8
		dynamic     = 232
		hashTable   = 280
		symbols     = 312
		unwindIndex = 360
		size        = 400
	)
	headers := elfHeaders(elf.ET_DYN,
		elf.Prog64{Type: uint32(elf.PT_LOAD), Filesz: size},
		elf.Prog64{Type: uint32(elf.PT_DYNAMIC), Vaddr: dynamic, Filesz: hashTable - dynamic},
		elf.Prog64{Type: uint32(elf.PT_GNU_EH_FRAME), Vaddr: unwindIndex, Filesz: 8})
	dynamicEntries := words(
		uint64(elf.DT_GNU_HASH), hashTable,
		uint64(elf.DT_SYMTAB), symbols,
		uint64(elf.DT_STRTAB), strings)
	// The hash table has no Bloom filter, and one bucket with only symbol 1 in it.
	hash := encode([]uint32{1, 1, 0, 0, 1, 1})
	return padded(slices.Concat(headers, dynamicEntries, hash), size)
}

// seedCore has a note of each type, and one module whose file is not there.
func seedCore() []byte {
	const start = 0x1000
	module := smallModule()
	size := uint64(len(module))
	notes := slices.Concat(
		threadNote(41, start),
		processNote(41, 1, "solver"),
		segfaultNote(0),
		auxvNote(start+300),
		mappingNote("/\x01\x01", start, start+size))
	return makeCore(notes, madeUpSegment{start: start, size: size, dumped: module})
}

func TestTheFuzzersSeedHasAModule(t *testing.T) {
	if modules := openMadeUp(t, seedCore(), Options{}).modules; len(modules) != 1 {
		t.Errorf("its modules are %+v", modules)
	}
}

// FuzzCore looks for panics and endless loops.
func FuzzCore(f *testing.F) {
	f.Add(seedCore())
	f.Fuzz(func(_ *testing.T, data []byte) {
		file := newFile(data, Options{})
		defer func() {
			// The data is not mapped, so Close must not unmap it.
			file.data = nil
			_ = file.Close()
		}()
		if err := file.parse(); err != nil {
			return
		}
		file.Environment()
		for _, module := range file.modules {
			file.fileOf(module)
		}
		for _, s := range file.segments {
			_ = file.ReadMemory(make([]byte, 100), s.end()-50)
		}
	})
}
