package resolve

import (
	"sync"

	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
)

// finder works out some entries of a layout.
type finder = func() map[string]layout.Entry

// fileCache keeps entries that depend on a library's file alone, so that the ranks of a node share the work.
type fileCache struct {
	mu      sync.Mutex
	results map[fileKey]*fileResult
}

type fileKey struct {
	runtime string
	file    *elffile.File
}

// fileResult is locked while it is worked out.
type fileResult struct {
	sync.Mutex
	known   bool
	entries map[string]layout.Entry
}

func (c *fileCache) resultFor(key fileKey) *fileResult {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.results == nil {
		c.results = map[fileKey]*fileResult{}
	}
	if c.results[key] == nil {
		c.results[key] = &fileResult{}
	}
	return c.results[key]
}

// get keeps nothing that was found in a process which has ended meanwhile, because code is read from its memory.
func (c *fileCache) get(runtime string, module *image.Module, find finder) map[string]layout.Entry {
	file, _ := module.File()
	result := c.resultFor(fileKey{runtime, file})
	result.Lock()
	defer result.Unlock()
	if !result.known {
		result.entries = find()
		result.known = module.IsStillLoaded()
	}
	return result.entries
}

// Derive calls derive once for each file, for entries that depend on its code alone.
func (s *Sources) Derive(runtime string, module *image.Module, derive finder) map[string]layout.Entry {
	return s.derived.get(runtime, module, derive)
}
