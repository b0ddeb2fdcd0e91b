package image

import (
	"errors"
	"sync"

	"github.com/rankscope/rankscope/pkg/target"
)

const (
	pageSize = 4096
	// maxPages bounds the cache at 16 MiB, however long the queues are.
	maxPages = 4096
	// readAhead is how many pages a walk through an array fetches at once.
	readAhead = 16
)

// pageCache turns the many small reads of a walk into few large ones.
type pageCache struct {
	memory   target.Memory
	pages    map[target.Address][]byte
	nextMiss target.Address
	streak   int
	spare    *sync.Pool
	// refuse, if not nil, is asked before a page is fetched.
	refuse func(target.Address) error
	lost   error
}

// UnsavedError is the error of the first read that has met memory which was not saved.
func (c *pageCache) UnsavedError() error { return c.lost }

// DropCache drops what was read. Call it whenever the process has run.
func (c *pageCache) DropCache() {
	for _, page := range c.pages {
		if page != nil {
			c.spare.Put((*[pageSize]byte)(page))
		}
	}
	c.pages = nil
}

// ReadMemory implements [target.Memory].
func (c *pageCache) ReadMemory(p []byte, addr target.Address) error {
	for len(p) > 0 {
		start := addr &^ (pageSize - 1)
		page, ok := c.pages[start]
		if !ok && c.refuse != nil {
			if err := c.refuse(addr); err != nil {
				return err
			}
		}
		if !ok {
			page = c.fetch(start)
		}
		if page == nil {
			// The target may hold part of the page, and it words the error.
			err := c.memory.ReadMemory(p, addr)
			if c.lost == nil && errors.Is(err, target.ErrNotSaved) {
				c.lost = err
			}
			return err
		}
		n := copy(p, page[addr-start:])
		p, addr = p[n:], addr.Add(int64(n))
	}
	return nil
}

func (c *pageCache) fetch(start target.Address) []byte {
	if c.pages == nil || len(c.pages) >= maxPages {
		c.DropCache()
		c.pages = make(map[target.Address][]byte, 64)
	}
	if c.streak++; start != c.nextMiss {
		c.streak = 0
	}
	count := 1
	if c.streak >= 4 {
		count = readAhead
	}
	var block []byte
	if page, ok := c.spare.Get().(*[pageSize]byte); ok && count == 1 {
		block = page[:]
	} else {
		block = make([]byte, count*pageSize)
	}
	if c.memory.ReadMemory(block, start) != nil {
		if block = block[:pageSize]; count == 1 || c.memory.ReadMemory(block, start) != nil {
			c.pages[start] = nil
			return nil
		}
	}
	for offset := 0; offset < len(block); offset += pageSize {
		c.pages[start.Add(int64(offset))] = block[offset : offset+pageSize]
	}
	c.nextMiss = start.Add(int64(len(block)))
	return block[:pageSize]
}
