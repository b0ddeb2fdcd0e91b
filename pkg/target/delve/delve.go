// Package delve reads a process that the Delve debugger holds, through Delve's own access to it.
//
// The process must be stopped while it is read, and its files must be on this
// machine. Delve loads no libraries for a core file, so use package core for those.
package delve

import (
	"errors"
	"os"

	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/internal/proc/arch/processors"
	"github.com/rankscope/rankscope/pkg/target"
)

// ErrRunning is wrapped by the errors of a process that Delve has not stopped.
var ErrRunning = errors.New("the process is running. Halt it first")

// backend is what both ways into Delve give: its package proc, and its server.
type backend interface {
	// read fills all of p. Delve's breakpoints show in it.
	read(p []byte, addr target.Address) error
	// breakpoints lists where Delve has replaced code.
	breakpoints() ([]target.Address, error)
	// libraries gives the load bias of each path.
	libraries() (map[string]target.Address, error)
	// registers gives those of each thread, by its id.
	registers() (map[int]namedRegisters, error)
}

// withFloatingPoint is the choice that Delve asks for when it lists registers.
const withFloatingPoint = false

// namedRegisters has names in lower case.
type namedRegisters map[string]uint64

// Target is a process that Delve holds. It stays valid from one stop to the
// next, and is not safe for concurrent use.
type Target struct {
	backend     backend
	arch        target.Arch
	description target.Description
	// linkerList is the address of the dynamic linker's list of modules, or 0 until that is found.
	linkerList target.Address
	// modules are those of the last listing.
	modules []target.Module
}

// Arch implements [target.Target].
func (t *Target) Arch() target.Arch { return t.arch }

// Describe implements [target.Describer].
func (t *Target) Describe() target.Description { return t.description }

// Threads implements [target.Threads].
func (t *Target) Threads() ([]target.Thread, error) {
	registersByID, err := t.backend.registers()
	if err != nil {
		return nil, err
	}
	var threads []target.Thread
	processor, supported := processors.ByName(t.arch)
	for id, registers := range registersByID {
		thread := target.Thread{ID: id}
		if supported {
			// A thread that is exiting has no registers, and is listed without.
			thread.Registers, _ = processor.NamedRegisters(registers)
		}
		threads = append(threads, thread)
	}
	linuxabi.SortThreads(threads, t.description.PID)
	return threads, nil
}

// executablePath prefers the kernel's name for the file, since Delve's may be relative.
func executablePath(pid int, delvesName string) string {
	path, err := os.Readlink(procfs.Path(pid, "exe"))
	if err != nil {
		return delvesName
	}
	return path
}
