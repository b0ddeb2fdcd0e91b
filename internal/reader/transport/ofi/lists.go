package ofi

import (
	"bytes"
	"iter"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// In each walk of this file, damage ends the loop and fails the walk of the cursor that was given.

// chain ranges over items that start with the pointer to the next, up to an end or through a last one.
func chain(head layout.Cursor, end, last target.Address) iter.Seq[layout.Cursor] {
	return func(yield func(layout.Cursor) bool) {
		visited := reader.Visited{}
		for item := head.Element(0); item.Address() != end && head.Err() == nil; item = item.Element(0) {
			if !visited.Add(item.Address()) || len(visited) > maxItems {
				head.Fail("the list", reader.Inconsistent("it does not end"))
				return
			}
			if !yield(item) || item.Address() == last {
				return
			}
		}
	}
}

// singlyLinked ranges over a struct slist. The link of an item that is just being added may be stale.
func singlyLinked(list layout.Cursor) iter.Seq[layout.Cursor] {
	return chain(list, 0, list.Element(1).Address())
}

// doublyLinked ranges over the links of a struct dlist_entry.
func doublyLinked(list layout.Cursor) iter.Seq[layout.Cursor] { return chain(list, list.Address(), 0) }

// isDoublyLinked tests for a struct dlist_entry. Any address may be tried.
func (l *Library) isDoublyLinked(address target.Address) bool {
	next := l.At(address).Element(0)
	return isPointer(next.Address()) && next.Element(1).Address() == address
}

// usedItems ranges over those items of an array whose first word is not zero, and gives their indexes too.
// Most of an array that has a slot for each peer is empty, and is passed at the speed of a copy.
func (l *Library) usedItems(array layout.Cursor, count, stride int64) iter.Seq2[int64, layout.Cursor] {
	return func(yield func(int64, layout.Cursor) bool) {
		content := make([]byte, count*stride)
		if err := l.ReadMemory(content, array.Address()); err != nil {
			array.Fail("the array", err)
		}
		// An item may be shorter than a word.
		zeros := make([]byte, min(stride, word))
		for i := int64(0); i < count && array.Err() == nil; i++ {
			isUsed := !bytes.HasPrefix(content[i*stride:], zeros)
			if isUsed && !yield(i, array.Moved(array.Address().Add(i*stride))) {
				return
			}
		}
	}
}

// usedPointers ranges over the items of a plain array that start with a pointer, and gives what that points at.
func (l *Library) usedPointers(array layout.Cursor, count, stride int64) iter.Seq2[int64, layout.Cursor] {
	return func(yield func(int64, layout.Cursor) bool) {
		for i, slot := range l.usedItems(array, count, stride) {
			if !yield(i, slot.Element(0)) {
				return
			}
		}
	}
}

// chunked is usedItems for an ofi_dyn_arr, which allocates its items a chunk at a time.
func (l *Library) chunked(array layout.Cursor, stride int64) iter.Seq2[int64, layout.Cursor] {
	return func(yield func(int64, layout.Cursor) bool) {
		for number, chunk := range l.usedPointers(array, chunkCount, word) {
			for i, item := range l.usedItems(chunk, chunkItems, stride) {
				if !yield(number*chunkItems+i, item) {
					return
				}
			}
		}
	}
}

// objectsInIndexMap ranges over the objects that an index_map points at. The map counts the pointers in each of its
// chunks, so a chunk is read only until that many are found. The counts follow the addresses of the chunks.
func (l *Library) objectsInIndexMap(index layout.Cursor) iter.Seq[layout.Cursor] {
	return func(yield func(layout.Cursor) bool) {
		counts := index.Moved(index.Address().Add(chunkCount * word))
		for number, count := range l.usedItems(counts, chunkCount, intSize) {
			chunk := index.Element(int(number))
			left := count.Int32Element(0)
			for i := 0; i < chunkItems && left > 0; i++ {
				item := chunk.Element(i)
				if item.Address() == 0 {
					continue
				}
				if !yield(item) {
					return
				}
				left--
			}
		}
	}
}

// indexIn gives the index of the item of an ofi_dyn_arr in which an address lies. Unlike usedPointers it
// reads the addresses of the chunks one by one, since the first nearly always serves and reads may be costly.
func indexIn(array layout.Cursor, stride int64, address target.Address) (int64, bool) {
	for number := range chunkCount {
		chunk := array.Element(number).Address()
		if chunk != 0 && address >= chunk && address < chunk.Add(chunkItems*stride) {
			return int64(number)*chunkItems + int64(address-chunk)/stride, true
		}
	}
	return 0, false
}

// directedReceives ranges over an ofi_dyn_arr with a list of receives for each address, and gives that address too.
func (l *Library) directedReceives(array layout.Cursor) iter.Seq2[int64, layout.Cursor] {
	return func(yield func(int64, layout.Cursor) bool) {
		for address, list := range l.chunked(array, listSize) {
			for receive := range singlyLinked(list) {
				if !yield(address, receive) {
					return
				}
			}
		}
	}
}
