package live

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/linux/remotefs"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// Modules implements [target.Modules]. It lists none while the lock on the address space is not given up,
// so that the threads can still be told of.
func (p *Process) Modules() ([]target.Module, error) {
	var modules []target.Module
	err := p.throughLivingThread(func() (err error) {
		modules, err = p.listModules()
		if p.memoryIsLocked {
			return nil
		}
		if err == nil && len(modules) == 0 {
			return changingError(p.pid)
		}
		return err
	})
	return modules, err
}

func (p *Process) listModules() ([]target.Module, error) {
	mappings, modules, err := procfs.AddressSpace(p.livingThread)
	p.memoryIsLocked = errors.Is(err, procfs.ErrStuck)
	if err == nil {
		p.noteRemoteMappings(mappings, modules)
	}
	if err == nil && p.firstListed.IsZero() {
		p.firstListed = time.Now()
	}
	return modules, err
}

// OpenModule implements [target.Modules]. It looks through the process's own root, so paths
// inside a container work. A file that has been removed or replaced is made from memory.
func (p *Process) OpenModule(module target.Module) (target.File, error) {
	if module.Path == linuxabi.VDSO {
		return linuxabi.OpenVDSO(p, module)
	}
	firstPage := make([]byte, elffile.HeaderPage)
	if err := p.ReadMemory(firstPage, module.Start); err != nil {
		return nil, err
	}
	file, err := p.openFile(module, firstPage)
	if err == nil {
		return file, nil
	}
	// The paths lead through a thread, which may have ended.
	err = p.throughLivingThread(func() (err error) {
		file, err = p.openFile(module, firstPage)
		return err
	})
	if err == nil {
		return file, nil
	}
	if rebuilt, ok := p.rebuild(module); ok {
		return rebuilt, nil
	}
	return nil, err
}

func (p *Process) openFile(module target.Module, firstPage []byte) (target.File, error) {
	var firstErr error
	for path := range p.candidatePaths(module) {
		file, err := openIfSame(path, firstPage)
		if err == nil {
			return file, nil
		}
		firstErr = cmp.Or(firstErr, err)
	}
	return nil, cmp.Or(firstErr, os.ErrNotExist)
}

// rebuild makes a module's file from memory. Other processes will use it too, so the module must have stayed loaded.
func (p *Process) rebuild(module target.Module) (file target.File, ok bool) {
	file, err := linkmap.FromMemory(p, module, p.processor)
	if err != nil {
		return nil, false
	}
	loaded, _ := p.Modules()
	return file, slices.Contains(loaded, module)
}

// openIfSame refuses a file that does not start as the loaded module does.
func openIfSame(path string, firstPage []byte) (target.File, error) {
	file, err := remotefs.Open(path)
	if err != nil {
		return nil, err
	}
	if err := elffile.CheckSame(file, firstPage); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// candidatePaths gives the places where a module's file may be. It is lazy, because
// the first nearly always serves, and the last two cost system calls to find.
func (p *Process) candidatePaths(module target.Module) iter.Seq[string] {
	return func(yield func(string) bool) {
		for _, path := range p.pathsByName(module) {
			if !yield(path) {
				return
			}
		}
		if link, isExecutable := p.linkToExecutable(module); isExecutable {
			if !yield(link) {
				return
			}
		}
		if link, found := p.linkToMapping(module); found {
			yield(link)
		}
	}
}

func (p *Process) pathsByName(module target.Module) []string {
	// Another build may lie at a deleted file's path. Without a build id, it could have the same first page.
	if strings.HasSuffix(module.FileKey, linuxabi.DeletedSuffix) {
		return nil
	}
	return []string{
		procfs.Path(p.livingThread, "root"+module.Path),
		// After a chroot, the kernel gives paths from outside it.
		module.Path,
	}
}

// linkToExecutable gives a link that leads to the executable even after its removal.
func (p *Process) linkToExecutable(module target.Module) (link string, isExecutable bool) {
	link = p.executableLink()
	path, _ := os.Readlink(link)
	return link, strings.TrimSuffix(path, linuxabi.DeletedSuffix) == module.Path
}

// linkToMapping gives a link that leads to any mapped file, and that only root can open.
func (p *Process) linkToMapping(module target.Module) (link string, found bool) {
	pattern := procfs.Path(p.livingThread, fmt.Sprintf("map_files/%x-*", uint64(module.Start)))
	links, _ := filepath.Glob(pattern)
	if len(links) == 0 {
		return "", false
	}
	return links[0], true
}
