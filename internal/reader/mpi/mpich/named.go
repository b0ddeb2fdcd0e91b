package mpich

// The library has megabytes of variables, most of them in a few arrays. Its code names only some tens of kilobytes,
// and every root is among those. Where reads are costly, a search looks only there.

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

// widen makes later searches go through some bytes from each of some offsets.
func (s *sparseSource) widen(offsets []int, size int) {
	spans := slices.Clone(s.spans)
	for _, offset := range offsets {
		spans = append(spans, span{start: offset, end: offset + size})
	}
	s.spans = joined(spans)
}

// placesInArrays ranges over the places at which a predefined object would lie, in each array that could hold it. Code
// names the array's start, where an object or zeros are, or another object in it.
func (s Segment) placesInArrays(wanted Handle, objectSize int64) iter.Seq[int] {
	const familyShift, indexMask = 26, 0xff
	return func(yield func(int) bool) {
		objects := s.sparse.objects
		for i, offset := range objects {
			hasRoom := i+1 == len(objects) || int64(objects[i+1]-offset) >= objectSize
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

// searchNamedVariables reports whether a search of the rest could find no more.
func (r *library) searchNamedVariables() (found *cachedRoots, isAll bool) {
	segment := r.variablesToSearch()
	found = r.searchIn(segment)
	if found == nil {
		// Code names the allocators and the world alike, so the world is not made yet.
		return nil, len(r.roots.allocators[CommunicatorKind]) > 0
	}
	hasNetwork := func() bool { return len(r.network.matchers) > 0 || r.usesCH3Device() }
	if !hasNetwork() {
		// Code reaches an array inside a structure by an index, and then names only the structure.
		const farthestArray = 1 << 10
		segment.sparse.widen(segment.sparse.objects, farthestArray)
		r.findTransports(segment, found)
	}
	// Each virtual interface has its own of these, and the second's follows the first's.
	const largestElement = 256
	for _, element := range slices.Concat(found.cellTransports, found.workerVariables, found.fabric.endpoints) {
		segment.sparse.widen([]int{int(element - segment.Start)}, largestElement)
	}
	r.findTransports(segment, found)
	hasOneInterface := max(len(found.cellTransports), len(found.workerVariables), len(found.fabric.endpoints)) <= 1
	return found, hasOneInterface && hasNetwork() && len(r.roots.allocators[RequestKind]) > 0
}

// mayBeWorker spares most of the reads that it takes to tell a worker, by the size of the block that holds it.
func mayBeWorker(img *image.Image, address target.Address) bool {
	const smallest = 1 << 10
	return heapBlockSize(img, address) >= smallest
}
