package core

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/pkg/target"
)

var (
	errNotDumped = errors.New("the core does not hold it")
	errCutShort  = notSavedError("the core is cut short")
	errFiltered  = notSavedError("the core leaves out the process's variables. Its coredump_filter must include 0x1")
)

// notSavedError is about memory that the process had. It matches [target.ErrNotSaved].
type notSavedError string

func (e notSavedError) Error() string { return string(e) }

func (notSavedError) Unwrap() error { return target.ErrNotSaved }

// partReader fills the start of p from one source, and gives the number of bytes. That is 0 only with an error.
type partReader func(p []byte, addr target.Address) (int, error)

// readInParts fills all of p, which may span several segments and files.
func readInParts(p []byte, addr target.Address, readPart partReader) error {
	err := guardFault(func() error {
		for len(p) > 0 {
			n, err := readPart(p, addr)
			if err != nil {
				return err
			}
			p = p[n:]
			addr = addr.Add(int64(n))
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w at %v: %w", target.ErrUnreadable, addr, err)
	}
	return nil
}

// ReadMemory implements [target.Memory].
func (f *File) ReadMemory(p []byte, addr target.Address) error {
	return readInParts(p, addr, f.readFromAnywhere)
}

// dumpedMemory is what the core itself holds.
type dumpedMemory struct {
	file *File
}

func (f *File) dumpedOnly() dumpedMemory { return dumpedMemory{file: f} }

func (m dumpedMemory) ReadMemory(p []byte, addr target.Address) error {
	return readInParts(p, addr, m.file.readFromCore)
}

func (f *File) readFromCore(p []byte, addr target.Address) (int, error) {
	dumped, err := f.dumpedFrom(addr)
	return copy(p, dumped), err
}

func (f *File) readFromAnywhere(p []byte, addr target.Address) (int, error) {
	n, coreErr := f.readFromCore(p, addr)
	if coreErr == nil {
		return n, nil
	}
	// This also serves a core that is cut short: a module's first page is in its file too.
	n, err := f.readFromModule(p, addr)
	if err != nil && errors.Is(coreErr, errCutShort) {
		return 0, coreErr
	}
	return n, err
}

// readFromModule reads code and constants that the core left to their file.
// Variables are never taken from there: the file has only their first values.
func (f *File) readFromModule(p []byte, addr target.Address) (int, error) {
	mapping, found := f.lastMappingUpTo(addr)
	if !found {
		return 0, errNotDumped
	}
	if addr >= mapping.End {
		return f.readUntouchedBSS(p, addr, mapping.End)
	}
	p = clip(p, mapping.End-addr)
	fileOffset := mapping.Offset + uint64(addr-mapping.Start)
	for _, module := range f.modules {
		if addr < module.Start || addr >= module.End {
			continue
		}
		opened := f.fileOf(module)
		if opened.err != nil {
			return 0, fmt.Errorf("%w, and %s cannot be used: %w", errNotDumped, module.Path, opened.err)
		}
		if opened.hasVariablesIn(addr, len(p)) {
			return 0, errFiltered
		}
		if n, _ := opened.file.ReadAt(p, int64(fileOffset)); n > 0 {
			return n, nil
		}
	}
	return 0, errNotDumped
}

// lastMappingUpTo finds the last mapping of a file that starts at addr or below. It may end below addr too.
func (f *File) lastMappingUpTo(addr target.Address) (linuxabi.Mapping, bool) {
	next := sort.Search(len(f.mappings), func(i int) bool { return f.mappings[i].Start > addr })
	if next == 0 {
		return linuxabi.Mapping{}, false
	}
	return f.mappings[next-1], true
}

// readUntouchedBSS gives zeros for the .bss behind a module's last mapping. The kernel leaves
// that out if nothing has written to it, even where it dumps other anonymous memory.
func (f *File) readUntouchedBSS(p []byte, addr, mappingEnd target.Address) (int, error) {
	bss, _ := f.segmentAt(addr)
	if bss.start != mappingEnd || bss.dumpedSize > 0 || !f.holdsAnonymousMemory() {
		return 0, errNotDumped
	}
	owner := slices.IndexFunc(f.modules, func(module target.Module) bool {
		return module.Start < mappingEnd && mappingEnd <= module.End
	})
	if owner < 0 {
		return 0, errNotDumped
	}
	for _, writable := range f.fileOf(f.modules[owner]).writable {
		start := target.Address(writable.Vaddr)
		end := min(bss.end(), f.roundUpToPage(start+target.Address(writable.Memsz)))
		if start <= addr && addr < end {
			p = clip(p, end-addr)
			clear(p)
			return len(p), nil
		}
	}
	return 0, errNotDumped
}

// holdsAnonymousMemory goes by the first stack, which has always been written to.
func (f *File) holdsAnonymousMemory() bool {
	stack, _ := f.segmentAt(f.auxv.ProgramName)
	return stack.dumpedSize > 0
}

func (f *File) roundUpToPage(addr target.Address) target.Address {
	pageSize := f.auxv.Page()
	return (addr + pageSize - 1) &^ (pageSize - 1)
}

// clip keeps at most size bytes.
func clip(p []byte, size target.Address) []byte {
	return p[:min(target.Address(len(p)), size)]
}
