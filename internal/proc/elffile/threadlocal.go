package elffile

import (
	"debug/elf"
	"encoding/binary"
)

// ThreadLocalOffsets gives the place, in the file's block of thread-local storage, of each variable of a name.
func (f *File) ThreadLocalOffsets(name string) []uint64 {
	table := f.staticSymbols()
	var offsets []uint64
	for i := range table.count() {
		entry := table.entries[i*elf.Sym64Size:]
		section := elf.SectionIndex(binary.LittleEndian.Uint16(entry[symbolSection:]))
		isDefined := elf.ST_TYPE(entry[symbolInfo]) == elf.STT_TLS && section != elf.SHN_UNDEF
		if isDefined && string(table.name(i)) == name {
			offsets = append(offsets, table.address(i))
		}
	}
	return offsets
}
