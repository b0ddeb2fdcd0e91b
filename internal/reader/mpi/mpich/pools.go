package mpich

import (
	"encoding/binary"
	"iter"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	word     = 8
	maxItems = 1 << 24
)

// A handle has its storage in its top two bits, and the kind of its object in the next four.
const (
	communicatorKind = 1
	datatypeKind     = 3
	requestKind      = 11

	builtinHandle = 1
	worldHandle   = 0x44000000
)

func handleKind(handle uint32) int32 { return int32(handle >> 26 & 15) }

// data is a copy of the library's variables.
type data struct {
	start target.Address
	bytes []byte
}

func readData(img *image.Image, module *image.Module) data {
	const largest = 64 << 20
	file, err := module.File()
	if err != nil {
		return data{}
	}
	segments := file.WritableSegments(uint64(module.Start))
	if len(segments) == 0 {
		return data{}
	}
	last := segments[len(segments)-1]
	start := last.Vaddr &^ (word - 1)
	d := data{target.Address(start), make([]byte, min(last.Vaddr+last.Memsz-start, largest)&^(word-1))}
	// Past the cache, which this would only flush.
	if img.Target.ReadMemory(d.bytes, d.start) != nil {
		return data{}
	}
	return d
}

func (d data) int32(offset int) int32 { return int32(binary.LittleEndian.Uint32(d.bytes[offset:])) }

func (d data) pointer(offset int) target.Address {
	return target.Address(binary.LittleEndian.Uint64(d.bytes[offset:]))
}

func (d data) holds(address target.Address) bool {
	return address-d.start < target.Address(len(d.bytes))
}

// roots are the library's own variables, which a stripped build does not name.
type roots struct {
	// kinds has, for each kind of object, the address of the "kind" member of each allocator.
	kinds map[int32][]target.Address
	sizes map[int32]int64
	// world is the first of the built-in communicators.
	world target.Address
}

// findRoots knows an allocator by its kind, its object size, and a pointer to
// the first few objects, which lie in the library's data too.
func findRoots(d data) roots {
	found := roots{kinds: map[int32][]target.Address{}, sizes: map[int32]int64{}}
	for at := 64; at+2*word <= len(d.bytes); at += word {
		if !d.holds(d.pointer(at)) || d.int32(at+word) < 1 || d.int32(at+word) > 1024 {
			continue
		}
		// The pointer is aligned, so a gap may precede it.
		for _, kindAt := range []int{at - 2*4, at - 3*4} {
			kind, size := d.int32(kindAt), int64(d.int32(kindAt+4))
			known := found.sizes[kind]
			if (kind == communicatorKind || kind == datatypeKind || kind == requestKind) && isObjectSize(int32(size)) && (known == 0 || known == size) {
				found.kinds[kind], found.sizes[kind] = append(found.kinds[kind], d.start.Add(int64(kindAt))), size
				break
			}
		}
	}
	found.findWorld(d)
	found.findBareAllocator(d)
	return found
}

// findBareAllocator finds that of 5.0's datatypes, which has no first objects. It is the nearest to that of communicators.
func (r *roots) findBareAllocator(d data) {
	if len(r.kinds[datatypeKind]) > 0 || len(r.kinds[communicatorKind]) == 0 {
		return
	}
	const farthest = 64 << 10
	from := int(r.kinds[communicatorKind][0] - d.start)
	for distance := word; distance < farthest; distance += word {
		for _, at := range []int{from + distance, from - distance} {
			if at >= 0 && at+3*word <= len(d.bytes) && d.int32(at) == datatypeKind && isObjectSize(d.int32(at+4)) && d.pointer(at+word) == 0 && d.pointer(at+2*word) == 0 {
				r.kinds[datatypeKind], r.sizes[datatypeKind] = []target.Address{d.start.Add(int64(at))}, int64(d.int32(at+4))
				return
			}
		}
	}
}

func isObjectSize(size int32) bool { return size >= 128 && size <= 16<<10 && size%word == 0 }

// findWorld looks for its handle, followed one object later by that of MPI_COMM_SELF.
func (r *roots) findWorld(d data) {
	size := int(r.sizes[communicatorKind])
	for at := 0; size > 0 && at+2*size <= len(d.bytes); at += word {
		if d.int32(at) == worldHandle && d.int32(at+size) == worldHandle+1 {
			r.world = d.start.Add(int64(at))
			return
		}
	}
}

// deriveFixed lays out what is the same in every build that has it.
func deriveFixed(d resolve.Builder, n *fields) {
	d.Sequence(0, n.Object.Handle.Name, n.Object.References.Name, n.Object.Next.Name)
	// The size of the map lies between the job and the offset, and a counted block holds the table.
	d.Place(n.Map.Table.Name, d.Sequence(d.Sequence(0, n.Map.Mode.Name, n.Map.Job.Name)+4, n.Map.Offset.Name, n.Map.Stride.Name, n.Map.Block.Name)+word)
	d.Sequence(d.Place(n.Group.Size.Name, word)+4, n.Group.Listed.Name, n.Group.Offset.Name, n.Group.Stride.Name)
	d.Span(n.Table.Connections.Name, 2*word, word)
	d.Sequence(2*word, n.Connection.Job.Name, n.Connection.Rank.Name)
}

// placeAllocator lays an allocator out, given the offset of its kind.
func placeAllocator(d resolve.Builder, n *fields, kind int64) {
	d.Sequence(d.Place(n.Allocator.Free.Name, 0)+word, n.Allocator.Blocks.Name, n.Allocator.BlockCount.Name)
	d.Sequence(kind, n.Allocator.Kind.Name, n.Allocator.Size.Name, n.Allocator.Direct.Name, n.Allocator.DirectCount.Name)
}

// live ranges over the objects of a kind that are not on a free list. A free
// one keeps its contents, and sometimes even a reference.
func (r *library) live(kind int32, walk layout.Cursor) iter.Seq[layout.Cursor] {
	f, size := r.fields, r.sizes[kind]
	return func(yield func(layout.Cursor) bool) {
		for _, kindAt := range r.kinds[kind] {
			allocator, free := walk.Moved(kindAt.Add(-f.Allocator.Kind.Offset)), reader.Circuit{}
			for object := allocator.Follow(f.Allocator.Free); object.Address() != 0; object = object.Follow(f.Object.Next) {
				if free.Closes(object.Address()) || handleKind(object.Uint32(f.Object.Handle)) != kind {
					object.Fail("the free list", reader.Inconsistent("it leads astray"))
				}
			}
			// A block does not record its length, but its handles count up.
			block := func(first target.Address, most int) bool {
				handle := r.at(first).Uint32(f.Object.Handle)
				for i := 0; i < most && handleKind(handle) == kind && walk.Err() == nil; i++ {
					object := r.at(first.Add(int64(i) * size))
					if object.Uint32(f.Object.Handle) != handle+uint32(i) {
						break
					}
					if !free[object.Address()] && !yield(object) {
						return false
					}
				}
				return true
			}
			const longestBlock = 1 << 12
			if !block(allocator.Pointer(f.Allocator.Direct), int(allocator.Int32(f.Allocator.DirectCount))) {
				return
			}
			for i := range min(int(allocator.Int32(f.Allocator.BlockCount)), maxItems/longestBlock) {
				if !block(allocator.Follow(f.Allocator.Blocks).Element(i).Address(), longestBlock) {
					return
				}
			}
		}
	}
}
