// Package core reads ELF core files, as the Linux kernel and gcore write them.
//
// A core is mapped, not loaded. It lacks most code and constants, which are
// read from the libraries that it names once those prove to be the same files.
package core

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/rankscope/rankscope/internal/linuxabi"
	"github.com/rankscope/rankscope/internal/loaded"
	"github.com/rankscope/rankscope/pkg/target"
)

// ErrNotCore is wrapped by the error for a file that is something else.
var ErrNotCore = errors.New("not a core file")

// File is an open core file. It is not safe for concurrent use.
type File struct {
	data     []byte
	segments []segment
	notes
	modules []target.Module
	opened  map[target.Address]openedModule
}

// Open maps the core file at path.
func Open(path string) (*File, error) {
	data, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	f := &File{data: data, opened: map[target.Address]openedModule{}}
	if err := guardFault(f.parse); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func mapFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w: it is not a regular file", path, ErrNotCore)
	}
	if info.Size() == 0 {
		return nil, fmt.Errorf("%s: %w: it is empty. Check `ulimit -c` and the free disk space", path, ErrNotCore)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := syscall.Mmap(int(file.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return nil, &os.PathError{Op: "map", Path: path, Err: err}
	}
	return data, nil
}

func (f *File) parse() error {
	programs, err := programHeaders(f.data)
	if err != nil {
		return err
	}
	for _, program := range programs {
		switch elf.ProgType(program.Type) {
		case elf.PT_LOAD:
			f.segments = append(f.segments, segment{
				start: target.Address(program.Vaddr), offset: program.Off, dumped: program.Filesz, size: program.Memsz,
				flags: elf.ProgFlag(program.Flags),
			})
		case elf.PT_NOTE:
			if size := uint64(len(f.data)); program.Off > size || program.Filesz > size-program.Off {
				return errors.New("the core is cut short before its list of threads and libraries. Check `ulimit -c` and the free disk space")
			}
			f.notes.parse(f.data[program.Off:][:program.Filesz])
		default:
		}
	}
	if len(f.threads) == 0 {
		return errors.New("the core is damaged: it lists no threads")
	}
	slices.SortFunc(f.segments, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	// The kernel lists first the thread that took the signal.
	linuxabi.SortThreads(f.threads, f.description.PID)
	f.findModules()
	return nil
}

func (f *File) findModules() {
	for i := range f.mappings {
		mapping := &f.mappings[i]
		header := f.header(mapping.Start)
		mapping.MayHoldCode = bytes.HasPrefix(header, []byte(elf.ELFMAG))
		if mapping.MayHoldCode {
			mapping.FileKey = loaded.Key(mapping.Path, header)
		} else if s, ok := f.segmentAt(mapping.Start); ok {
			mapping.MayHoldCode = s.flags&elf.PF_X != 0
		}
	}
	f.modules = linuxabi.Modules(f.mappings, f.auxv.Entry)
	if s, ok := f.segmentAt(f.auxv.VDSO); ok && f.auxv.VDSO != 0 {
		f.modules = append(f.modules, target.Module{Path: linuxabi.VDSO, Start: f.auxv.VDSO, End: s.end()})
	}
}

// Close releases the core and the libraries opened for it.
func (f *File) Close() error {
	for _, module := range f.opened {
		if module.file != nil {
			_ = module.file.Close()
		}
	}
	data := f.data
	*f = File{}
	if data == nil {
		return nil
	}
	return syscall.Munmap(data)
}

// Arch implements [target.Target].
func (*File) Arch() target.Arch { return target.AMD64 }

// Threads implements [target.Threads].
func (f *File) Threads() ([]target.Thread, error) { return f.threads, nil }

// Modules implements [target.Modules].
func (f *File) Modules() ([]target.Module, error) { return f.modules, nil }

// Describe implements [target.Describer]. A core does not record its host.
func (f *File) Describe() target.Description { return f.description }
