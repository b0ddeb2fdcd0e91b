package ofi

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

const heapStart = 0x100000

// heap is memory of some words.
type heap []uint64

func (h heap) ReadMemory(p []byte, address target.Address) error {
	index := uint64(address-heapStart) / word
	if index >= uint64(len(h)) {
		return target.ErrUnreadable
	}
	copy(p, binary.LittleEndian.AppendUint64(nil, h[index]))
	return nil
}

func wordAt(index uint64) uint64 { return heapStart + index*word }

// stackOf is a free stack whose entries are one word each. Its free list has the given ones, in that order.
func stackOf(entries []uint64, free ...uint64) heap {
	h := heap{uint64(len(entries)), 0}
	for _, entry := range entries {
		h = append(h, 0, entry)
	}
	link := uint64(1)
	for _, entry := range free {
		h[link] = wordAt(2 + 2*entry)
		link = 2 + 2*entry
	}
	return h
}

func entriesInUse(h heap) ([]uint64, error) {
	stack := layout.At(h, heapStart)
	content := func(entry layout.Cursor) uint64 { return uint64(entry.Element(0).Address()) }
	var found []uint64
	for _, entry := range readStack(stack, word, 0).inUse(func(e layout.Cursor) bool { return content(e) == 0 }) {
		found = append(found, content(entry))
	}
	return found, stack.Err()
}

func TestAPoolGivesOnlyTheEntriesInUse(t *testing.T) {
	tests := map[string]struct {
		heap heap
		want []uint64
	}{
		"a free one keeps its content":     {stackOf([]uint64{11, 12, 13, 0}, 1, 3), []uint64{11, 13}},
		"all are taken":                    {stackOf([]uint64{11, 12}), []uint64{11, 12}},
		"all have been used":               {stackOf([]uint64{11, 12}, 1, 0), nil},
		"one is taken, and not filled yet": {stackOf([]uint64{11, 0, 0, 0}, 2, 3), []uint64{11}},
		"the untouched are not read":       {stackOf([]uint64{11, 0, 0, 0}, 1, 2, 3)[:6], []uint64{11}},
	}
	for name, test := range tests {
		got, err := entriesInUse(test.heap)
		if diff := cmp.Diff(test.want, got); diff != "" || err != nil {
			t.Errorf("%s: %v, -want +got:\n%s", name, err, diff)
		}
	}
}

func TestADamagedPoolGivesNothing(t *testing.T) {
	astray := stackOf([]uint64{11, 12}, 1)
	astray[1] += word
	for name, h := range map[string]heap{
		"the free list is a circle":  stackOf([]uint64{11, 12, 13, 14}, 0, 1, 0),
		"a link is beside its entry": astray,
		"the size is impossible":     stackOf([]uint64{11, 12, 13}),
	} {
		if got, err := entriesInUse(h); err == nil || got != nil {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}

func TestAListEndsAtItsTailAndNeverGoesRound(t *testing.T) {
	stale := layout.At(heap{wordAt(2), wordAt(3), wordAt(3), wordAt(2)}, heapStart)
	if items := slices.Collect(singlyLinked(stale)); len(items) != 2 || stale.Err() != nil {
		t.Errorf("with a stale last link: %d items, %v", len(items), stale.Err())
	}
	circle := layout.At(heap{wordAt(2), wordAt(1), wordAt(3), wordAt(2)}, heapStart)
	if items := slices.Collect(singlyLinked(circle)); len(items) != 2 || circle.Err() == nil {
		t.Errorf("in a circle: %d items, %v", len(items), circle.Err())
	}
}
