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

// rebuilder appends sections to a file. It keeps the first error.
type rebuilder struct {
	memory   target.Memory
	abi      ABI
	start    target.Address
	bias     uint64
	programs []elf.Prog64
	file     []byte
	sections []elf.Section64
	names    []byte
	err      error
}

// ABI is what a rebuilt file needs of its processor's ABI.
type ABI interface {
	// IsImportRelocation reports whether a type of relocation fills a GOT slot with a symbol's address.
	IsImportRelocation(kind uint32) bool
}

// FromMemory makes a file of what a process has loaded.
func FromMemory(memory target.Memory, module target.Module, abi ABI) (target.File, error) {
	header, programs, ok := headers(memory, module.Start)
	first := slices.IndexFunc(programs, func(p elf.Prog64) bool { return elf.ProgType(p.Type) == elf.PT_LOAD })
	if !ok || first < 0 {
		return nil, errors.New("its header is not in memory")
	}
	r := &rebuilder{memory: memory, abi: abi, start: module.Start, bias: uint64(module.Start) - (programs[first].Vaddr - programs[first].Off), programs: programs, names: []byte{0}}
	header.Phoff = uint64(binary.Size(header))
	r.file, _ = binary.Append(make([]byte, header.Phoff), binary.LittleEndian, programs)
	r.sections = make([]elf.Section64, 1)
	for _, program := range programs {
		switch elf.ProgType(program.Type) {
		case elf.PT_DYNAMIC:
			r.addDynamic(r.read(program.Vaddr, program.Filesz))
		case elf.PT_GNU_EH_FRAME:
			r.addFrames(program)
		case elf.PT_NOTE:
			if notes := r.read(program.Vaddr, program.Filesz); bytes.Contains(notes, []byte("\x03\x00\x00\x00GNU\x00")) {
				r.add(".note.gnu.build-id", elf.SHT_NOTE, program.Vaddr, notes)
			}
		default:
		}
	}
	r.add(".shstrtab", elf.SHT_STRTAB, 0, append(slices.Clone(r.names), ".shstrtab\x00"...))
	header.Shoff, header.Shnum, header.Shstrndx, header.Shentsize = uint64(len(r.file)), uint16(len(r.sections)), uint16(len(r.sections)-1), uint16(binary.Size(elf.Section64{}))
	r.file, _ = binary.Append(r.file, binary.LittleEndian, r.sections)
	_, _ = binary.Encode(r.file, binary.LittleEndian, header)
	return Rebuilt{bytes.NewReader(r.file)}, r.err
}

// segmentAt gives a segment without a size for an address outside the file.
func (r *rebuilder) segmentAt(address uint64) elf.Prog64 {
	for _, program := range r.programs {
		if elf.ProgType(program.Type) == elf.PT_LOAD && address-program.Vaddr < program.Filesz {
			return program
		}
	}
	return elf.Prog64{Vaddr: address}
}

// read grows its result only as memory turns out to be there.
func (r *rebuilder) read(address, size uint64) (data []byte) {
	const largest, step = 512 << 20, 1 << 20
	if segment := r.segmentAt(address); r.err == nil && (size > segment.Vaddr+segment.Filesz-address || size > largest || len(r.file) > largest) {
		r.err = fmt.Errorf("a table of %d bytes does not fit its segment", size)
	}
	for done := uint64(0); r.err == nil && done < size; done += step {
		data = append(data, make([]byte, min(step, size-done))...)
		r.err = r.memory.ReadMemory(data[done:], target.Address(r.bias+address+done))
	}
	if r.err != nil {
		return nil
	}
	return data
}

func (r *rebuilder) word(address uint64) uint64 {
	return uint64(binary.LittleEndian.Uint32(append(r.read(address, 4), 0, 0, 0, 0)))
}

func (r *rebuilder) add(name string, kind elf.SectionType, address uint64, data []byte) *elf.Section64 {
	r.sections = append(r.sections, elf.Section64{Name: uint32(len(r.names)), Type: uint32(kind), Flags: uint64(elf.SHF_ALLOC), Addr: address, Off: uint64(len(r.file)), Size: uint64(len(data))})
	r.file, r.names = append(r.file, data...), append(r.names, name+"\x00"...)
	return &r.sections[len(r.sections)-1]
}

