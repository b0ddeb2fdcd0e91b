package elffile

import "debug/elf"

// Libraries names those that the dynamic linker loads for the file, by their sonames.
func (f *File) Libraries() []string {
	names, _ := f.elf.DynString(elf.DT_NEEDED)
	return names
}

// Soname is the name by which other files ask for this one, or empty.
func (f *File) Soname() string {
	names, _ := f.elf.DynString(elf.DT_SONAME)
	if len(names) == 0 {
		return ""
	}
	return names[0]
}
