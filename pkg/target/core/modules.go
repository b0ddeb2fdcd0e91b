package core

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"slices"
	"sort"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// header returns what the core holds of the page at start.
func (f *File) header(start target.Address) []byte {
	dumped, _ := f.dumpedFrom(start)
	return dumped[:min(len(dumped), elffile.HeaderPage)]
}

type openedModule struct {
	file target.File
	err  error
	// variable lists the ranges that the process could write.
	variable []elf.ProgHeader
}

func (f *File) openOnce(module target.Module) openedModule {
	opened, ok := f.opened[module.Start]
	if ok {
		return opened
	}
	if opened.file, opened.err = f.OpenModule(module); opened.err == nil {
		var parsed *elffile.File
		if _, isRebuilt := opened.file.(linkmap.Rebuilt); isRebuilt {
			opened.err = fs.ErrNotExist
		} else if parsed, opened.err = elffile.New(opened.file, module.Path); opened.err == nil {
			opened.variable = parsed.WritableSegments(uint64(module.Start))
		}
	}
	f.opened[module.Start] = opened
	return opened
}

// readFromModule reads code and constants that the core left to their file.
// Variables are never taken from there: the file has only their first values.
func (f *File) readFromModule(p []byte, addr target.Address) (int, error) {
	i := sort.Search(len(f.mappings), func(i int) bool { return f.mappings[i].Start > addr }) - 1
	if i < 0 {
		return 0, errNotDumped
	}
	mapping := f.mappings[i]
	if addr >= mapping.End {
		return f.readUntouched(p, addr, mapping.End)
	}
	p = p[:min(uint64(len(p)), uint64(mapping.End-addr))]
	for _, module := range f.modules {
		if addr < module.Start || addr >= module.End {
			continue
		}
		opened := f.openOnce(module)
		if opened.err != nil {
			return 0, fmt.Errorf("%w, and %s cannot be used: %w", errNotDumped, module.Path, opened.err)
		}
		for _, variable := range opened.variable {
			if uint64(addr) < variable.Vaddr+variable.Memsz && variable.Vaddr < uint64(addr)+uint64(len(p)) {
				return 0, errFiltered
			}
		}
		if n, _ := opened.file.ReadAt(p, int64(mapping.Offset+uint64(addr-mapping.Start))); n > 0 {
			return n, nil
		}
	}
	return 0, errNotDumped
}

// readUntouched gives zeros for the .bss behind a module's last mapping. The kernel leaves
// that out if nothing has written to it, even where it dumps other such memory, as the stack.
func (f *File) readUntouched(p []byte, addr, mappingEnd target.Address) (int, error) {
	const page = 4096
	s, _ := f.segmentAt(addr)
	stack, _ := f.segmentAt(f.auxv.ProgramName)
	if s.start != mappingEnd || s.dumped > 0 || stack.dumped == 0 {
		return 0, errNotDumped
	}
	i := slices.IndexFunc(f.modules, func(m target.Module) bool { return m.Start < mappingEnd && mappingEnd <= m.End })
	if i < 0 {
		return 0, errNotDumped
	}
	for _, variable := range f.openOnce(f.modules[i]).variable {
		if end := min(s.end(), target.Address(variable.Vaddr+variable.Memsz+page-1)&^(page-1)); target.Address(variable.Vaddr) <= addr && addr < end {
			p = p[:min(uint64(len(p)), uint64(end-addr))]
			clear(p)
			return len(p), nil
		}
	}
	return 0, errNotDumped
}
