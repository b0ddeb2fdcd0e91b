package image

import (
	"errors"
	"sync"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Files parses each library once, however many processes have loaded it. The
// zero value is ready, and it is safe for concurrent use.
type Files struct {
	mu    sync.Mutex
	byKey map[string]*sharedFile
	all   []*sharedFile
	kin   sync.Map
	// pages are those that no cache holds now. Fresh memory costs more than reading into it.
	pages sync.Pool
}

type sharedFile struct {
	once    sync.Once
	handle  target.File
	parsed  *elffile.File
	err     error
	rebuilt bool
}

func (files *Files) entry(key string) *sharedFile {
	files.mu.Lock()
	defer files.mu.Unlock()
	if shared, ok := files.byKey[key]; ok && key != "" {
		return shared
	}
	if files.byKey == nil {
		files.byKey = map[string]*sharedFile{}
	}
	shared := &sharedFile{}
	files.byKey[key], files.all = shared, append(files.all, shared)
	return shared
}

func (files *Files) open(host target.Modules, memory target.Memory, module target.Module) *sharedFile {
	shared := files.entry(module.FileKey)
	shared.once.Do(func() {
		if shared.handle, shared.err = host.OpenModule(module); shared.err != nil {
			shared.handle = nil
			return
		}
		var header [elffile.HeaderPage]byte
		if _, shared.rebuilt = shared.handle.(linkmap.Rebuilt); !shared.rebuilt && memory.ReadMemory(header[:], module.Start) == nil {
			if shared.err = elffile.CheckSame(shared.handle, header[:]); shared.err != nil {
				return
			}
		}
		shared.parsed, shared.err = elffile.New(shared.handle, module.Path)
	})
	return shared
}

// Close closes every file.
func (files *Files) Close() error {
	files.mu.Lock()
	defer files.mu.Unlock()
	var errs []error
	for _, shared := range files.all {
		if shared.parsed != nil {
			errs = append(errs, shared.parsed.Close())
		}
		if shared.handle != nil {
			errs = append(errs, shared.handle.Close())
		}
	}
	files.byKey, files.all = nil, nil
	return errors.Join(errs...)
}
