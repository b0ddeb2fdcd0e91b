package elffile

import (
	"debug/elf"
	"fmt"
	"iter"
	"slices"
)

// Bias returns what to add to the file's addresses when its first byte is mapped at start.
func (f *File) Bias(start uint64) uint64 {
	for _, program := range f.elf.Progs {
		if program.Type == elf.PT_LOAD {
			return start - (program.Vaddr - program.Off)
		}
	}
	return start
}

// ReadLoaded fills p with what the file puts at an address.
func (f *File) ReadLoaded(p []byte, address uint64) error {
	for _, program := range f.elf.Progs {
		if program.Type == elf.PT_LOAD && within(address, program.Vaddr, program.Filesz) {
			_, err := program.ReadAt(p, int64(address-program.Vaddr))
			return err
		}
	}
	return fmt.Errorf("%s has nothing at %#x", f.Path, address)
}

// TextInParts ranges over the code, and the address of each part. The parts overlap by more than an instruction.
// Each is valid until the next.
func (f *File) TextInParts() iter.Seq2[uint64, []byte] {
	const partSize, overlap = 1 << 20, 16
	return func(yield func(uint64, []byte) bool) {
		address, size := f.Text()
		buffer := make([]byte, partSize+overlap)
		for done := uint64(0); done < size; done += partSize {
			part := buffer[:min(size-done, partSize+overlap)]
			if f.ReadLoaded(part, address+done) != nil || !yield(address+done, part) {
				return
			}
		}
	}
}

// EndOfRelocatedConstants gives the end of the data that only the dynamic linker writes, or 0.
func (f *File) EndOfRelocatedConstants() uint64 {
	for _, program := range f.elf.Progs {
		if program.Type == elf.PT_GNU_RELRO {
			return program.Vaddr + program.Memsz
		}
	}
	return 0
}

// ThreadLocalBlock describes the file's thread-local storage. The alignment is at least 1.
func (f *File) ThreadLocalBlock() (size, alignment int64) {
	for _, program := range f.elf.Progs {
		if program.Type == elf.PT_TLS {
			return int64(program.Memsz), max(int64(program.Align), 1)
		}
	}
	return 0, 1
}

// within reports whether an address lies in the size bytes from start. Unlike start+size, it cannot overflow.
func within(address, start, size uint64) bool { return address >= start && address-start < size }

// Segments returns where the file lies when it is mapped at start.
func (f *File) Segments(start uint64) []elf.ProgHeader {
	bias := f.Bias(start)
	var segments []elf.ProgHeader
	for _, program := range f.elf.Progs {
		if program.Type == elf.PT_LOAD {
			segment := program.ProgHeader
			segment.Vaddr += bias
			segments = append(segments, segment)
		}
	}
	return segments
}

// WritableSegments returns the data and bss among [File.Segments].
func (f *File) WritableSegments(start uint64) []elf.ProgHeader {
	return slices.DeleteFunc(f.Segments(start), func(segment elf.ProgHeader) bool {
		return segment.Flags&elf.PF_W == 0
	})
}

// Static reports whether a program needs no dynamic linker, and so holds the C library itself.
func (f *File) Static() bool {
	return !slices.ContainsFunc(f.elf.Progs, func(program *elf.Prog) bool { return program.Type == elf.PT_INTERP })
}
