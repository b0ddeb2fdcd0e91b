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
	finders map[fileKey]finder
}

type fileKey struct {
	runtime string
	file    *elffile.File
}

func (c *fileCache) get(runtime string, file *elffile.File, find finder) map[string]layout.Entry {
	key := fileKey{runtime, file}
	c.mu.Lock()
	if c.finders == nil {
		c.finders = map[fileKey]finder{}
	}
	if c.finders[key] == nil {
		c.finders[key] = sync.OnceValue(find)
	}
	once := c.finders[key]
	c.mu.Unlock()
	return once()
}

// Derive calls derive once for each file, for entries that depend on its code alone.
func (s *Sources) Derive(runtime string, module *image.Module, derive finder) map[string]layout.Entry {
	file, _ := module.File()
	return s.derived.get(runtime, file, derive)
}
