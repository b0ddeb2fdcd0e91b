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

// maxItems bounds every length that is read from the target.
const maxItems = 1 << 24

// isA reports whether an object's class is the named one or descends from it.
// It leaves the object's walk untouched, so it can test a wild pointer.
func (r *library) isA(object layout.Cursor, className string) bool {
	wanted := r.address(className)
	if object.Address() == 0 || object.Address()%8 != 0 || wanted == 0 {
		return false
	}
	class := r.at(object.Address()).Follow(r.fields.Object.Class)
	key := [2]target.Address{class.Address(), wanted}
	descends, known := r.ancestry[key]
	if known {
		return descends
	}
	// A class is static data, so the heap's many look-alikes end here.
	const maxDepth = 12
	for depth := 0; depth < maxDepth && !descends && r.MayBeStatic(class.Address()); depth++ {
		descends = class.Address() == wanted
		class = class.Follow(r.fields.Class.Parent)
	}
	r.ancestry[key] = descends
	return descends
}

// expect fails the walk unless the object is of the named class.
func (r *library) expect(object layout.Cursor, className string) layout.Cursor {
	if object.Pointer(r.fields.Object.Class); object.Err() == nil && !r.isA(object, className) {
		object.Fail("the class", reader.Inconsistent("it is not "+className))
	}
	return object
}

// list ranges over an opal_list_t. Checking each back link also rules out
// cycles. Damage ends the loop and fails the cursor's walk.
func (r *library) list(list layout.Cursor) iter.Seq[layout.Cursor] { return r.listBy(list, r.linksOf) }

type links struct{ next, previous target.Address }

func (r *library) linksOf(item layout.Cursor) links {
	return links{item.Pointer(r.fields.ListItem.Next), item.Pointer(r.fields.ListItem.Previous)}
}

// listBy is list for items whose links may have been read already.
func (r *library) listBy(list layout.Cursor, linksOf func(layout.Cursor) links) iter.Seq[layout.Cursor] {
	f := r.fields
	return func(yield func(layout.Cursor) bool) {
		sentinel := r.expect(list, "opal_list_t_class").Inner(f.List.Sentinel)
		count := uint64(0)
		for previous, at := sentinel, linksOf(sentinel); list.Err() == nil; count++ {
			item := list.Moved(at.next)
			if at = linksOf(item); at.previous != previous.Address() || count > maxItems {
				item.Fail("the list link", reader.Inconsistent("it does not lead back"))
			} else if item.Address() == sentinel.Address() {
				if list.Uint64(f.List.Length) != count {
					list.Fail(f.List.Length.Name, reader.Inconsistent("it differs from the number of items"))
				}
				return
			} else if !yield(item) {
				return
			}
			previous = item
		}
	}
}

// ring ranges over list items that are linked in a circle with no sentinel.
func (r *library) ring(first layout.Cursor) iter.Seq[layout.Cursor] {
	return func(yield func(layout.Cursor) bool) {
		for item, count := first, 0; item.Address() != 0 && item.Err() == nil && yield(item); count++ {
			next := item.Follow(r.fields.ListItem.Next)
			if next.Pointer(r.fields.ListItem.Previous) != item.Address() || count > maxItems {
				next.Fail("the list link", reader.Inconsistent("it does not lead back"))
			}
			if item = next; item.Address() == first.Address() {
				return
			}
		}
	}
}

// pointerArray ranges over the slots of an opal_pointer_array_t that hold an address.
func (r *library) pointerArray(array layout.Cursor) iter.Seq[layout.Cursor] {
	return func(yield func(layout.Cursor) bool) {
		size := r.expect(array, "opal_pointer_array_t_class").Int32(r.fields.PointerArray.Size)
		if size < 0 || size > maxItems {
			array.Fail(r.fields.PointerArray.Size.Name, reader.Inconsistent("it is absurd"))
		}
		slots := array.Follow(r.fields.PointerArray.Slots)
		for i := 0; i < int(size) && array.Err() == nil; i++ {
			// Since 5.0, the value 1 reserves a slot while its object is made.
			if object := slots.Element(i); object.Address() > 1 && !yield(object) {
				return
			}
		}
	}
}

// freeList ranges over every item that an opal_free_list_t has allocated, in use
// or not. A chunk does not record its length, and the first and last may differ
// from the rest, so each ends where the class pointers do.
func (r *library) freeList(list layout.Cursor) iter.Seq[layout.Cursor] {
	f := r.fields
	return func(yield func(layout.Cursor) bool) {
		r.expect(list, "opal_free_list_t_class")
		remaining, class := list.Uint64(f.FreeList.Allocated), list.Pointer(f.FreeList.ItemClass)
		size, alignment := list.Uint64(f.FreeList.ItemSize), list.Uint64(f.FreeList.Alignment)
		if remaining > maxItems || size == 0 || size > maxItems || alignment == 0 || alignment > maxItems {
			list.Fail("the free list's sizes", reader.Inconsistent("they are absurd"))
			return
		}
		stride := resolve.Align(int64(size), int64(alignment))
		for chunk := range r.list(list.Inner(f.FreeList.Chunks)) {
			item := target.Address(resolve.Align(int64(chunk.Address())+f.FreeListItem.Whole.Size, int64(alignment)))
			for ; remaining > 0 && r.at(item).Pointer(f.Object.Class) == class; item = item.Add(stride) {
				if remaining--; !yield(list.Moved(item)) {
					return
				}
			}
		}
		if remaining > 0 {
			list.Fail("the free list", reader.Inconsistent(fmt.Sprintf("%d of its items cannot be found", remaining)))
		}
	}
}

// occupied ranges over the pointers of an array that are not null. An array with a
// slot for each rank is mostly empty, and is passed at the speed of a copy.
func (r *library) occupied(array layout.Cursor, length int) iter.Seq2[int, layout.Cursor] {
	const slots = 512
	return func(yield func(int, layout.Cursor) bool) {
		var block, empty [slots * word]byte
		for first := 0; first < length && array.Err() == nil; first += slots {
			part := block[:min(length-first, slots)*word]
			if err := r.ReadMemory(part, array.Address().Add(int64(first)*word)); err != nil {
				array.Fail("the array", err)
			} else if bytes.Equal(part, empty[:len(part)]) {
				continue
			}
			for i := 0; i*word < len(part) && array.Err() == nil; i++ {
				if address := object(part).pointer(int64(i) * word); address != 0 && !yield(first+i, array.Moved(address)) {
					return
				}
			}
		}
	}
}
