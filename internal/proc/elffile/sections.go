package elffile

import "debug/elf"

// maxSectionSize bounds what one compressed section may expand to.
const maxSectionSize = 4 << 30

// sectionData gives nil for a section that is absent or cannot be read.
func sectionData(section *elf.Section) []byte {
	if section == nil || section.Type == elf.SHT_NOBITS || section.Size > maxSectionSize {
		return nil
	}
	data, err := section.Data()
	if err != nil {
		return nil
	}
	return data
}

// ReadOnlyData returns the file's .rodata, which holds its constant texts.
func (f *File) ReadOnlyData() []byte { return f.readOnlyData() }

// Text gives the address and the size of the file's .text, which holds its functions but not its PLT. Both may be 0.
func (f *File) Text() (address, size uint64) {
	section := f.elf.Section(".text")
	if section == nil {
		return 0, 0
	}
	return section.Addr, section.Size
}

// Section is the content of a section, and the address at which it is loaded.
type Section struct {
	Data    []byte
	Address uint64
}

// UnwindSections are a file's unwind tables. Either may be empty.
type UnwindSections struct {
	// Frames is .eh_frame, and Index is .eh_frame_hdr, its search table.
	Frames, Index Section
}

// UnwindSections returns the file's unwind tables.
func (f *File) UnwindSections() UnwindSections { return f.unwindSections() }

func (f *File) loadUnwindSections() UnwindSections {
	return UnwindSections{Frames: f.loadSection(".eh_frame"), Index: f.loadSection(".eh_frame_hdr")}
}

func (f *File) loadSection(name string) Section {
	section := f.elf.Section(name)
	if section == nil {
		return Section{}
	}
	return Section{Data: sectionData(section), Address: section.Addr}
}
