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
	highestAddress = 1 << 47
)

// Segment is a copy of the library's variables, to be searched.
type Segment struct {
	Start target.Address
	Bytes []byte
}

// readSegment gives an empty segment if the variables cannot be read.
func readSegment(img *image.Image, module *image.Module) Segment {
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
	segment := Segment{Start: target.Address(start), Bytes: make([]byte, size)}
	// This goes past the image's cache, which megabytes would only flush.
	if img.Target.ReadMemory(segment.Bytes, segment.Start) != nil {
		return Segment{}
	}
	return segment
}

// Int32 reads the number at an offset.
func (s Segment) Int32(offset int) int32 { return int32(binary.LittleEndian.Uint32(s.Bytes[offset:])) }

func (s Segment) pointer(offset int) target.Address {
	return target.Address(binary.LittleEndian.Uint64(s.Bytes[offset:]))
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
		for offset := 0; offset < len(s.Bytes); offset += word {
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
		for offset := 0; ; offset++ {
			skipped := bytes.Index(s.Bytes[offset:], pattern)
			offset += skipped
			if skipped < 0 || offset%word == 0 && !yield(offset) {
				return
			}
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
	for offset := range s.placesOf(wanted) {
		bothFit := s.holds(offset, objectSize) && s.holds(offset+distance, objectSize)
		if bothFit && s.hasHandle(offset+distance, neighbour) {
			return s.Address(offset)
		}
	}
	return 0
}

// findNamed is for an object without a neighbour. It must hold its name instead.
func (s Segment) findNamed(wanted Handle, name string, objectSize int64) target.Address {
	for offset := range s.placesOf(wanted) {
		if s.holds(offset, objectSize) && bytes.Contains(s.Bytes[offset:offset+int(objectSize)], []byte(name+"\x00")) {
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
