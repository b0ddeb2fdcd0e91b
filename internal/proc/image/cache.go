package image

import (
	"errors"
	"sync"

	"github.com/rankscope/rankscope/pkg/target"
)

const (
	// pageSize is the unit of the cache. It divides the page size of every target.
	pageSize = 4096
	// maxPages bounds the cache at 16 MiB, however long the queues are.
	maxPages = 4096
	// After readAheadAfter misses on consecutive pages, as in a walk through an
	// array, readAheadPages are fetched at once.
	readAheadAfter = 4
	readAheadPages = 16
)

// pageCache turns the many small reads of a walk into few large ones.
type pageCache struct {
	memory target.Memory
	// pages has nil for a page that could not be read whole.
	pages      map[target.Address][]byte
	sparePages *sync.Pool

	// afterLastFetch is where the next miss of a sequential walk would be.
	afterLastFetch   target.Address
	sequentialMisses int

	// isCostly says that the target has a cache of its own, and must not be asked for more than is needed.
	isCostly bool

	// beforeFetch, if not nil, may refuse to let a page be fetched.
	beforeFetch  func(target.Address) error
	unsavedError error
}

// costlyMemory is a target whose debugger takes milliseconds for a page.
type costlyMemory interface {
	ReadsAreCostly()
}

// ReadsAreCostly reports whether a search of the process's memory is worth much work on its files to avoid.
func (c *pageCache) ReadsAreCostly() bool { return c.isCostly }

// UnsavedError is the error of the first read that has met memory which a core file leaves out.
func (c *pageCache) UnsavedError() error { return c.unsavedError }

// DropCache drops what was read. Call it whenever the process has run.
func (c *pageCache) DropCache() {
	for _, page := range c.pages {
		if page != nil {
			c.sparePages.Put((*[pageSize]byte)(page))
		}
	}
	c.pages = nil
}

// ReadMemory implements [target.Memory].
func (c *pageCache) ReadMemory(p []byte, addr target.Address) error {
	if c.isCostly {
		return c.readIfAllowed(p, addr)
	}
	for len(p) > 0 {
		start := addr &^ (pageSize - 1)
		page, cached := c.pages[start]
		if !cached {
			if err := c.mayFetch(addr); err != nil {
				return err
			}
			page = c.fetch(start)
		}
		if page == nil {
			return c.readUncached(p, addr)
		}
		n := copy(p, page[addr-start:])
		p = p[n:]
		addr = addr.Add(int64(n))
	}
	return nil
}

func (c *pageCache) readIfAllowed(p []byte, addr target.Address) error {
	if err := c.mayFetch(addr); err != nil {
		return err
	}
	return c.readUncached(p, addr)
}

func (c *pageCache) mayFetch(addr target.Address) error {
	if c.beforeFetch == nil {
		return nil
	}
	return c.beforeFetch(addr)
}

// readUncached asks the target itself, which may hold part of a page, and otherwise words the error.
func (c *pageCache) readUncached(p []byte, addr target.Address) error {
	err := c.memory.ReadMemory(p, addr)
	if c.unsavedError == nil && errors.Is(err, target.ErrNotSaved) {
		c.unsavedError = err
	}
	return err
}

// fetch gives nil if the page cannot be read whole.
func (c *pageCache) fetch(start target.Address) []byte {
	if c.pages == nil || len(c.pages) >= maxPages {
		const usualPages = 64
		c.DropCache()
		c.pages = make(map[target.Address][]byte, usualPages)
	}
	if start == c.afterLastFetch {
		c.sequentialMisses++
	} else {
		c.sequentialMisses = 0
	}
	block := c.readBlock(start)
	if block == nil {
		c.pages[start] = nil
		return nil
	}
	for offset := 0; offset < len(block); offset += pageSize {
		c.pages[start.Add(int64(offset))] = block[offset : offset+pageSize]
	}
	c.afterLastFetch = start.Add(int64(len(block)))
	return block[:pageSize]
}

// readBlock reads one page or more, or gives nil.
func (c *pageCache) readBlock(start target.Address) []byte {
	if c.sequentialMisses >= readAheadAfter {
		block := make([]byte, readAheadPages*pageSize)
		if c.memory.ReadMemory(block, start) == nil {
			return block
		}
	}
	page := c.emptyPage()
	if c.memory.ReadMemory(page, start) != nil {
		c.sparePages.Put((*[pageSize]byte)(page))
		return nil
	}
	return page
}

func (c *pageCache) emptyPage() []byte {
	if spare, ok := c.sparePages.Get().(*[pageSize]byte); ok {
		return spare[:]
	}
	// Slicing a new array would read it first, to test for nil, and fresh memory would then fault twice.
	return make([]byte, pageSize)
}
