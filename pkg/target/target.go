// Package target defines what a debugger supplies so that rankscope can read a
// process through it.
//
// A [Target] needs only memory and an architecture. [Symbols], [Modules],
// [Threads], [Describer] and [Stopper] are optional, because hosts differ in
// what they have; each reader gives what they allow. The process must not run
// while it is read. Nothing in rankscope writes to a target, or calls one from two
// goroutines at once. Package adapt helps to write an implementation, and package
// targettest checks one.
package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// Address is a location in a target's memory.
type Address uint64

// Add returns the address offset bytes away.
func (a Address) Add(offset int64) Address { return a + Address(offset) }

// String gives the address in hexadecimal.
func (a Address) String() string { return fmt.Sprintf("%#x", uint64(a)) }

// Arch names a processor architecture, spelled as in GOARCH.
type Arch string

// The architectures that can be read.
const (
	// AMD64 is x86-64.
	AMD64 Arch = "amd64"
	// ARM64 is AArch64, in little-endian order.
	ARM64 Arch = "arm64"
)

// ErrUnreadable is wrapped by every error about memory that is not there.
var ErrUnreadable = errors.New("memory is not readable")

// ErrNotSaved is wrapped as well by the error for memory that the process had and its core
// lacks. Nothing that was read beside such memory counts as complete.
var ErrNotSaved = errors.New("not saved")

// ErrGone is wrapped by errors about a process that does not exist or has exited.
var ErrGone = errors.New("no such process")

// Memory reads a process's address space.
type Memory interface {
	// ReadMemory fills all of p from addr, or returns an error that wraps
	// [ErrUnreadable]. Missing memory must never read as zeros, and a debugger's
	// breakpoints must not show.
	ReadMemory(p []byte, addr Address) error
}

// Target is a process that stands still.
type Target interface {
	Memory
	Arch() Arch
}

// Symbols is implemented by a target that resolves global names itself. It is
// asked before any module file is searched. Without [Modules], the name "_r_debug"
// leads to the dynamic linker's list, whose files are then opened on this machine.
type Symbols interface {
	// LookupSymbol returns the address that the process itself uses for name:
	// where the executable holds a copy of a library's variable, the copy's.
	LookupSymbol(name string) (Address, bool)
}

// Module is an executable or shared library in a target's address space.
type Module struct {
	Path string
	// Start is where the file's first byte is mapped.
	Start Address
	// End lies just past the file's last mapping.
	End Address
	// FileKey is equal for two modules, in any targets, only if they are the
	// same file, which is then parsed once. Empty means that nothing is shared.
	FileKey string
}

// File is the content of a module.
type File interface {
	io.ReaderAt
	io.Closer
}

// Modules is implemented by a target that knows its loaded files.
type Modules interface {
	// Modules lists the executable first.
	Modules() ([]Module, error)
	OpenModule(Module) (File, error)
}

// Registers holds a thread's general registers. A debugger that knows only the ThreadPointer leaves the rest zero.
// OpenMP's teams and tasks are read then, but not what their threads do.
type Registers struct {
	PC Address
	// General is indexed by the architecture's DWARF register numbers.
	General []uint64
	// Unknown has bit n set if the debugger does not know General[n]. It must know the stack pointer.
	Unknown uint64
	// ThreadPointer is the base of thread-local storage, or 0 if unknown.
	ThreadPointer Address
	// VectorLength is the size of a scalable vector in bytes, or 0 if there are none or it is unknown. The size of a
	// frame may depend on it.
	VectorLength int
	// InSyscall says that the thread is inside system call number Syscall. It is false if that is not known.
	InSyscall bool
	Syscall   int
}

// Activity is what the kernel's scheduler says of a thread.
type Activity string

// The empty Activity is unknown, as in a core file.
const (
	Runnable Activity = "runnable"
	Sleeping Activity = "sleeping"
	// InIO is an uninterruptible sleep, usually on a file system or device.
	InIO    Activity = "io"
	Stopped Activity = "stopped"
)

// KernelWait is what the kernel tells of a thread that sleeps in it, and cannot be stopped.
type KernelWait struct {
	// PC and SP are where the thread has entered the kernel.
	PC, SP Address
	// ThreadPointer is the base of thread-local storage, or 0 if unknown.
	ThreadPointer Address
	// InSyscall says that it has done so by system call number Syscall, and not by a page fault.
	InSyscall bool
	Syscall   int
	Arguments [6]uint64
	// Channel is the kernel's function in which it sleeps, or empty.
	Channel string
	// Files are those for which a page fault may wait, as far as they are known.
	Files []MappedFile
}

// MappedFile is a file in a target's address space. Mount and FileSystem say where it lies, and on what type.
type MappedFile struct {
	Path       string
	Mount      string
	FileSystem string
}

// Thread is one thread of a target.
type Thread struct {
	// ID is the operating system's thread id.
	ID int
	// Registers is nil for a thread that could not be stopped.
	Registers *Registers
	// KernelWait may stand in for Registers that are nil.
	KernelWait *KernelWait
	// Activity and CPUTime are taken just before the thread was stopped.
	Activity Activity
	CPUTime  time.Duration
	// Channel is the kernel's function in which it slept then, or empty.
	Channel string
}

// Threads is implemented by a target that knows its threads.
type Threads interface {
	// Threads lists the main thread first.
	Threads() ([]Thread, error)
}

// Description identifies a target to a person. Any field may be zero.
type Description struct {
	PID int
	// Parent is the pid of the parent process.
	Parent  int
	Host    string
	Command string
	// Signal is the one that ended the process.
	Signal Signal
	// Warnings say what is wrong with the target as a whole.
	Warnings []string
}

// Signal is a signal that a thread has taken.
type Signal struct {
	// Number is 0 for none.
	Number int
	// Thread is the id of the thread that took the signal.
	Thread int
	// Fault says that the processor raised the signal.
	Fault bool
	// Address is the one that caused a fault.
	Address Address
	// Sender is the pid that sent a signal which is no fault.
	Sender int
}

// Describer is implemented by a target that knows which process it is.
type Describer interface {
	Describe() Description
}

// Stopper is implemented by a target that runs unless it is told to stop.
type Stopper interface {
	// WhileStopped stops the process, calls read, and lets the process go on as it was.
	WhileStopped(ctx context.Context, read func() error) error
}
