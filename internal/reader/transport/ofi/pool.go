package ofi

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

// pool is an ofi_bufpool or a free stack: blocks of entries, each behind a link of the free list.
type pool struct {
	// blocks has the first entry of each.
	blocks   []target.Address
	perBlock int64
	stride   int64
	// free is at the first link of the free list. A link lies headerSize before its entry.
	free       layout.Cursor
	headerSize int64
}

// inUse lists the entries that are not free. Damage fails the walk that the pool was read with.
//
// A pool may have megabytes of entries, and mostly uses a few. It hands out new ones in order, and only when no
// earlier one is free. So neither its blocks nor its free list are read past the first that is untouched.
func (p pool) inUse(isUntouched func(layout.Cursor) bool) []layout.Cursor {
	touched, untouched := p.touched(isUntouched)
	isTaken := make(reader.Visited, len(touched))
	for _, entry := range touched {
		isTaken.Add(entry.Address())
	}
	for link := p.free; link.Address() != 0 && link.Err() == nil; link = link.Element(0) {
		entry := link.Address().Add(p.headerSize)
		// The first that is untouched may just have been taken.
		if untouched != 0 && entry >= untouched && entry <= untouched.Add(p.stride) {
			break
		}
		if !isTaken[entry] {
			link.Fail("the free list", reader.Inconsistent("it leads astray"))
		}
		isTaken[entry] = false
	}
	var taken []layout.Cursor
	for _, entry := range touched {
		if isTaken[entry.Address()] && entry.Err() == nil {
			taken = append(taken, entry)
		}
	}
	return taken
}

// touched also gives the first entry that has never been used, or 0.
func (p pool) touched(isUntouched func(layout.Cursor) bool) (touched []layout.Cursor, untouched target.Address) {
	for _, first := range p.blocks {
		for i := range p.perBlock {
			entry := p.free.Moved(first.Add(i * p.stride))
			if isUntouched(entry) || entry.Err() != nil {
				return touched, entry.Address()
			}
			touched = append(touched, entry)
		}
	}
	return touched, 0
}

// readPool takes an ofi_bufpool.
func (l *Library) readPool(object layout.Cursor) pool {
	f := l.fields
	p := pool{
		stride:     int64(object.Uint64(f.Pool.Stride)),
		free:       object.Follow(f.Pool.Free),
		headerSize: f.PoolHeader.Whole.Size,
	}
	entries := object.Uint64(f.Pool.Count)
	regions := object.Uint64(f.Pool.RegionCount)
	require(object, f.Pool.Stride, p.stride > p.headerSize && p.stride < maxItems)
	require(object, f.Pool.Count, entries < maxItems && regions <= entries && entries%max(regions, 1) == 0)
	for i := 0; i < int(regions) && object.Err() == nil; i++ {
		region := object.Follow(f.Pool.Regions).Element(i)
		first := region.Pointer(f.Region.First)
		header := object.Moved(first.Add(-p.headerSize))
		require(region, f.Region.Pool, region.Pointer(f.Region.Pool) == object.Address())
		require(header, f.PoolHeader.Region, header.Pointer(f.PoolHeader.Region) == region.Address())
		p.blocks = append(p.blocks, first)
		p.perBlock = int64(entries / regions)
	}
	return p
}

// readStack takes a free stack. Its size and its free list are followed by its entries, each behind some padding
// and a link.
func readStack(object layout.Cursor, entrySize, padding int64) pool {
	size := uint64(object.Element(0).Address())
	if !isRingSize(size, size-1) {
		object.Fail("the size of the stack", reader.Inconsistent("it is no power of two"))
	}
	return pool{
		blocks:     []target.Address{object.Address().Add(2*word + padding + word)},
		perBlock:   int64(size),
		stride:     padding + word + entrySize,
		free:       object.Element(1),
		headerSize: word,
	}
}
