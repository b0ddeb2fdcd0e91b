package mpich

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

// word is the size and the alignment of a pointer.
const word = reader.PointerSize

// The addresses that a process's heap can have.
const (
	lowestAddress  = 1 << 16
	highestAddress = reader.EndOfHeap
)

// Segment is a copy of the library's variables, to be searched.
type Segment struct {
	Start target.Address
	Bytes []byte
	// sparse is nil if Bytes has all of them.
	sparse *sparseSource
	// origin is the offset of Start among all the variables.
	origin int
}

// readSegment gives an empty segment if the variables cannot be read.
func readSegment(img *image.Image, module *image.Module) Segment {
	segment := emptySegment(module)
	// This goes past the image's cache, which megabytes would only flush.
	if img.Target.ReadMemory(segment.Bytes, segment.Start) != nil {
		return Segment{}
	}
	return segment
}

// emptySegment has room for the variables.
func emptySegment(module *image.Module) Segment {
	const largest = 64 << 20
	file, err := module.File()
	if err != nil {
		return Segment{}
	}
	writable := file.WritableSegments(uint64(module.Start))
	if len(writable) == 0 {
		return Segment{}
	}
	last := writable[len(writable)-1]
	start := last.Vaddr &^ (word - 1)
	size := min(last.Vaddr+last.Memsz-start, largest) &^ (word - 1)
	return Segment{Start: target.Address(start), Bytes: make([]byte, size)}
}

func (s Segment) at(offset, size int) []byte {
	part := s.Bytes[offset : offset+size]
	if s.sparse != nil {
		_ = s.sparse.memory.ReadMemory(part, s.Address(offset))
	}
	return part
}

// Int32 reads the number at an offset.
func (s Segment) Int32(offset int) int32 { return int32(binary.LittleEndian.Uint32(s.at(offset, 4))) }

func (s Segment) pointer(offset int) target.Address {
	return target.Address(binary.LittleEndian.Uint64(s.at(offset, word)))
}

// searched lists the parts that a search goes through.
func (s Segment) searched() []span {
	if s.sparse == nil {
		return []span{{end: len(s.Bytes)}}
	}
	var parts []span
	for _, named := range s.sparse.spans {
		part := span{start: max(named.start-s.origin, 0), end: min(named.end-s.origin, len(s.Bytes))}
		if part.start < part.end {
			s.at(part.start, part.end-part.start)
			parts = append(parts, part)
		}
	}
	return parts
}

// places ranges over the offsets at which a search looks for something of a size and an alignment. It passes over
// words that are zero, which most are, and with which nothing sought starts.
func (s Segment) places(size, alignment int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, part := range s.searched() {
			end := min(part.end, len(s.Bytes)-size+1)
			for offset := part.start; offset < end; offset += alignment {
				if binary.LittleEndian.Uint64(s.Bytes[offset:]) != 0 && !yield(offset) {
					return
				}
			}
		}
	}
}

// Address gives the target's address of an offset.
func (s Segment) Address(offset int) target.Address { return s.Start.Add(int64(offset)) }

func (s Segment) contains(address target.Address) bool {
	return address-s.Start < target.Address(len(s.Bytes))
}

// HeapPointers ranges over the offsets and values of the words that could be results of malloc.
func (s Segment) HeapPointers() iter.Seq2[int, target.Address] {
	const mallocAlignment = 2 * word
	return func(yield func(int, target.Address) bool) {
		for offset := range s.places(word, word) {
			value := s.pointer(offset)
			possible := value >= lowestAddress && value < highestAddress && value%mallocAlignment == 0
			if possible && !s.contains(value) && !yield(offset, value) {
				return
			}
		}
	}
}

// placesOf ranges over the offsets at which an object with a handle could start.
func (s Segment) placesOf(handle Handle) iter.Seq[int] {
	pattern := binary.LittleEndian.AppendUint32(nil, uint32(handle))
	return func(yield func(int) bool) {
		for _, part := range s.searched() {
			if !yieldMatches(s.Bytes[:part.end], part.start, pattern, yield) {
				return
			}
		}
	}
}

// yieldMatches gives the aligned places of a pattern, and reports whether the loop's body wants more.
func yieldMatches(data []byte, start int, pattern []byte, yield func(int) bool) bool {
	for offset := start; ; offset++ {
		skipped := bytes.Index(data[offset:], pattern)
		if skipped < 0 {
			return true
		}
		offset += skipped
		if offset%word == 0 && !yield(offset) {
			return false
		}
	}
}

func (s Segment) holds(offset int, size int64) bool {
	return size > 0 && offset >= 0 && offset+int(size) <= len(s.Bytes)
}

func (s Segment) hasHandle(offset int, handle Handle) bool {
	return s.holds(offset, word) && Handle(s.Int32(offset)) == handle
}

// findPredefined returns the address of the object with one handle, or 0. A handle alone may be any variable's
// value, so its neighbour in the array of such objects must be there too.
func (s Segment) findPredefined(wanted, neighbour Handle, objectSize int64) target.Address {
	distance := (int(neighbour) - int(wanted)) * int(objectSize)
	firstWithNeighbour := func(places iter.Seq[int]) target.Address {
		for offset := range places {
			bothFit := s.holds(offset, objectSize) && s.holds(offset+distance, objectSize)
			if bothFit && s.hasHandle(offset+distance, neighbour) {
				return s.Address(offset)
			}
		}
		return 0
	}
	found := firstWithNeighbour(s.placesOf(wanted))
	if found == 0 && s.sparse != nil && objectSize > 0 {
		return firstWithNeighbour(s.placesInArrays(wanted, objectSize))
	}
	return found
}

// findNamed is for an object without a neighbour. It must hold its name instead.
func (s Segment) findNamed(wanted Handle, name string, objectSize int64) target.Address {
	for offset := range s.placesOf(wanted) {
		if s.holds(offset, objectSize) && bytes.Contains(s.at(offset, int(objectSize)), []byte(name+"\x00")) {
			return s.Address(offset)
		}
	}
	return 0
}

// findWorldGroup knows it by the two other predefined groups, which lie equally far before and after it.
func (s Segment) findWorldGroup() target.Address {
	const largestGroup = 256
	for offset := range s.placesOf(worldGroupHandle) {
		for size := word; size <= largestGroup; size += word {
			if s.hasHandle(offset-size, worldGroupHandle-1) && s.hasHandle(offset+size, worldGroupHandle+1) {
				return s.Address(offset)
			}
		}
	}
	return 0
}
