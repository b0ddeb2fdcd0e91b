package core

import (
	"debug/elf"
	"errors"
	"fmt"
	"runtime/debug"
	"sort"

	"github.com/rankscope/rankscope/pkg/target"
)

// segment is a range of the process's memory, of which the first dumped bytes
// were to be written at offset.
type segment struct {
	start                target.Address
	offset, dumped, size uint64
	flags                elf.ProgFlag
}

func (s segment) end() target.Address { return s.start + target.Address(s.size) }

var (
	errNotDumped = errors.New("the core does not hold it")
	errCutShort  = notSaved("the core is cut short")
	errFiltered  = notSaved("the core leaves out the process's variables. Its coredump_filter must include 0x1")
)

type notSaved string

func (n notSaved) Error() string { return string(n) }
func (notSaved) Unwrap() error   { return target.ErrNotSaved }

// dumpedMemory is what the core itself holds.
type dumpedMemory struct{ file *File }

func (m dumpedMemory) ReadMemory(p []byte, addr target.Address) error {
	return m.file.read(p, addr, func([]byte, target.Address) (int, error) { return 0, errNotDumped })
}

func (f *File) segmentAt(addr target.Address) (segment, bool) {
	i := sort.Search(len(f.segments), func(i int) bool { return f.segments[i].start > addr }) - 1
	if i < 0 || addr >= f.segments[i].end() {
		return segment{}, false
	}
	return f.segments[i], true
}

// dumpedFrom returns the core's bytes from addr to the end of its segment.
func (f *File) dumpedFrom(addr target.Address) ([]byte, error) {
	s, ok := f.segmentAt(addr)
	skip, size := uint64(addr-s.start), uint64(len(f.data))
	if !ok || skip >= s.dumped {
		return nil, errNotDumped
	}
	if s.offset >= size || skip >= size-s.offset {
		return nil, errCutShort
	}
	return f.data[s.offset:][skip:min(s.dumped, size-s.offset)], nil
}

// ReadMemory implements [target.Memory].
func (f *File) ReadMemory(p []byte, addr target.Address) error {
	return f.read(p, addr, f.readFromModule)
}

func (f *File) read(p []byte, addr target.Address, elsewhere func([]byte, target.Address) (int, error)) error {
	err := guardFault(func() error {
		for len(p) > 0 {
			dumped, err := f.dumpedFrom(addr)
			n := copy(p, dumped)
			if errors.Is(err, errNotDumped) {
				n, err = elsewhere(p, addr)
			} else if err != nil {
				// A module's first page is lost, but it is in the file too.
				if fromFile, fileErr := elsewhere(p, addr); fileErr == nil {
					n, err = fromFile, nil
				}
			}
			if err != nil {
				return err
			}
			p, addr = p[n:], addr.Add(int64(n))
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w at %v: %w", target.ErrUnreadable, addr, err)
	}
	return nil
}

// guardFault turns the fault on a mapped file that has shrunk, or whose server
// has gone, into an error.
func guardFault(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if value := recover(); value != nil {
			if _, isFault := value.(interface{ Addr() uintptr }); !isFault {
				panic(value)
			}
			err = errors.New("the core file changed or became unreadable while it was open")
		}
	}()
	return read()
}
