package core

import (
	"debug/elf"
	"fmt"
	"io/fs"
	"sort"

	"github.com/rankscope/rankscope/internal/elffile"
	"github.com/rankscope/rankscope/internal/loaded"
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
		if _, isRebuilt := opened.file.(loaded.Rebuilt); isRebuilt {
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
	if i < 0 || addr >= f.mappings[i].End {
		return 0, errNotDumped
	}
	mapping := f.mappings[i]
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
