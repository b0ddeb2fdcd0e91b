package elffile

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
)

// ImportAt names the symbol that the dynamic linker stores in a GOT slot.
func (f *File) ImportAt(slot uint64) (string, bool) {
	name, ok := f.importsBySlot()[slot]
	return name, ok
}

// SlotOf gives the GOT slot in which the dynamic linker stores the address of a symbol.
func (f *File) SlotOf(name string) (uint64, bool) {
	for slot, imported := range f.importsBySlot() {
		if imported == name && f.InGOT(slot) {
			return slot, true
		}
	}
	return 0, false
}

// Imports reports whether the file takes from others a symbol that starts with any of the prefixes.
func (f *File) Imports(prefixes ...string) bool {
	names := f.importNames()
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		i, _ := slices.BinarySearch(names, prefix)
		return i < len(names) && strings.HasPrefix(names[i], prefix)
	})
}

// Needs reports whether the file leaves any of some names to the dynamic linker. Unlike [File.Imports] it reads no
// relocations, so it is quick for any file, and it also sees a function whose address is only stored.
func (f *File) Needs(names ...string) bool {
	return slices.ContainsFunc(names, f.needs)
}

func (f *File) needs(name string) bool {
	needed, isKnown := f.needed.Load(name)
	if !isKnown {
		needed = f.dynamicSymbols().leavesUndefined(name)
		f.needed.Store(name, needed)
	}
	return needed.(bool)
}

// HasVersion reports whether the file defines or needs a version of symbols.
func (f *File) HasVersion(name string) bool {
	return bytes.Contains(f.dynamicSymbols().names, []byte(name+"\x00"))
}

// InGOT reports whether an address is a slot of the global offset table.
func (f *File) InGOT(address uint64) bool {
	return slices.ContainsFunc(f.elf.Sections, func(section *elf.Section) bool {
		return strings.HasPrefix(section.Name, ".got") && within(address, section.Addr, section.Size)
	})
}

func (f *File) loadImports() map[uint64]string {
	const relaSize = 24 // An Elf64_Rela is an address, the type and symbol in one word, and an addend.
	imports := map[uint64]string{}
	for _, section := range f.elf.Sections {
		if section.Type != elf.SHT_RELA || section.Flags&elf.SHF_ALLOC == 0 {
			continue
		}
		for data := sectionData(section); len(data) >= relaSize; data = data[relaSize:] {
			slot := binary.LittleEndian.Uint64(data)
			info := binary.LittleEndian.Uint64(data[8:])
			if f.abi.IsImportRelocation(elf.R_TYPE64(info)) {
				imports[slot] = string(f.dynamicSymbols().name(int(elf.R_SYM64(info))))
			}
		}
	}
	return imports
}

func (f *File) sortImportNames() []string { return slices.Sorted(maps.Values(f.importsBySlot())) }
