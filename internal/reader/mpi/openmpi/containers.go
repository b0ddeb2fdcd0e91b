package openmpi

import (
	"bytes"
	"fmt"
	"iter"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// In each walk of this file, damage ends the loop and fails the walk of the cursor that was given.

// links are an opal_list_item_t's neighbours.
type links struct{ next, previous target.Address }

func (o *objects) linksOf(item layout.Cursor) links {
	return links{next: item.Pointer(o.fields.ListItem.Next), previous: item.Pointer(o.fields.ListItem.Previous)}
}

func failLink(item layout.Cursor) {
	item.Fail("the list link", reader.Inconsistent("it does not lead back"))
}

// list ranges over an opal_list_t. Checking each back link also rules out cycles.
func (o *objects) list(list layout.Cursor) iter.Seq[layout.Cursor] { return o.listBy(list, o.linksOf) }

// listBy is list for items whose links may have been read already.
func (o *objects) listBy(list layout.Cursor, linksOf func(layout.Cursor) links) iter.Seq[layout.Cursor] {
	return func(yield func(layout.Cursor) bool) {
		sentinel := o.expect(list, listClass).Inner(o.fields.List.Sentinel)
		previous := sentinel.Address()
		next := linksOf(sentinel).next
		for count := uint64(0); list.Err() == nil; count++ {
			item := list.Moved(next)
			neighbours := linksOf(item)
			switch {
			case neighbours.previous != previous || count > maxItems:
				failLink(item)
				return
			case item.Address() == sentinel.Address():
				o.checkLength(list, count)
				return
			case !yield(item):
				return
			}
			previous = item.Address()
			next = neighbours.next
		}
	}
}

func (o *objects) checkLength(list layout.Cursor, count uint64) {
	if list.Uint64(o.fields.List.Length) != count {
		list.Fail(o.fields.List.Length.Name, reader.Inconsistent("it differs from the number of items"))
	}
}

// ring ranges over list items that are linked in a circle with no sentinel. The first may be null.
func (o *objects) ring(first layout.Cursor) iter.Seq[layout.Cursor] {
	return func(yield func(layout.Cursor) bool) {
		item := first
		for count := 0; item.Address() != 0 && item.Err() == nil; count++ {
			if !yield(item) {
				return
			}
			next := item.Follow(o.fields.ListItem.Next)
			if next.Pointer(o.fields.ListItem.Previous) != item.Address() || count > maxItems {
				failLink(next)
			}
			if next.Address() == first.Address() {
				return
			}
			item = next
		}
	}
}

// pointerArray ranges over the objects in an opal_pointer_array_t.
func (o *objects) pointerArray(array layout.Cursor) iter.Seq[layout.Cursor] {
	// Since 5.0, this value reserves a slot while its object is made.
	const reserved = 1
	f := &o.fields.PointerArray
	return func(yield func(layout.Cursor) bool) {
		size := o.expect(array, pointerArrayClass).Int32(f.Size)
		if size < 0 || size > maxItems {
			array.Fail(f.Size.Name, reader.Inconsistent("it is absurd"))
		}
		slots := array.Follow(f.Slots)
		for i := 0; i < int(size) && array.Err() == nil; i++ {
			object := slots.Element(i)
			if object.Address() > reserved && !yield(object) {
				return
			}
		}
	}
}

// freeList ranges over every item that an opal_free_list_t has allocated, in use or not.
func (o *objects) freeList(list layout.Cursor) iter.Seq[layout.Cursor] {
	return func(yield func(layout.Cursor) bool) {
		shape := o.shapeOf(list)
		remaining := shape.allocated
		for item := range o.chunkItems(list, shape) {
			remaining--
			if !yield(item) {
				return
			}
		}
		if remaining > 0 {
			list.Fail("the free list", reader.Inconsistent(fmt.Sprintf("%d of its items cannot be found", remaining)))
		}
	}
}

// freeListShape says how a free list's items lie in its chunks.
type freeListShape struct {
	allocated, stride, alignment int64
	itemClass                    target.Address
}

func (o *objects) shapeOf(list layout.Cursor) freeListShape {
	f := &o.fields.FreeList
	allocated := o.expect(list, freeListClass).Uint64(f.Allocated)
	itemClass := list.Pointer(f.ItemClass)
	size := list.Uint64(f.ItemSize)
	alignment := list.Uint64(f.Alignment)
	if min(size, alignment) == 0 || max(allocated, size, alignment) > maxItems {
		list.Fail("the free list's sizes", reader.Inconsistent("they are absurd"))
		return freeListShape{}
	}
	return freeListShape{
		allocated: int64(allocated),
		stride:    resolve.Align(int64(size), int64(alignment)),
		alignment: int64(alignment),
		itemClass: itemClass,
	}
}

// chunkItems ranges over the items of all chunks. A chunk does not record its length, and the first and the last
// may differ from the rest, so each ends where the class pointers do.
func (o *objects) chunkItems(list layout.Cursor, shape freeListShape) iter.Seq[layout.Cursor] {
	f := o.fields
	return func(yield func(layout.Cursor) bool) {
		remaining := shape.allocated
		for chunk := range o.list(list.Inner(f.FreeList.Chunks)) {
			afterHeader := chunk.Address().Add(f.FreeListItem.Whole.Size)
			item := target.Address(resolve.Align(int64(afterHeader), shape.alignment))
			for remaining > 0 && o.At(item).Pointer(f.Object.Class) == shape.itemClass {
				if !yield(list.Moved(item)) {
					return
				}
				remaining--
				item = item.Add(shape.stride)
			}
		}
	}
}

// sparseArray ranges over the pointers of a plain array that are not null, with their indexes. An array with a slot
// for each rank is mostly empty, and is passed at the speed of a copy.
func (o *objects) sparseArray(array layout.Cursor, length int) iter.Seq2[int, layout.Cursor] {
	const slots = 512
	return func(yield func(int, layout.Cursor) bool) {
		var buffer, zeros [slots * word]byte
		for first := 0; first < length && array.Err() == nil; first += slots {
			block := buffer[:min(length-first, slots)*word]
			if err := o.ReadMemory(block, array.Address().Add(int64(first)*word)); err != nil {
				array.Fail("the array", err)
				return
			}
			if !bytes.Equal(block, zeros[:len(block)]) && !yieldPointers(array, first, block, yield) {
				return
			}
		}
	}
}

// yieldPointers serves one block of sparseArray, and reports whether its loop goes on.
func yieldPointers(array layout.Cursor, first int, block rawObject, yield func(int, layout.Cursor) bool) bool {
	for i := 0; i < len(block)/word && array.Err() == nil; i++ {
		address := block.pointer(int64(i) * word)
		if address != 0 && !yield(first+i, array.Moved(address)) {
			return false
		}
	}
	return true
}
