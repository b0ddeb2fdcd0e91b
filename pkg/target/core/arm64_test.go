package core

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/target"
)

func forARM64(file []byte) []byte {
	binary.LittleEndian.PutUint16(file[18:], uint16(elf.EM_AARCH64)) // e_machine
	return file
}

func arm64ThreadNotes(id uint32, pc, threadPointer uint64) []byte {
	prstatus := make([]byte, 392)
	binary.LittleEndian.PutUint32(prstatus[32:], id)
	binary.LittleEndian.PutUint64(prstatus[368:], pc) // pr_reg.pc
	return append(note(elf.NT_PRSTATUS, prstatus), noteOf("LINUX\x00", 0x401, words(threadPointer, 0))...)
}

func TestEachThreadOfARM64HasTheThreadPointerThatFollowsIt(t *testing.T) {
	notes := append(arm64ThreadNotes(41, 0x1000, 0xa000), arm64ThreadNotes(42, 0x2000, 0xb000)...)
	file := openMadeUp(t, forARM64(makeCore(notes)), Options{})
	threads, _ := file.Threads()
	var got []target.Address
	for _, thread := range threads {
		got = append(got, thread.Registers.PC, thread.Registers.ThreadPointer)
	}
	diff := cmp.Diff([]target.Address{0x1000, 0xa000, 0x2000, 0xb000}, got)
	if diff != "" || file.Arch() != target.ARM64 {
		t.Errorf("the core is of %s, and its registers differ:\n%s", file.Arch(), diff)
	}
}

// With such pages, a small library has both its segments in the file's first page, and a large one a gap between them.
func TestACoreWithPagesOf64K(t *testing.T) {
	const page, small, large, stack = 0x10000, 0x100000, 0x200000, 0x700000
	const load, atPagesz, atExecfn = uint32(elf.PT_LOAD), 6, 31
	libraryOf := func(codeSize, variablesAt uint64) []byte {
		headers := elfHeaders(elf.ET_DYN,
			elf.Prog64{Type: load, Flags: uint32(elf.PF_X), Filesz: codeSize, Memsz: codeSize},
			elf.Prog64{Type: load, Flags: uint32(elf.PF_W), Off: codeSize, Vaddr: variablesAt, Filesz: 8, Memsz: page})
		variables := padded([]byte("first"), 0x1000)
		return forARM64(slices.Concat(padded(headers, int(codeSize)-4), []byte("code"), variables))
	}
	smallFile := libraryOf(0x2000, page+0x2000)
	largeFile := libraryOf(page+0x2000, 3*page+0x2000)
	smallPath := writeFile(t, "libsmall.so", smallFile)
	largePath := writeFile(t, "liblarge.so", largeFile)
	mappings := words(5, page,
		small, small+page, 0,
		small+page, small+2*page, 0,
		large, large+2*page, 0,
		large+2*page, large+3*page, 2,
		large+3*page, large+4*page, 1)
	for _, path := range []string{smallPath, smallPath, largePath, largePath, largePath} {
		mappings = append(mappings, path+"\x00"...)
	}
	notes := slices.Concat(arm64ThreadNotes(41, 0, 0), note(6, words(atPagesz, page, atExecfn, stack)),
		note(0x46494c45, mappings))
	file := openMadeUp(t, forARM64(makeCore(notes,
		madeUpSegment{start: small, size: page, dumped: smallFile[:0x1000]},
		madeUpSegment{start: small + page, size: page, dumped: padded(slices.Clone(smallFile), page)},
		madeUpSegment{start: small + 2*page, size: page},
		madeUpSegment{start: large, size: 2 * page, dumped: largeFile[:page]},
		madeUpSegment{start: large + 2*page, size: page},
		madeUpSegment{start: large + 3*page, size: page, dumped: padded(largeFile[page:], page)},
		madeUpSegment{start: stack, size: page, dumped: []byte("stack")},
	)), Options{})

	modules, _ := file.Modules()
	var bounds []target.Address
	for _, module := range modules {
		bounds = append(bounds, module.Start, module.End)
	}
	if diff := cmp.Diff([]target.Address{small, small + 2*page, large, large + 4*page}, bounds); diff != "" {
		t.Errorf("the modules differ:\n%s", diff)
	}
	expectMemory(t, file, small+0x2000-4, "code")
	expectMemory(t, file, large+page+0x2000-4, "code")
	expectMemory(t, file, large+3*page+0x2000, "first")
	// The .bss ends early in its last page, all of which the process has.
	expectMemory(t, file, small+3*page-4, "\x00\x00\x00\x00")
}
