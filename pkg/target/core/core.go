// Package core reads ELF core files, as the Linux kernel and gcore write them.
//
// A core is mapped, not loaded. It lacks most code and constants, which are
// read from the libraries that it names once those prove to be the same files.
package core

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// ErrNotCore is wrapped by the error for a file that is something else.
var ErrNotCore = errors.New("not a core file")

// File is an open core file. It is not safe for concurrent use.
type File struct {
	// data is the mapped file. Touch it only under guardFault.
	data      []byte
	options   Options
	processor arch.Processor
	// segments are sorted by address.
	segments []segment
	notes
	modules []target.Module
	// moduleFiles has those that were needed so far, by the module's start.
	moduleFiles map[target.Address]moduleFile
}

// Open maps the core file at path, which may be compressed with zstd, lz4, gzip or xz, or cut short.
func Open(path string) (*File, error) { return OpenWith(path, Options{}) }

// OpenWith is [Open] for a core whose files are not at their paths.
func OpenWith(path string, options Options) (*File, error) {
	data, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	f := newFile(data, options)
	if err := guardFault(f.parse); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func newFile(data []byte, options Options) *File {
	return &File{data: data, options: options, moduleFiles: map[target.Address]moduleFile{}}
}

func (f *File) parse() error {
	headers, err := readHeaders(f.data)
	if err != nil {
		return err
	}
	f.processor = headers.processor
	f.segments = memorySegments(headers.programs)
	if err := f.readNotes(headers); err != nil {
		return err
	}
	f.findModules()
	f.description.Warnings = f.warnings(headers.fullSize())
	return nil
}

func (f *File) readNotes(headers headers) error {
	size := uint64(len(f.data))
	for _, program := range headers.programs {
		if elf.ProgType(program.Type) != elf.PT_NOTE {
			continue
		}
		if program.Off > size || program.Filesz > size-program.Off {
			return fmt.Errorf("%s, with its list of threads and libraries. %s",
				cutShortText(size, headers.fullSize()), checkLimits)
		}
		// A damaged table could name the same notes again and again.
		if len(f.threads) == 0 {
			f.addNotes(f.data[program.Off:][:program.Filesz], f.processor)
		}
	}
	if len(f.threads) == 0 {
		return errors.New("the core is damaged: it lists no threads")
	}
	linuxabi.SortThreads(f.threads, f.description.PID)
	return nil
}

// Close releases the core and the libraries opened for it.
func (f *File) Close() error {
	for _, module := range f.moduleFiles {
		if module.file != nil {
			_ = module.file.Close()
		}
	}
	data := f.data
	// Later calls then find an empty core, and not unmapped memory.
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

// Describe implements [target.Describer]. A core does not record its host.
func (f *File) Describe() target.Description { return f.description }

// BlockedSignals gives a thread's signal mask, in which bit 0 stands for signal 1.
func (f *File) BlockedSignals(thread int) uint64 { return f.blocked[thread] }

// VectorRegisters gives a thread's floating-point registers as the kernel's note NT_PRFPREG has them, or nil.
func (f *File) VectorRegisters(thread int) []byte { return f.vectors[thread] }

// MappingAt gives the file that was mapped at an address, which is empty for anonymous memory.
func (f *File) MappingAt(address target.Address) (file string, mapped bool) {
	if mapping, found := f.lastMappingUpTo(address); found && address < mapping.End {
		return mapping.Path, true
	}
	_, mapped = f.segmentAt(address)
	return "", mapped
}

// Environment gives the variables that the process started with, as NAME=VALUE. It needs none of the core's files.
func (f *File) Environment() []string {
	// The first stack ends with the arguments, the variables and the program's name, each with a NUL behind it.
	const maxSize = 2 << 20
	end := f.auxv.ProgramName
	stack, found := f.segmentAt(end)
	if !found {
		return nil
	}
	size := min(end-stack.start, maxSize)
	raw := make([]byte, size)
	if err := f.dumpedOnly().ReadMemory(raw, end-size); err != nil {
		return nil
	}
	texts := strings.Split(strings.TrimSuffix(string(raw), "\x00"), "\x00")
	// The search goes backwards, because some argument could look like a variable too.
	var variables []string
	for _, text := range slices.Backward(texts) {
		if !strings.Contains(text, "=") {
			break
		}
		variables = append(variables, text)
	}
	slices.Reverse(variables)
	return variables
}
