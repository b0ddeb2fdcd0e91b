package fakeproc

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"maps"
	"slices"
)

// Every library has one segment, in which addresses equal offsets in the file.
const (
	// Text is where [Library.Code] lies, and GOT is the slot of the first import.
	Text = 0x1000
	GOT  = 0x2000
	// LoadedSize is how much of the file is loaded. BSSEnd is where the zeros after that end.
	LoadedSize = 0x3000
	BSSEnd     = 0x5000

	// tablesStart leaves room for the ELF header and the table of segments.
	tablesStart = 0x200
)

// Library describes an ELF file.
type Library struct {
	Code    []byte
	Symbols []Symbol
	// Imports get a GOT slot each.
	Imports []string
	BuildID []byte
	// Frames become .eh_frame and its index. They must be in the order of their addresses.
	Frames []Frame
	// Extra has sections that are not loaded, such as those of DWARF, by name.
	Extra map[string][]byte
	// Static leaves out the request for a dynamic linker.
	Static bool
	// FarData is the address of a page of zeros in a segment of its own, or 0.
	FarData uint64
	// Machine is x86-64 if left out.
	Machine elf.Machine
}

// Symbol is a function or a variable.
type Symbol struct {
	Name          string
	Address, Size uint64
	// Local keeps the symbol from the dynamic linker. A library without such symbols is stripped.
	Local bool
}

// writer appends sections to a file.
type writer struct {
	file     []byte
	segments []elf.Prog64
	sections []elf.Section64
	names    stringTable
}

// Bytes encodes the library.
func (l Library) Bytes() []byte {
	w := &writer{file: make([]byte, tablesStart), sections: []elf.Section64{{}}}
	w.names.add("")
	w.segments = []elf.Prog64{{
		Type:   uint32(elf.PT_LOAD),
		Flags:  uint32(elf.PF_R | elf.PF_W | elf.PF_X),
		Filesz: LoadedSize,
		Memsz:  BSSEnd,
	}}
	if l.FarData != 0 {
		far := elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_W), Vaddr: l.FarData, Memsz: 0x1000}
		w.segments = append(w.segments, far)
	}
	if !l.Static {
		w.addSegment(elf.PT_INTERP, w.add(".interp", elf.SHT_PROGBITS, []byte("ld.so\x00")))
	}
	if l.BuildID != nil {
		const gnuBuildID = 3
		note := slices.Concat(encode([]uint32{4, uint32(len(l.BuildID)), gnuBuildID}), []byte("GNU\x00"), l.BuildID)
		w.addSegment(elf.PT_NOTE, w.add(".note.gnu.build-id", elf.SHT_NOTE, note))
	}
	w.addDynamic(l)
	w.addFrames(l.Frames)
	w.padTo(Text)
	w.add(".text", elf.SHT_PROGBITS, l.Code)
	w.padTo(GOT)
	w.add(".got", elf.SHT_PROGBITS, make([]byte, 8*len(l.Imports)))
	w.padTo(LoadedSize)
	if slices.ContainsFunc(l.Symbols, func(symbol Symbol) bool { return symbol.Local }) {
		w.addSymbols(".symtab", elf.SHT_SYMTAB, l.Symbols)
	}
	for _, name := range slices.Sorted(maps.Keys(l.Extra)) {
		w.add(name, elf.SHT_PROGBITS, l.Extra[name])
	}
	return w.finish(cmp.Or(l.Machine, elf.EM_X86_64))
}

// padTo panics if the file is already longer.
func (w *writer) padTo(size int) { w.file = append(w.file, make([]byte, size-len(w.file))...) }

func (w *writer) end() uint64 { return uint64(len(w.file)) }

func (w *writer) add(name string, kind elf.SectionType, data []byte) elf.Section64 {
	section := elf.Section64{
		Name:  w.names.add(name),
		Type:  uint32(kind),
		Flags: uint64(elf.SHF_ALLOC),
		Addr:  w.end(),
		Off:   w.end(),
		Size:  uint64(len(data)),
	}
	w.sections = append(w.sections, section)
	w.file = append(w.file, data...)
	return section
}

func (w *writer) addSegment(kind elf.ProgType, section elf.Section64) {
	w.segments = append(w.segments, elf.Prog64{
		Type:   uint32(kind),
		Off:    section.Off,
		Vaddr:  section.Addr,
		Filesz: section.Size,
		Memsz:  section.Size,
	})
}

