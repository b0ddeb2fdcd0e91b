package core

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// segment is a range of the process's memory.
type segment struct {
	start target.Address
	size  uint64
	// dumpedSize counts the bytes, from the start, that were to be written to the core at fileOffset.
	dumpedSize uint64
	fileOffset uint64
	flags      elf.ProgFlag
}

func (s segment) end() target.Address { return s.start + target.Address(s.size) }

// memorySegments sorts its result by address.
func memorySegments(programs []elf.Prog64) []segment {
	var segments []segment
	for _, program := range programs {
		if elf.ProgType(program.Type) != elf.PT_LOAD {
			continue
		}
		segments = append(segments, segment{
			start:      target.Address(program.Vaddr),
			size:       program.Memsz,
			dumpedSize: program.Filesz,
			fileOffset: program.Off,
			flags:      elf.ProgFlag(program.Flags),
		})
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.start, b.start) })
	return segments
}

func (f *File) segmentAt(addr target.Address) (segment, bool) {
	next := sort.Search(len(f.segments), func(i int) bool { return f.segments[i].start > addr })
	if next == 0 || addr >= f.segments[next-1].end() {
		return segment{}, false
	}
	return f.segments[next-1], true
}

// dumpedFrom returns the core's bytes from addr to the end of its segment.
// Its error is errNotDumped or errCutShort.
func (f *File) dumpedFrom(addr target.Address) ([]byte, error) {
	s, found := f.segmentAt(addr)
	offset := uint64(addr - s.start)
	if !found || offset >= s.dumpedSize {
		return nil, errNotDumped
	}
	written := tail(f.data, s.fileOffset)
	written = written[:min(s.dumpedSize, uint64(len(written)))]
	if offset >= uint64(len(written)) {
		return nil, errCutShort
	}
	return written[offset:], nil
}

// firstPage returns what the core holds of the page at a module's start.
func (f *File) firstPage(start target.Address) []byte {
	dumped, _ := f.dumpedFrom(start)
	return dumped[:min(len(dumped), elffile.HeaderPage)]
}
