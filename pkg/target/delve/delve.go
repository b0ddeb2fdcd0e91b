// Package delve reads a process that the Delve debugger holds, through Delve's own access to it.
//
// The process must be stopped while it is read, and its files must be on this
// machine. Delve loads no libraries for a core file, so use package core for those.
package delve

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/linkmap"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/internal/proc/elffile"
	"github.com/rankscope/rankscope/pkg/target"
)

// ErrRunning is wrapped by the errors of a process that Delve has not stopped.
var ErrRunning = errors.New("the process is running. Halt it first")

// backend is what both ways into Delve give.
type backend interface {
	// read fills all of p.
	read(p []byte, addr target.Address) error
	// breakpoints lists where Delve has replaced a byte of code.
	breakpoints() ([]target.Address, error)
	// libraries gives the load bias of each path.
	libraries() (map[string]target.Address, error)
	registers() (map[int]map[string]uint64, error)
}

// Target is a process that Delve holds. It stays valid from one stop to the
// next, and is not safe for concurrent use.
type Target struct {
	backend backend
	arch    target.Arch
	about   target.Description
	// list is the dynamic linker's list of modules, or 0 until that is found.
	list target.Address
	// modules are those of the last listing.
	modules []target.Module
}

// Arch implements [target.Target].
func (t *Target) Arch() target.Arch { return t.arch }

// Describe implements [target.Describer].
func (t *Target) Describe() target.Description { return t.about }

// raw is the memory with Delve's breakpoints in it.
type raw struct{ backend }

func (r raw) ReadMemory(p []byte, addr target.Address) error {
	if len(p) == 0 {
		return nil
	}
	if err := r.read(p, addr); err != nil {
		return fmt.Errorf("%w at %v: %w", target.ErrUnreadable, addr, err)
	}
	return nil
}

// ReadMemory implements [target.Memory].
func (t *Target) ReadMemory(p []byte, addr target.Address) error {
	const breakpoint = 0xcc
	if err := (raw{t.backend}).ReadMemory(p, addr); err != nil || !slices.Contains(p, breakpoint) {
		return err
	}
	places, err := t.backend.breakpoints()
	for _, place := range places {
		if offset := place - addr; offset < target.Address(len(p)) && p[offset] == breakpoint && err == nil {
			err = t.readCode(p[offset:][:1], place)
		}
	}
	if err != nil {
		return fmt.Errorf("%w at %v, because of a breakpoint: %w", target.ErrUnreadable, addr, err)
	}
	return nil
}

// readCode takes from the file what a breakpoint has replaced. A server does not tell that.
func (t *Target) readCode(p []byte, addr target.Address) error {
	holds := func(m target.Module) bool { return m.Start <= addr && addr < m.End }
	if !slices.ContainsFunc(t.modules, holds) {
		if _, err := t.Modules(); err != nil {
			return err
		}
	}
	i := slices.IndexFunc(t.modules, holds)
	if i < 0 {
		return errors.New("it lies in no file")
	}
	return withFile(t.modules[i].Path, func(file *elffile.File) error {
		return file.ReadLoaded(p, uint64(addr)-file.Bias(uint64(t.modules[i].Start)))
	})
}

func withFile(path string, use func(*elffile.File) error) error {
	handle, err := linuxabi.OpenRegular(path)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Close() }()
	file, err := elffile.New(handle, path)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return errors.Join(use(file), file.Close())
}

// Modules implements [target.Modules]. It asks the dynamic linker, because Delve tells neither the vdso nor a server's executable.
func (t *Target) Modules() (modules []target.Module, err error) {
	libraries, err := t.backend.libraries()
	if err != nil {
		return nil, err
	}
	for path, bias := range libraries {
		if t.list == 0 && strings.HasPrefix(filepath.Base(path), "ld-") {
			err = withFile(path, func(file *elffile.File) error {
				if symbol, ok := file.Exported(linkmap.ListSymbol); ok {
					t.list = bias + target.Address(symbol.Address)
				}
				return nil
			})
		}
	}
	if err == nil && t.list != 0 {
		modules, err = linkmap.Modules(raw{t.backend}, t.list, t.about.Command)
	} else if err == nil {
		modules, err = t.executableAlone()
	}
	t.modules = modules
	return slices.Clone(modules), err
}

// executableAlone serves for a static program, and for one whose dynamic linker has not run yet.
func (t *Target) executableAlone() (modules []target.Module, err error) {
	err = withFile(t.about.Command, func(file *elffile.File) error {
		if module, ok := linkmap.Module(raw{t.backend}, t.about.Command, target.Address(-file.Bias(0))); ok {
			modules = append(modules, module)
		}
		return nil
	})
	return modules, err
}

// OpenModule implements [target.Modules].
func (t *Target) OpenModule(module target.Module) (target.File, error) {
	return linkmap.Open(t, module)
}

// Threads implements [target.Threads].
func (t *Target) Threads() ([]target.Thread, error) {
	byID, err := t.backend.registers()
	if err != nil {
		return nil, err
	}
	var threads []target.Thread
	processor, supported := processors.ByName(t.arch)
	for id, values := range byID {
		thread := target.Thread{ID: id}
		if supported {
			// A thread that is exiting has none.
			thread.Registers, _ = processor.NamedRegisters(values)
		}
		threads = append(threads, thread)
	}
	linuxabi.SortThreads(threads, t.about.PID)
	return threads, nil
}
