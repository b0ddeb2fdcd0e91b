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
	// mu guards byKey and all.
	mu    sync.Mutex
	byKey map[string]*sharedFile
	// all also has the files without a key, which are not shared.
	all []*sharedFile

	// moduleSets has a *moduleSet for each list of file keys.
	moduleSets sync.Map
	// sparePages are those that no cache holds now. Fresh memory costs more than reading into it.
	sparePages sync.Pool
}

type sharedFile struct {
	once    sync.Once
	handle  target.File
	parsed  *elffile.File
	err     error
	rebuilt bool
}

func (files *Files) open(source target.Modules, memory target.Memory, module target.Module) *sharedFile {
	shared := files.entry(module.FileKey)
	shared.once.Do(func() { shared.err = shared.load(source, memory, module) })
	return shared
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
	files.byKey[key] = shared
	files.all = append(files.all, shared)
	return shared
}

func (s *sharedFile) load(source target.Modules, memory target.Memory, module target.Module) error {
	handle, err := source.OpenModule(module)
	if err != nil {
		return err
	}
	s.handle = handle
	_, s.rebuilt = handle.(linkmap.Rebuilt)

	// A rebuilt file has a header of its own, and a core may lack the loaded one.
	var loaded [elffile.HeaderPage]byte
	if !s.rebuilt && memory.ReadMemory(loaded[:], module.Start) == nil {
		if err := elffile.CheckSame(handle, loaded[:]); err != nil {
			return err
		}
	}
	s.parsed, err = elffile.New(handle, module.Path)
	return err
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
	files.byKey = nil
	files.all = nil
	return errors.Join(errs...)
}
