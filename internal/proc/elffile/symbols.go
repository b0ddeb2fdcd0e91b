package elffile

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"iter"
	"slices"
	"sort"
	"strings"
)

// Symbol is a function or a variable that the file defines.
type Symbol struct {
	Name          string
	Address, Size uint64
	binding       elf.SymBind
}

// symbolTable decodes entries on demand. debug/elf would build a string for
// each of them, which costs more than the rest of a look at a job.
type symbolTable struct {
	entries, names []byte
}

func (f *File) symbolTable(kind elf.SectionType) symbolTable {
	section := f.elf.SectionByType(kind)
	if section == nil || int(section.Link) >= len(f.elf.Sections) {
		return symbolTable{}
	}
	return symbolTable{sectionData(section), sectionData(f.elf.Sections[section.Link])}
}

func (f *File) loadStaticSymbols() symbolTable {
	table := f.symbolTable(elf.SHT_SYMTAB)
	if table.count() == 0 && f.separate() != nil {
		return f.separate().symbolTable(elf.SHT_SYMTAB)
	}
	return table
}

func (t symbolTable) count() int { return len(t.entries) / elf.Sym64Size }

func (t symbolTable) name(i int) []byte {
	if i >= t.count() {
		return nil
	}
	offset := int(binary.LittleEndian.Uint32(t.entries[i*elf.Sym64Size:]))
	name, _, _ := bytes.Cut(t.names[min(offset, len(t.names)):], []byte{0})
	return name
}

// defined returns entry i if it is a function or variable of this file.
func (t symbolTable) defined(i int) (Symbol, bool) {
	entry := t.entries[i*elf.Sym64Size:]
	kind, section := elf.ST_TYPE(entry[4]), elf.SectionIndex(binary.LittleEndian.Uint16(entry[6:]))
	if section == elf.SHN_UNDEF || section == elf.SHN_ABS || kind != elf.STT_FUNC && kind != elf.STT_OBJECT && kind != elf.STT_GNU_IFUNC {
		return Symbol{}, false
	}
	name, _, _ := bytes.Cut(t.name(i), []byte("@"))
	return Symbol{
		Name: string(name), binding: elf.ST_BIND(entry[4]),
		Address: binary.LittleEndian.Uint64(entry[8:]), Size: binary.LittleEndian.Uint64(entry[16:]),
	}, true
}

func (t symbolTable) scan(name string) (Symbol, bool) {
	if !bytes.Contains(t.names, []byte(name+"\x00")) {
		return Symbol{}, false
	}
	for i := range t.count() {
		if string(t.name(i)) == name {
			if symbol, ok := t.defined(i); ok {
				return symbol, true
			}
		}
	}
	return Symbol{}, false
}

// gnuHash lets most look-ups fail without reading the symbol table at all.
type gnuHash struct {
	buckets, chains []byte
	firstSymbol     uint32
}

func (f *File) loadHash() gnuHash {
	data := sectionData(f.elf.SectionByType(elf.SHT_GNU_HASH))
	if len(data) < 16 {
		return gnuHash{}
	}
	buckets := 16 + 8*uint64(binary.LittleEndian.Uint32(data[8:]))
	chains := buckets + 4*uint64(binary.LittleEndian.Uint32(data))
	if chains > uint64(len(data)) {
		return gnuHash{}
	}
	return gnuHash{data[buckets:chains], data[chains:], binary.LittleEndian.Uint32(data[4:])}
}

// Exported finds a symbol that the file offers to the dynamic linker.
func (f *File) Exported(name string) (Symbol, bool) {
	table := f.hash()
	if len(table.buckets) == 0 {
		return f.dynamic().scan(name)
	}
	hash := uint32(5381)
	for i := range len(name) {
		hash = hash*33 + uint32(name[i])
	}
	index := binary.LittleEndian.Uint32(table.buckets[4*(int(hash)%(len(table.buckets)/4)):])
	for ; index >= table.firstSymbol && index != 0 && 4*int(index-table.firstSymbol)+4 <= len(table.chains); index++ {
		link := binary.LittleEndian.Uint32(table.chains[4*int(index-table.firstSymbol):])
		if link|1 == hash|1 && string(f.dynamic().name(int(index))) == name {
			return f.dynamic().defined(int(index))
		}
		if link&1 != 0 {
			break
		}
	}
	return Symbol{}, false
}

// Lookup finds a symbol, exported or not.
func (f *File) Lookup(name string) (Symbol, bool) {
	if symbol, ok := f.Exported(name); ok {
		return symbol, true
	}
	found, known := f.unexported.Load(name)
	if !known {
		found, _ = f.static().scan(name)
		f.unexported.Store(name, found)
	}
	return found.(Symbol), found.(Symbol).Name != ""
}

