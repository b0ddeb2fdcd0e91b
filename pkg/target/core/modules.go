package core

import (
	"bytes"
	"debug/elf"
	"io/fs"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Modules implements [target.Modules].
func (f *File) Modules() ([]target.Module, error) { return f.modules, nil }

func (f *File) findModules() {
	for i := range f.mappings {
		f.classifyMapping(&f.mappings[i])
	}
	f.modules = linuxabi.Modules(f.mappings, f.auxv)
	// The vdso is no file, so the list of mappings lacks it.
	vdso, found := f.segmentAt(f.auxv.VDSO)
	if found && f.auxv.VDSO != 0 {
		f.modules = append(f.modules, target.Module{Path: linuxabi.VDSO, Start: f.auxv.VDSO, End: vdso.end()})
	}
}

// classifyMapping adds what the note of mapped files does not say.
func (f *File) classifyMapping(mapping *linuxabi.Mapping) {
	firstPage := f.firstPage(mapping.Start)
	if bytes.HasPrefix(firstPage, []byte(elf.ELFMAG)) {
		mapping.MayHoldCode = true
		mapping.FileKey = linkmap.Key(mapping.Path, firstPage)
		return
	}
	s, found := f.segmentAt(mapping.Start)
	mapping.MayHoldCode = found && s.flags&elf.PF_X != 0
}

// moduleFile is a module's file, as a source of memory.
type moduleFile struct {
	// file may be open even if it cannot be used.
	file target.File
	// err says why the file cannot be used.
	err error
	// writable lists the ranges that the process could write, at its own addresses.
	writable []elf.ProgHeader
}

func (m moduleFile) hasVariablesIn(addr target.Address, size int) bool {
	start := uint64(addr)
	end := start + uint64(size)
	return slices.ContainsFunc(m.writable, func(writable elf.ProgHeader) bool {
		return start < writable.Vaddr+writable.Memsz && writable.Vaddr < end
	})
}

// fileOf tries each module only once.
func (f *File) fileOf(module target.Module) moduleFile {
	opened, tried := f.moduleFiles[module.Start]
	if !tried {
		opened = f.openModuleFile(module)
		f.moduleFiles[module.Start] = opened
	}
	return opened
}

func (f *File) openModuleFile(module target.Module) moduleFile {
	file, err := f.OpenModule(module)
	if err != nil {
		return moduleFile{err: err}
	}
	// A file that was made from the core has nothing that the core lacks.
	if _, isRebuilt := file.(linkmap.Rebuilt); isRebuilt {
		return moduleFile{file: file, err: fs.ErrNotExist}
	}
	parsed, err := elffile.New(file, module.Path)
	if err != nil {
		return moduleFile{file: file, err: err}
	}
	return moduleFile{file: file, writable: parsed.WritableSegments(uint64(module.Start))}
}
