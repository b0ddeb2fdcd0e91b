package slab

import (
	"slices"
	"testing"
)

func TestTheListsOfAPoolAreZerosAndDoNotOverlap(t *testing.T) {
	var pool Pool[int]
	var lists [][]int
	// The last is longer than any chunk.
	for number, length := range []int{0, 1, 1, 3, 1000, 2, 1 << 20, 5, 1 << 22} {
		list := pool.Take(length)
		if len(list) != length || cap(list) != length || slices.ContainsFunc(list, func(n int) bool { return n != 0 }) {
			t.Fatalf("list %d is not %d zeros without room for more", number, length)
		}
		for i := range list {
			list[i] = number
		}
		lists = append(lists, list)
	}
	for number, list := range lists {
		if slices.ContainsFunc(list, func(n int) bool { return n != number }) {
			t.Errorf("list %d was overwritten", number)
		}
	}
}
