package core

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/brief"
	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Options say where the files of a core from another machine are. Each file is looked
// for in this order, and then at its own path. One that differs from the core's is passed over.
type Options struct {
	// Executable is the program.
	Executable string
	// LibraryPath has folders of files under their own names.
	LibraryPath []string
	// Sysroot is a folder that stands for the other machine's root, also for separate debug files.
	Sysroot string
}

func (f *File) candidates(module target.Module) (paths []string) {
	if f.options.Executable != "" && module == f.modules[0] {
		paths = append(paths, f.options.Executable)
	}
	for _, folder := range f.options.LibraryPath {
		// A core has "libmpi.so.40.30.4", where ldd gives "libmpi.so.40".
		for name := filepath.Base(module.Path); ; name = strings.TrimSuffix(name, filepath.Ext(name)) {
			if paths = append(paths, filepath.Join(folder, name)); !strings.Contains(name, ".so.") {
				break
			}
		}
	}
	if f.options.Sysroot != "" {
		paths = append(paths, filepath.Join(f.options.Sysroot, module.Path))
	}
	return append(paths, module.Path)
}

// OpenModule implements [target.Modules]. It refuses a file that differs from what the core holds of it.
func (f *File) OpenModule(module target.Module) (target.File, error) {
	if module.Path == linuxabi.VDSO || module.Start == 0 {
		return linkmap.Open(f, module)
	}
	var refusal error
	for _, path := range f.candidates(module) {
		file, err := linuxabi.OpenRegular(path)
		if err == nil {
			if err = guardFault(func() error { return f.compare(file, module) }); err == nil {
				return file, nil
			}
			if _ = file.Close(); path != module.Path {
				err = fmt.Errorf("%s: %w", path, err)
			}
		}
		if !errors.Is(err, fs.ErrNotExist) {
			refusal = cmp.Or(refusal, err)
		}
	}
	// A core that was told to include code needs no files.
	if rebuilt, err := linkmap.FromMemory(dumpedMemory{f}, module, f.processor); err == nil {
		return rebuilt, nil
	}
	return nil, fmt.Errorf("%w. Name the right one with --exe, --lib-path or --sysroot", cmp.Or(refusal, fs.ErrNotExist))
}

// compare takes a build id's word. Without one it compares all constant memory that the core holds.
func (f *File) compare(file io.ReaderAt, module target.Module) error {
	header := f.header(module.Start)
	if err := elffile.CheckSame(file, header); err != nil || elffile.HasBuildID(header) {
		return err
	}
	parsed, err := elffile.New(file, module.Path)
	if err != nil {
		return err
	}
	stored := make([]byte, 64<<10)
	for _, segment := range parsed.Segments(uint64(module.Start)) {
		for done := uint64(0); segment.Flags&elf.PF_W == 0 && done < segment.Filesz; {
			held, _ := f.dumpedFrom(target.Address(segment.Vaddr + done))
			if held = held[:min(uint64(len(held)), uint64(len(stored)), segment.Filesz-done)]; len(held) == 0 {
				break
			}
			if n, _ := file.ReadAt(stored[:len(held)], int64(segment.Off+done)); !bytes.Equal(stored[:n], held) {
				return elffile.ErrDifferentFile
			}
			done += uint64(len(held))
		}
	}
	return nil
}

// unverified gives a sentence on the files that a different build could pass for, or nothing.
func (f *File) unverified() (warnings []string) {
	var byStart, unseen []string
	for _, module := range f.modules {
		header := f.header(module.Start)
		_, codeErr := f.dumpedFrom(module.Start + elffile.HeaderPage)
		if len(header) == 0 {
			unseen = append(unseen, filepath.Base(module.Path))
		} else if !elffile.HasBuildID(header) && codeErr != nil {
			byStart = append(byStart, filepath.Base(module.Path))
		}
	}
	// Each rank has its own order of loading, and all are to get one warning.
	slices.Sort(byStart)
	slices.Sort(unseen)
	if len(byStart) > 0 {
		warnings = append(warnings, "no build id in "+brief.Files(byStart)+": only the first page could be compared with the core, so the rest stays unverified")
	}
	if len(unseen) > 0 {
		warnings = append(warnings, "the core holds nothing of "+brief.Files(unseen)+", so the files at those paths are used unverified")
	}
	return warnings
}
