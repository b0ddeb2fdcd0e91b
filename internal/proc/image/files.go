package image

import (
	"debug/elf"
	"errors"
	"sync"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Files parses each library once, however many processes have loaded it. The
// zero value is ready, and it is safe for concurrent use.
type Files struct {
	// RebuildsMissing makes a file from the process's memory where the loaded one is not on this machine.
	RebuildsMissing bool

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

// sharedFile is empty until some process has given the file.
type sharedFile struct {
	mu sync.Mutex
	openFile
}

type openFile struct {
	handle  target.File
	parsed  *elffile.File
	rebuilt bool
}

// open keeps no failure, which may be that of one process: it may have ended, or see other files.
func (files *Files) open(img *Image, module target.Module) (openFile, error) {
	shared := files.entry(module.FileKey)
	shared.mu.Lock()
	defer shared.mu.Unlock()
	if shared.parsed != nil {
		return shared.openFile, nil
	}
	var err error
	shared.openFile, err = load(img.moduleSource.OpenModule, img.Target, module)
	if err == nil || !files.RebuildsMissing {
		return shared.openFile, err
	}
	rebuilt, rebuildErr := load(img.rebuild, img.Target, module)
	if rebuildErr != nil {
		return openFile{}, err
	}
	shared.openFile = rebuilt
	return rebuilt, nil
}

func (img *Image) rebuild(module target.Module) (target.File, error) {
	return linkmap.FromMemory(img.Target, module, img.abi)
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

func load(open func(target.Module) (target.File, error), memory target.Memory, module target.Module) (openFile, error) {
	handle, err := open(module)
	if err != nil {
		return openFile{}, err
	}
	file := openFile{handle: handle}
	_, file.rebuilt = handle.(linkmap.Rebuilt)
	if err := file.parse(memory, module); err != nil {
		_ = handle.Close()
		return openFile{}, err
	}
	return file, nil
}

func (f *openFile) parse(memory target.Memory, module target.Module) (err error) {
	// A rebuilt file has a header of its own, and a core may lack the loaded one.
	var loaded [elffile.HeaderPage]byte
	if !f.rebuilt && memory.ReadMemory(loaded[:], module.Start) == nil {
		if err := elffile.CheckSame(f.handle, loaded[:]); err != nil {
			return err
		}
	}
	f.parsed, err = elffile.New(f.handle, module.Path)
	return err
}

// IsStillLoaded reports whether the process still has the module in memory. If not, it has ended or started
// another program, and what was worked out from its memory must not be kept for other processes.
func (m *Module) IsStillLoaded() bool {
	var magic [len(elf.ELFMAG)]byte
	err := m.image.Target.ReadMemory(magic[:], m.Start)
	if err != nil {
		return errors.Is(err, target.ErrNotSaved)
	}
	return string(magic[:]) == elf.ELFMAG
}

// Close closes every file.
func (files *Files) Close() error {
	files.mu.Lock()
	defer files.mu.Unlock()
	var errs []error
	for _, shared := range files.all {
		if shared.parsed != nil {
			errs = append(errs, shared.parsed.Close(), shared.handle.Close())
		}
	}
	files.byKey = nil
	files.all = nil
	return errors.Join(errs...)
}
