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
	"slices"
	"strings"
	"syscall"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// ErrNotCore is wrapped by the error for a file that is something else.
var ErrNotCore = errors.New("not a core file")

// File is an open core file. It is not safe for concurrent use.
type File struct {
	data      []byte
	processor arch.Processor
	options   Options
	segments  []segment
	notes
	modules []target.Module
	opened  map[target.Address]openedModule
}

const checkLimits = "Check `ulimit -c` and the free disk space"

// Open maps the core file at path, which may be compressed with zstd, lz4, gzip or xz, or cut short.
func Open(path string) (*File, error) { return OpenWith(path, Options{}) }

// OpenWith is [Open] for a core whose files are not at their paths.
func OpenWith(path string, options Options) (*File, error) {
	data, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	f := &File{data: data, options: options, opened: map[target.Address]openedModule{}}
	if err := guardFault(f.parse); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) parse() error {
	_, processor, err := readHeader(f.data)
	if err != nil {
		return err
	}
	f.processor = processor
	programs, err := programHeaders(f.data)
	if err != nil {
		return err
	}
	full := fullSize(programs)
	lacking := full - min(full, uint64(len(f.data)))
	cutShort := fmt.Sprintf("the core is cut short: %s of %s (%.3g%%) are missing", sizeText(lacking), sizeText(full), 100*float64(lacking)/float64(full))
	for _, program := range programs {
		switch elf.ProgType(program.Type) {
		case elf.PT_LOAD:
			f.segments = append(f.segments, segment{
				start: target.Address(program.Vaddr), offset: program.Off, dumped: program.Filesz, size: program.Memsz,
				flags: elf.ProgFlag(program.Flags),
			})
		case elf.PT_NOTE:
			if size := uint64(len(f.data)); program.Off > size || program.Filesz > size-program.Off {
				return fmt.Errorf("%s, with its list of threads and libraries. %s", cutShort, checkLimits)
			}
			// A damaged table could name the same notes again and again.
			if len(f.threads) == 0 {
				f.notes.parse(f.data[program.Off:][:program.Filesz], processor)
			}
		default:
		}
	}
	if len(f.threads) == 0 {
		return errors.New("the core is damaged: it lists no threads")
	}
	slices.SortFunc(f.segments, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	linuxabi.SortThreads(f.threads, f.description.PID)
	f.findModules()
	if f.description.Warnings = f.unverified(); lacking > 0 {
		f.description.Warnings = slices.Insert(f.description.Warnings, 0, cutShort+". What depends on them is marked. "+checkLimits)
	}
	return nil
}

func (f *File) findModules() {
	for i := range f.mappings {
		mapping := &f.mappings[i]
		header := f.header(mapping.Start)
		mapping.MayHoldCode = bytes.HasPrefix(header, []byte(elf.ELFMAG))
		if mapping.MayHoldCode {
			mapping.FileKey = linkmap.Key(mapping.Path, header)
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
	*f = File{processor: f.processor}
	if data == nil {
		return nil
	}
	return syscall.Munmap(data)
}

// Arch implements [target.Target].
func (f *File) Arch() target.Arch { return f.processor.Name() }

// Threads implements [target.Threads].
func (f *File) Threads() ([]target.Thread, error) { return f.threads, nil }

// Modules implements [target.Modules].
func (f *File) Modules() ([]target.Module, error) { return f.modules, nil }

// Describe implements [target.Describer]. A core does not record its host.
func (f *File) Describe() target.Description { return f.description }

// Environment gives the variables that the process started with, as NAME=VALUE. It needs none of the core's files.
func (f *File) Environment() (variables []string) {
	const longest = 2 << 20
	stack, ok := f.segmentAt(f.auxv.ProgramName)
	top := make([]byte, min(f.auxv.ProgramName-stack.start, longest))
	if !ok || (dumpedMemory{f}).ReadMemory(top, f.auxv.ProgramName.Add(-int64(len(top)))) != nil {
		return nil
	}
	// Before them come the arguments, which could look like variables too.
	for _, word := range slices.Backward(strings.Split(strings.TrimSuffix(string(top), "\x00"), "\x00")) {
		if !strings.Contains(word, "=") {
			break
		}
		variables = append(variables, word)
	}
	slices.Reverse(variables)
	return variables
}
