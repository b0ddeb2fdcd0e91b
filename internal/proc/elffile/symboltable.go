package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"iter"
)

// symbolTable decodes entries on demand. debug/elf would build a string for
// each of them, which costs more than all the rest of a pass over a job.
type symbolTable struct {
	entries, names []byte
}

// Offsets in an Elf64_Sym.
const (
	symbolInfo    = 4
	symbolSection = 6
	symbolValue   = 8
	symbolSize    = 16
)

func (f *File) loadSymbolTable(kind elf.SectionType) symbolTable {
	section := f.elf.SectionByType(kind)
	if section == nil || int(section.Link) >= len(f.elf.Sections) {
		return symbolTable{}
	}
	return symbolTable{entries: sectionData(section), names: sectionData(f.elf.Sections[section.Link])}
}

func (f *File) loadStaticSymbols() symbolTable {
	table := f.loadSymbolTable(elf.SHT_SYMTAB)
	if table.count() == 0 && f.debugFile() != nil {
		return f.debugFile().loadSymbolTable(elf.SHT_SYMTAB)
	}
	return table
}

func (t symbolTable) count() int { return len(t.entries) / elf.Sym64Size }

// name gives nothing for an entry that does not exist.
func (t symbolTable) name(i int) []byte {
	if i >= t.count() {
		return nil
	}
	offset := binary.LittleEndian.Uint32(t.entries[i*elf.Sym64Size:])
	name, _, _ := bytes.Cut(tail(t.names, uint64(offset)), []byte{0})
	return name
}

func (t symbolTable) address(i int) uint64 {
	return binary.LittleEndian.Uint64(t.entries[i*elf.Sym64Size+symbolValue:])
}

func (t symbolTable) section(i int) elf.SectionIndex {
	return elf.SectionIndex(binary.LittleEndian.Uint16(t.entries[i*elf.Sym64Size+symbolSection:]))
}

func (t symbolTable) kind(i int) elf.SymType {
	return elf.ST_TYPE(t.entries[i*elf.Sym64Size+symbolInfo])
}

// defined returns entry i if it is a function or variable of this file.
func (t symbolTable) defined(i int) (Symbol, bool) {
	entry := t.entries[i*elf.Sym64Size:]
	section := t.section(i)
	if section == elf.SHN_UNDEF || section == elf.SHN_ABS {
		return Symbol{}, false
	}
	kind := t.kind(i)
	if kind != elf.STT_FUNC && kind != elf.STT_OBJECT && kind != elf.STT_GNU_IFUNC {
		return Symbol{}, false
	}
	unversioned, _, _ := bytes.Cut(t.name(i), []byte("@"))
	return Symbol{
		Name:    string(unversioned),
		Address: t.address(i),
		Size:    binary.LittleEndian.Uint64(entry[symbolSize:]),
		binding: elf.ST_BIND(entry[symbolInfo]),
	}, true
}

// scan finds a symbol by name, without any index.
func (t symbolTable) scan(name string) (Symbol, bool) {
	// Most names are absent, which one search of the strings shows faster.
	if !bytes.Contains(t.names, []byte(name+"\x00")) {
		return Symbol{}, false
	}
	for i := range t.count() {
		if string(t.name(i)) != name {
			continue
		}
		if symbol, ok := t.defined(i); ok {
			return symbol, true
		}
	}
	return Symbol{}, false
}

// leavesUndefined reports whether the table has a name that another file must define.
func (t symbolTable) leavesUndefined(name string) bool {
	if !bytes.Contains(t.names, []byte(name+"\x00")) {
		return false
	}
	for i := range t.count() {
		if t.section(i) == elf.SHN_UNDEF && string(t.name(i)) == name {
			return true
		}
	}
	return false
}

// ExportedWithPrefix ranges over the functions and variables that the file offers under a prefix.
func (f *File) ExportedWithPrefix(prefix string) iter.Seq[Symbol] {
	return func(yield func(Symbol) bool) {
		table := f.dynamicSymbols()
		for i := range table.count() {
			if !bytes.HasPrefix(table.name(i), []byte(prefix)) {
				continue
			}
			symbol, isDefined := table.defined(i)
			if isDefined && !yield(symbol) {
				return
			}
		}
	}
}