// addSymbols takes a symbol without an address for an import.
func (w *writer) addSymbols(name string, kind elf.SectionType, symbols []Symbol) (table, names elf.Section64) {
	var texts stringTable
	entries := []elf.Sym64{{Name: texts.add("")}}
	for _, symbol := range symbols {
		entry := elf.Sym64{
			Name:  texts.add(symbol.Name),
			Info:  elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC),
			Value: symbol.Address,
			Size:  symbol.Size,
		}
		if symbol.Local {
			entry.Info = elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC)
		}
		if symbol.Address != 0 {
			entry.Shndx = 1
		}
		entries = append(entries, entry)
	}
	names = w.add(name+".names", elf.SHT_STRTAB, texts)
	table = w.add(name, kind, encode(entries))
	last := len(w.sections) - 1
	w.sections[last].Link = uint32(last - 1)
	return table, names
}

func (w *writer) addDynamic(l Library) {
	var imports []Symbol
	var relocations []elf.Rela64
	for i, name := range l.Imports {
		imports = append(imports, Symbol{Name: name})
		relocations = append(relocations, elf.Rela64{
			Off:  uint64(GOT + 8*i),
			Info: elf.R_INFO(uint32(1+i), uint32(elf.R_X86_64_JMP_SLOT)),
		})
	}
	exports := slices.DeleteFunc(slices.Clone(l.Symbols), func(symbol Symbol) bool { return symbol.Local })
	symbols, names := w.addSymbols(".dynsym", elf.SHT_DYNSYM, slices.Concat(imports, exports))
	hash := w.add(".gnu.hash", elf.SHT_GNU_HASH, gnuHash(1+len(imports), exports))
	rela := w.add(".rela.plt", elf.SHT_RELA, encode(relocations))
	w.addSegment(elf.PT_DYNAMIC, w.add(".dynamic", elf.SHT_DYNAMIC, encode([]elf.Dyn64{
		{Tag: int64(elf.DT_SYMTAB), Val: symbols.Addr},
		{Tag: int64(elf.DT_STRTAB), Val: names.Addr},
		{Tag: int64(elf.DT_STRSZ), Val: names.Size},
		{Tag: int64(elf.DT_GNU_HASH), Val: hash.Addr},
		{Tag: int64(elf.DT_JMPREL), Val: rela.Addr},
		{Tag: int64(elf.DT_PLTRELSZ), Val: rela.Size},
	})))
}

// gnuHash makes a table with one bucket and no Bloom filter.
func gnuHash(firstSymbol int, symbols []Symbol) []byte {
	header := []uint32{1, uint32(firstSymbol), 0, 0}
	if len(symbols) == 0 {
		return encode(append(header, 0))
	}
	var chain []uint32
	for _, symbol := range symbols {
		hash := uint32(5381)
		for _, letter := range []byte(symbol.Name) {
			hash = hash*33 + uint32(letter)
		}
		chain = append(chain, hash&^1)
	}
	chain[len(chain)-1] |= 1
	return encode(slices.Concat(header, []uint32{uint32(firstSymbol)}, chain))
}

func (w *writer) finish(machine elf.Machine) []byte {
	const name = ".shstrtab"
	w.add(name, elf.SHT_STRTAB, slices.Concat(w.names, []byte(name+"\x00")))
	header := elf.Header64{
		Type:      uint16(elf.ET_DYN),
		Machine:   uint16(machine),
		Version:   uint32(elf.EV_CURRENT),
		Phoff:     uint64(binary.Size(elf.Header64{})),
		Phentsize: uint16(binary.Size(elf.Prog64{})),
		Phnum:     uint16(len(w.segments)),
		Shoff:     w.end(),
		Shentsize: uint16(binary.Size(elf.Section64{})),
		Shnum:     uint16(len(w.sections)),
		Shstrndx:  uint16(len(w.sections) - 1),
	}
	copy(header.Ident[:], elf.ELFMAG)
	header.Ident[elf.EI_CLASS] = byte(elf.ELFCLASS64)
	header.Ident[elf.EI_DATA] = byte(elf.ELFDATA2LSB)
	header.Ident[elf.EI_VERSION] = byte(elf.EV_CURRENT)
	copy(w.file, slices.Concat(encode(header), encode(w.segments)))
	return append(w.file, encode(w.sections)...)
}

type stringTable []byte

// add returns the text's offset.
func (t *stringTable) add(text string) uint32 {
	offset := len(*t)
	*t = append(*t, text+"\x00"...)
	return uint32(offset)
}
