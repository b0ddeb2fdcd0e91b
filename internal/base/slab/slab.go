// Package slab allocates the long lists of a very large job. The first touch of each small page of those would cost
// as much as all the work on them, so it asks the kernel for huge pages.
package slab

import "unsafe"

const (
	hugePage = 2 << 20
	// largestChunk bounds the address space that a pool holds and may never use.
	largestChunk = 8 * hugePage
	// growth is fast, since only the part of a chunk that is touched takes memory.
	growth = 4
)

// Make is make for a list that may be long.
func Make[T any](length int) []T {
	items := make([]T, length)
	if size := length * sizeOf[T](); size >= 2*hugePage {
		adviseHugePages(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), size))
	}
	return items
}

func sizeOf[T any]() int {
	var item T
	return max(int(unsafe.Sizeof(item)), 1)
}

// Pool cuts short lists from chunks, which grow with what has been taken. One list keeps its whole chunk alive.
// The zero value is ready. It is not safe for concurrent use.
type Pool[T any] struct {
	free  []T
	taken int
}

// Take gives a list of zeros without spare capacity, so that appending to it cannot overwrite the next one.
func (p *Pool[T]) Take(length int) []T {
	if length > len(p.free) {
		size := min(growth*p.taken, largestChunk/sizeOf[T]())
		p.free = Make[T](max(length, size))
	}
	items := p.free[:length:length]
	p.free = p.free[length:]
	p.taken += length
	return items
}