// WithPrefix ranges over the symbols, exported or not, whose names start with a prefix.
func (f *File) WithPrefix(prefix string) iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		for _, table := range []symbolTable{f.static(), f.dynamic()} {
			for i := range table.count() {
				if !bytes.HasPrefix(table.name(i), []byte(prefix)) {
					continue
				}
				if symbol, ok := table.defined(i); ok && !yield(symbol) {
					return
				}
			}
		}
	}
}

func (f *File) sortSymbols() []Symbol {
	symbols := make([]Symbol, 0, f.dynamic().count()+f.static().count())
	for _, table := range []symbolTable{f.dynamic(), f.static()} {
		for i := range table.count() {
			if symbol, ok := table.defined(i); ok && symbol.Size > 0 {
				symbols = append(symbols, symbol)
			}
		}
	}
	slices.SortFunc(symbols, func(a, b Symbol) int {
		if a.Address != b.Address {
			return cmp.Compare(a.Address, b.Address)
		}
		return compareAliases(a, b)
	})
	return slices.CompactFunc(symbols, func(a, b Symbol) bool { return a.Address == b.Address })
}

func compareAliases(a, b Symbol) int {
	return cmp.Or(cmp.Compare(a.obscurity(), b.obscurity()), cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
}

// obscurity ranks the aliases of one address: the public name is the least obscure.
func (s Symbol) obscurity() int {
	underscores := len(s.Name) - len(strings.TrimLeft(s.Name, "_"))
	if s.binding == elf.STB_LOCAL {
		return 100 + underscores
	}
	return underscores
}

// SymbolAt finds the symbol that covers an address. The nearest one will not
// do: in a stripped file it is usually another function.
func (f *File) SymbolAt(address uint64) (Symbol, bool) {
	// Sorting costs as much as this many scans, and a hung job has few places.
	const scans = 100
	var last Symbol
	if known, ok := f.scanned.Load(address); ok {
		last = known.(Symbol)
	} else if f.scans.Add(1) <= scans {
		last = f.scanUpTo(address)
		f.scanned.Store(address, last)
	} else if symbols := f.byAddress(); len(symbols) > 0 {
		last = symbols[max(sort.Search(len(symbols), func(i int) bool { return symbols[i].Address > address })-1, 0)]
	}
	if address-last.Address >= last.Size {
		return Symbol{}, false
	}
	return last, true
}

// scanUpTo finds the last symbol that does not start after an address.
func (f *File) scanUpTo(address uint64) (last Symbol) {
	tables := []symbolTable{f.dynamic(), f.static()}
	// Going backwards skips most names, because tables tend to rise.
	for _, table := range slices.Backward(tables) {
		for i := table.count() - 1; i >= 0; i-- {
			if start := binary.LittleEndian.Uint64(table.entries[i*elf.Sym64Size+8:]); start > address || start < last.Address || start == 0 {
				continue
			}
			if symbol, ok := table.defined(i); ok && symbol.Size > 0 && (symbol.Address > last.Address || compareAliases(symbol, last) < 0) {
				last = symbol
			}
		}
	}
	return last
}

func (f *File) loadImports() map[uint64]string {
	imports := map[uint64]string{}
	for _, section := range f.elf.Sections {
		if section.Type != elf.SHT_RELA || section.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		const entrySize = 24
		for data := sectionData(section); len(data) >= entrySize; data = data[entrySize:] {
			info := binary.LittleEndian.Uint64(data[8:])
			if kind := elf.R_X86_64(elf.R_TYPE64(info)); kind == elf.R_X86_64_JMP_SLOT || kind == elf.R_X86_64_GLOB_DAT {
				imports[binary.LittleEndian.Uint64(data)] = string(f.dynamic().name(int(elf.R_SYM64(info))))
			}
		}
	}
	return imports
}

// ImportAt names the symbol that the dynamic linker stores in a GOT slot.
func (f *File) ImportAt(slot uint64) (string, bool) {
	name, ok := f.imports()[slot]
	return name, ok
}

// Imports reports whether the file takes from others a symbol that starts with any of the prefixes.
func (f *File) Imports(prefixes ...string) bool {
	names := f.importNames()
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		i, _ := slices.BinarySearch(names, prefix)
		return i < len(names) && strings.HasPrefix(names[i], prefix)
	})
}

// InGOT reports whether an address is a slot of the global offset table.
func (f *File) InGOT(address uint64) bool {
	return slices.ContainsFunc(f.elf.Sections, func(s *elf.Section) bool {
		return strings.HasPrefix(s.Name, ".got") && address-s.Addr < s.Size
	})
}
