package mpich

// The library has megabytes of variables, most of them in a few arrays. Its code names only some tens of kilobytes,
// and the roots are among or near those. Where reads are costly, a search looks there first.

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// How much is searched from a named address on.
const (
	// namedValueSize allows for an address that comes out too low.
	namedValueSize = 2 * word
	// namedObjectSize takes in the first members, which code reaches through a register.
	namedObjectSize = 12 * word
)

// span is a range of offsets in a [Segment]. Both ends are aligned.
type span struct{ start, end int }

// namedVariables is what the library's code names.
type namedVariables struct {
	// spans are in order, and do not overlap.
	spans []span
	// objects are the offsets whose addresses it takes, in order.
	objects []int
}

// sparseSource fills a [Segment] as it is read. What cannot be read stays zero.
type sparseSource struct {
	namedVariables
	memory target.Memory
}

// variablesToSearch reads them all, unless that is costly.
func (r *library) variablesToSearch() Segment {
	if !r.ReadsAreCostly() {
		return readSegment(r.Image, r.module)
	}
	segment := emptySegment(r.module)
	named := image.SharedOrFound(r.Image, func(*image.Image) namedVariables { return r.findNamedVariables(segment) })
	segment.sparse = &sparseSource{namedVariables: named, memory: r.Image}
	return segment
}

// findNamedVariables reads only the library's file. It finds none if that cannot be read.
func (r *library) findNamedVariables(segment Segment) namedVariables {
	file, err := r.module.File()
	if err != nil {
		return namedVariables{}
	}
	firstVariable := r.module.LoadedAddress(file.EndOfRelocatedConstants())
	sizes := map[int]int{}
	for start, text := range file.TextInParts() {
		for address, isTaken := range r.Analyser().PossibleOperands(text, r.module.LoadedAddress(start)) {
			if address < firstVariable || !segment.contains(address) {
				continue
			}
			offset := int(address-segment.Start) &^ (word - 1)
			sizes[offset] = max(sizes[offset], namedValueSize)
			if isTaken {
				sizes[offset] = namedObjectSize
			}
		}
	}
	var named namedVariables
	for _, offset := range slices.Sorted(maps.Keys(sizes)) {
		named.spans = append(named.spans, span{start: offset, end: offset + sizes[offset]})
		if sizes[offset] == namedObjectSize {
			named.objects = append(named.objects, offset)
		}
	}
	named.spans = joined(named.spans)
	return named
}

// joined sorts spans, and makes one of those that touch.
func joined(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var result []span
	for _, next := range spans {
		if last := len(result) - 1; last >= 0 && next.start <= result[last].end {
			result[last].end = max(result[last].end, next.end)
		} else {
			result = append(result, next)
		}
	}
	return result
}

// widen makes later searches go through some bytes from each of some addresses.
func (s Segment) widen(size int, addresses ...target.Address) {
	spans := slices.Clone(s.sparse.spans)
	for _, address := range addresses {
		offset := int(address-s.Start) &^ (word - 1)
		spans = append(spans, span{start: offset, end: offset + size})
	}
	s.sparse.spans = joined(spans)
}

// placesInArrays ranges over the places at which a predefined object would lie, in each array that could hold it. Code
// names the array's start, where an object or zeros are, or another object in it.
func (s Segment) placesInArrays(wanted Handle, objectSize int64) iter.Seq[int] {
	const familyShift, indexMask = 26, 0xff
	return func(yield func(int) bool) {
		objects := s.sparse.objects
		for i, offset := range objects {
			// A loop over the array may also name a member of its first object.
			hasRoom := i+2 >= len(objects) || int64(objects[i+2]-offset) >= objectSize
			named := Handle(s.Int32(offset))
			if !hasRoom || named != 0 && uint32(named)>>familyShift != uint32(wanted)>>familyShift {
				continue
			}
			place := offset + (int(wanted&indexMask)-int(named&indexMask))*int(objectSize)
			if s.hasHandle(place, wanted) && !yield(place) {
				return
			}
		}
	}
}
