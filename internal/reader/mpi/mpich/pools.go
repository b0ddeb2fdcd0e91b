package mpich

import (
	"iter"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// longestBlock is the most objects that an allocator takes from the heap at once.
const longestBlock = 1 << 12

// objectsInUse ranges over the objects of a kind that are not on a free list. A free one keeps its
// contents, and sometimes even a reference. Damage to a pool is recorded in walk; each object has a
// cursor of its own, so that damage to one does not lose the others.
func (r *library) objectsInUse(kind ObjectKind, walk layout.Cursor) iter.Seq[layout.Cursor] {
	return func(yield func(layout.Cursor) bool) {
		for _, kindMember := range r.roots.allocators[kind] {
			allocator := walk.Moved(kindMember.Add(-r.layout.Fields.Allocator.Kind.Offset))
			if !r.walkPool(kind, allocator, yield) {
				return
			}
		}
	}
}

// walkPool reports whether yield wants more.
func (r *library) walkPool(kind ObjectKind, allocator layout.Cursor, yield func(layout.Cursor) bool) bool {
	r.checkAllocatorStart(allocator)
	f := r.layout.Fields.Allocator
	// Most virtual interfaces are never used.
	if allocator.Int32(f.DirectCount) == 0 && allocator.Int32(f.BlockCount) == 0 {
		return true
	}
	free := r.freeObjects(kind, allocator)
	for first, most := range r.blocks(allocator) {
		if allocator.Err() != nil {
			break
		}
		for object := range r.objectsOfBlock(kind, first, most) {
			if !free[object.Address()] && !yield(object) {
				return false
			}
		}
	}
	return true
}

// checkAllocatorStart tests the members that are counted backwards from the one by which the allocator was found.
func (r *library) checkAllocatorStart(allocator layout.Cursor) {
	f := r.layout.Fields.Allocator
	// The flag "initialized" follows the head of the free list.
	initialized := allocator.Moved(allocator.Address().Add(f.Free.Offset + word)).Int32Element(0)
	if initialized != 0 && initialized != 1 {
		allocator.Fail(f.Free.Name, reader.Inconsistent("no flag follows it"))
	}
	if blocks := allocator.Pointer(f.Blocks); blocks != 0 && blocks < lowestAddress {
		allocator.Fail(f.Blocks.Name, reader.Inconsistent("it is no pointer"))
	}
}

func (r *library) freeObjects(kind ObjectKind, allocator layout.Cursor) reader.Visited {
	f := r.layout.Fields
	free := reader.Visited{}
	for object := allocator.Follow(f.Allocator.Free); object.Address() != 0; object = object.Follow(f.Object.Next) {
		isNew := free.Add(object.Address())
		if !isNew || r.handleOf(object).Kind() != kind {
			object.Fail("the free list", reader.Inconsistent("it leads astray"))
		}
	}
	return free
}

// blocks ranges over an allocator's arrays of objects: the start of each, and the most that it can hold.
func (r *library) blocks(allocator layout.Cursor) iter.Seq2[target.Address, int] {
	f := r.layout.Fields.Allocator
	return func(yield func(target.Address, int) bool) {
		if !yield(allocator.Pointer(f.Direct), int(allocator.Int32(f.DirectCount))) {
			return
		}
		count := min(int(allocator.Int32(f.BlockCount)), maxItems/longestBlock)
		for i := range count {
			if !yield(allocator.Follow(f.Blocks).Element(i).Address(), longestBlock) {
				return
			}
		}
	}
}

// objectsOfBlock finds the end of a block, which records no length, by its handles: they count up.
func (r *library) objectsOfBlock(kind ObjectKind, first target.Address, most int) iter.Seq[layout.Cursor] {
	return func(yield func(layout.Cursor) bool) {
		firstHandle := r.handleOf(r.At(first))
		if firstHandle.Kind() != kind {
			return
		}
		size := r.roots.sizes[kind]
		for i := range most {
			object := r.At(first.Add(int64(i) * size))
			if r.handleOf(object) != firstHandle+Handle(i) || !yield(object) {
				return
			}
		}
	}
}

func (r *library) handleOf(object layout.Cursor) Handle {
	return Handle(object.Uint32(r.layout.Fields.Object.Handle))
}
