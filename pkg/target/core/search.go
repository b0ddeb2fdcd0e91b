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
	"strings"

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

// OpenModule implements [target.Modules]. It refuses a file that differs from what the core holds of it.
func (f *File) OpenModule(module target.Module) (target.File, error) {
	if module.Path == linuxabi.VDSO || module.Start == 0 {
		return linkmap.Open(f, module)
	}
	// A file that is there but cannot be used tells more than one that is absent.
	var firstRefusal error
	for _, path := range f.candidatePaths(module) {
		file, err := f.openIfSame(path, module)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			firstRefusal = cmp.Or(firstRefusal, err)
		}
	}
	// A core that was told to include code needs no files.
	if rebuilt, err := linkmap.FromMemory(f.dumpedOnly(), module, f.processor); err == nil {
		return rebuilt, nil
	}
	cause := cmp.Or(firstRefusal, fs.ErrNotExist)
	return nil, fmt.Errorf("%w. Name the right one with --exe, --lib-path or --sysroot", cause)
}

func (f *File) candidatePaths(module target.Module) []string {
	var paths []string
	if f.options.Executable != "" && module == f.modules[0] {
		paths = append(paths, f.options.Executable)
	}
	for _, folder := range f.options.LibraryPath {
		for _, name := range libraryNames(filepath.Base(module.Path)) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	if f.options.Sysroot != "" {
		paths = append(paths, filepath.Join(f.options.Sysroot, module.Path))
	}
	return append(paths, module.Path)
}

// libraryNames gives a name with ever fewer parts of its version. A core has
// "libmpi.so.40.30.4", where ldd gives "libmpi.so.40".
func libraryNames(name string) []string {
	names := []string{name}
	for strings.Contains(name, ".so.") {
		name = strings.TrimSuffix(name, filepath.Ext(name))
		names = append(names, name)
	}
	return names
}

func (f *File) openIfSame(path string, module target.Module) (target.File, error) {
	file, err := linuxabi.OpenRegular(path)
	if err != nil {
		return nil, err
	}
	err = guardFault(func() error { return f.checkSame(file, module) })
	if err == nil {
		return file, nil
	}
	_ = file.Close()
	// The caller names only the module's own path.
	if path != module.Path {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return nil, err
}

// checkSame trusts a build id. Without one it compares all constant memory that the core holds.
func (f *File) checkSame(file io.ReaderAt, module target.Module) error {
	firstPage := f.firstPage(module.Start)
	if err := elffile.CheckSame(file, firstPage); err != nil {
		return err
	}
	if elffile.HasBuildID(firstPage) {
		return nil
	}
	parsed, err := elffile.New(file, module.Path)
	if err != nil {
		return err
	}
	buffer := make([]byte, 64<<10)
	for _, loaded := range parsed.Segments(uint64(module.Start)) {
		isConstant := loaded.Flags&elf.PF_W == 0
		if isConstant && !f.segmentMatches(file, loaded, buffer) {
			return elffile.ErrDifferentFile
		}
	}
	return nil
}

// segmentMatches compares a segment of a file with memory, up to the first byte that the core lacks.
func (f *File) segmentMatches(file io.ReaderAt, loaded elf.ProgHeader, buffer []byte) bool {
	for done := uint64(0); done < loaded.Filesz; {
		inCore, _ := f.dumpedFrom(target.Address(loaded.Vaddr + done))
		size := min(uint64(len(inCore)), uint64(len(buffer)), loaded.Filesz-done)
		if size == 0 {
			break
		}
		n, _ := file.ReadAt(buffer[:size], int64(loaded.Off+done))
		if !bytes.Equal(buffer[:n], inCore[:size]) {
			return false
		}
		done += size
	}
	return true
}
