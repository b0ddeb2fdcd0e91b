package elffile

import "debug/elf"

// ThreadLocalOffsets gives the place, in the file's block of thread-local storage, of each variable of a name.
func (f *File) ThreadLocalOffsets(name string) []uint64 {
	table := f.staticSymbols()
	var offsets []uint64
	for i := range table.count() {
		isDefined := table.kind(i) == elf.STT_TLS && table.section(i) != elf.SHN_UNDEF
		if isDefined && string(table.name(i)) == name {
			offsets = append(offsets, table.address(i))
		}
	}
	return offsets
}
