package linkmap

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

// Rebuilt stands for a file that is gone. It has what the dynamic linker and C++
// exceptions need in memory: exported symbols, imports and unwind tables.
type Rebuilt struct{ *bytes.Reader }

// Close implements [target.File].
func (Rebuilt) Close() error { return nil }

// ABI is what a rebuilt file needs of its processor's ABI.
type ABI interface {
	// IsImportRelocation reports whether a type of relocation fills a GOT slot with a symbol's address.
	IsImportRelocation(kind uint32) bool
}

// rebuilder appends sections to a file. Its addresses are the file's own. It keeps the first error.
type rebuilder struct {
	memory target.Memory
	abi    ABI
	loaded headers
	bias   uint64

	file         []byte
	sections     []elf.Section64
	sectionNames []byte
	err          error
}

// FromMemory makes a file of what a process has loaded.
func FromMemory(memory target.Memory, module target.Module, abi ABI) (target.File, error) {
	loaded, found := readHeaders(memory, module.Start)
	bias, loads := loaded.bias()
	if !found || !loads {
		return nil, errors.New("its header is not in memory")
	}
	r := &rebuilder{memory: memory, abi: abi, loaded: loaded, bias: uint64(bias)}
	r.begin()
	for _, program := range loaded.programs {
		switch elf.ProgType(program.Type) {
		case elf.PT_DYNAMIC:
			r.addDynamic(program)
		case elf.PT_GNU_EH_FRAME:
			r.addUnwindTables(program)
		case elf.PT_NOTE:
			r.addBuildID(program)
		default: // No other segment holds a table that is needed.
		}
	}
	r.finish()
	return Rebuilt{Reader: bytes.NewReader(r.file)}, r.err
}

// begin leaves room for the ELF header, and writes the table of segments after it.
func (r *rebuilder) begin() {
	r.file = make([]byte, binary.Size(r.loaded.file))
	r.file, _ = binary.Append(r.file, binary.LittleEndian, r.loaded.programs)
	// The first section and the first name are always empty.
	r.sections = []elf.Section64{{}}
	r.sectionNames = []byte{0}
}

// finish writes the table of sections and the ELF header.
func (r *rebuilder) finish() {
	const name = ".shstrtab"
	r.addSection(name, elf.SHT_STRTAB, 0, slices.Concat(r.sectionNames, []byte(name+"\x00")))

	header := r.loaded.file
	header.Phoff = uint64(binary.Size(header))
	header.Shoff = uint64(len(r.file))
	header.Shentsize = uint16(binary.Size(elf.Section64{}))
	header.Shnum = uint16(len(r.sections))
	header.Shstrndx = header.Shnum - 1
	r.file, _ = binary.Append(r.file, binary.LittleEndian, r.sections)
	_, _ = binary.Encode(r.file, binary.LittleEndian, header)
}

// addSection returns the section's header, which may be changed until the next is added.
func (r *rebuilder) addSection(name string, kind elf.SectionType, address uint64, data []byte) *elf.Section64 {
	r.sections = append(r.sections, elf.Section64{
		Name:  uint32(len(r.sectionNames)),
		Type:  uint32(kind),
		Flags: uint64(elf.SHF_ALLOC),
		Addr:  address,
		Off:   uint64(len(r.file)),
		Size:  uint64(len(data)),
	})
	r.file = append(r.file, data...)
	r.sectionNames = append(r.sectionNames, name+"\x00"...)
	return &r.sections[len(r.sections)-1]
}

// copySection adds a section with what the process holds at its address.
func (r *rebuilder) copySection(name string, kind elf.SectionType, address, size uint64) *elf.Section64 {
	return r.addSection(name, kind, address, r.read(address, size))
}

func (r *rebuilder) addBuildID(segment elf.Prog64) {
	const buildIDTypeAndOwner = "\x03\x00\x00\x00GNU\x00"
	notes := r.read(segment.Vaddr, segment.Filesz)
	if bytes.Contains(notes, []byte(buildIDTypeAndOwner)) {
		r.addSection(".note.gnu.build-id", elf.SHT_NOTE, segment.Vaddr, notes)
	}
}

// addUnwindTables also adds the constants, which precede .eh_frame in its segment.
func (r *rebuilder) addUnwindTables(index elf.Prog64) {
	if r.err != nil {
		return
	}
	// After four bytes the index has the distance to .eh_frame, in the one encoding that linkers use.
	pointer := index.Vaddr + 4
	frames := pointer + uint64(int32(r.read32(pointer)))
	if r.forgiveAbsence() {
		return
	}
	start, end := r.segmentAround(frames)
	r.copyIfResident(".eh_frame_hdr", index.Vaddr, index.Filesz)
	r.copyIfResident(".eh_frame", frames, end-frames)
	r.copyIfResident(".rodata", start, frames-start)
}

// ErrNotResident is wrapped by a target's error for a page that only its file has, which must not be asked.
var ErrNotResident = errors.New("its page would have to be fetched from a file system that does not answer")

// copyIfResident is for a section that the process need never have read. The symbols are worth having without it.
func (r *rebuilder) copyIfResident(name string, address, size uint64) {
	if r.err != nil {
		return
	}
	data := r.read(address, size)
	if !r.forgiveAbsence() {
		r.addSection(name, elf.SHT_PROGBITS, address, data)
	}
}

// forgiveAbsence clears the error for a page that is not resident, and reports whether that was the error.
func (r *rebuilder) forgiveAbsence() bool {
	isAbsent := errors.Is(r.err, ErrNotResident)
	if isAbsent {
		r.err = nil
	}
	return isAbsent
}

// segmentAround gives an empty range for an address that the file does not fill.
func (r *rebuilder) segmentAround(address uint64) (start, end uint64) {
	for _, program := range r.loaded.programs {
		if isLoad(program) && address >= program.Vaddr && address-program.Vaddr < program.Filesz {
			return program.Vaddr, program.Vaddr + program.Filesz
		}
	}
	return address, address
}

// read gives nil after any error. It grows its result only as memory turns out
// to be there, because a damaged size must not cause a huge allocation.
func (r *rebuilder) read(address, size uint64) []byte {
	const maxSize, step = 512 << 20, 1 << 20
	if r.err != nil {
		return nil
	}
	_, segmentEnd := r.segmentAround(address)
	if size > segmentEnd-address || size > maxSize || len(r.file) > maxSize {
		r.err = fmt.Errorf("a table of %d bytes does not fit its segment", size)
		return nil
	}
	var data []byte
	for done := uint64(0); done < size; done += step {
		data = append(data, make([]byte, min(step, size-done))...)
		r.err = r.memory.ReadMemory(data[done:], target.Address(r.bias+address+done))
		if r.err != nil {
			return nil
		}
	}
	return data
}

// read32 gives 0 after any error.
func (r *rebuilder) read32(address uint64) uint64 {
	data := r.read(address, 4)
	if data == nil {
		return 0
	}
	return uint64(binary.LittleEndian.Uint32(data))
}