func (r *rebuilder) addFrames(index elf.Prog64) {
	// The index starts with the distance to the tables, in the one encoding that linkers use.
	frames := index.Vaddr + 4 + uint64(int32(r.word(index.Vaddr+4)))
	segment := r.segmentAt(frames)
	r.add(".eh_frame_hdr", elf.SHT_PROGBITS, index.Vaddr, r.read(index.Vaddr, index.Filesz))
	r.add(".eh_frame", elf.SHT_PROGBITS, frames, r.read(frames, segment.Vaddr+segment.Filesz-frames))
	r.add(".rodata", elf.SHT_PROGBITS, segment.Vaddr, r.read(segment.Vaddr, frames-segment.Vaddr))
}

func (r *rebuilder) addDynamic(entries []byte) {
	values := map[elf.DynTag]uint64{}
	for ; len(entries) >= 16; entries = entries[16:] {
		values[elf.DynTag(binary.LittleEndian.Uint64(entries))] = binary.LittleEndian.Uint64(entries[8:])
	}
	// glibc adds the bias to these where they lie.
	address := func(tag elf.DynTag) uint64 {
		if values[tag] >= uint64(r.start) {
			return values[tag] - r.bias
		}
		return values[tag]
	}
	var count uint64
	if hash := address(elf.DT_GNU_HASH); hash != 0 {
		count = r.addHash(hash)
	} else if hash := address(elf.DT_HASH); hash != 0 {
		count = r.word(hash + 4)
	}
	for table, size := range map[elf.DynTag]elf.DynTag{elf.DT_RELA: elf.DT_RELASZ, elf.DT_JMPREL: elf.DT_PLTRELSZ} {
		data := r.read(address(table), values[size])
		r.add(".rela", elf.SHT_RELA, address(table), data)
		count = max(count, r.addSlots(data))
	}
	r.add(".dynstr", elf.SHT_STRTAB, address(elf.DT_STRTAB), r.read(address(elf.DT_STRTAB), values[elf.DT_STRSZ]))
	names := uint32(len(r.sections) - 1)
	r.add(".dynsym", elf.SHT_DYNSYM, address(elf.DT_SYMTAB), r.read(address(elf.DT_SYMTAB), count*elf.Sym64Size)).Link = names
}

// addHash returns the number of symbols, which ends with the last chain.
func (r *rebuilder) addHash(hash uint64) uint64 {
	first, buckets := r.word(hash+4), hash+16+8*r.word(hash+8)
	chains, count := buckets+4*r.word(hash), uint64(0)
	for bucket := range slices.Chunk(r.read(buckets, chains-buckets), 4) {
		count = max(count, uint64(binary.LittleEndian.Uint32(bucket)))
	}
	for more := count >= first && count > 0; more && r.err == nil; count++ {
		more = r.word(chains+4*(count-first))&1 == 0
	}
	count = max(count, first)
	r.add(".gnu.hash", elf.SHT_GNU_HASH, hash, r.read(hash, chains+4*(count-first)-hash))
	return count
}

// addSlots marks the part of the global offset table that some relocations fill, and returns how many symbols they need.
func (r *rebuilder) addSlots(relocations []byte) (count uint64) {
	var slots []uint64
	for ; len(relocations) >= 24; relocations = relocations[24:] {
		info := binary.LittleEndian.Uint64(relocations[8:])
		if r.abi.IsImportRelocation(elf.R_TYPE64(info)) {
			slots, count = append(slots, binary.LittleEndian.Uint64(relocations)), max(count, uint64(elf.R_SYM64(info))+1)
		}
	}
	if len(slots) > 0 {
		r.add(".got", elf.SHT_NOBITS, slices.Min(slots), nil).Size = slices.Max(slots) + 8 - slices.Min(slots)
	}
	return count
}
