// Package ompd describes the state of an OpenMP runtime inside a process: its
// threads, regions, tasks, locks and control variables.
//
// It answers the questions of the OMPD interface, for LLVM's libomp and GCC's
// libgomp alike; docs/openmp.md maps one to the other. Values are plain data, and
// refer to each other by ids that hold until the process runs again. Every
// iterator is bounded. One that meets damage yields what it could read, then an
// error. Get a [Runtime] from package inspect.
package ompd

import (
	"errors"
	"iter"

	"github.com/rankscope/rankscope/pkg/target"
)

// ErrUnsupported is wrapped by the error for a runtime, or a build of one, that cannot be read.
var ErrUnsupported = errors.New("unsupported")

// ErrInconsistent is wrapped by the error for a structure that contradicts
// itself: it is corrupt, or the process was stopped while changing it.
var ErrInconsistent = errors.New("inconsistent")

// Runtime is the OpenMP runtime of one process, as it was when it was read. It is safe for
// concurrent use. Only rankscope implements it, and may add methods.
type Runtime interface {
	Info() Info
	// Threads lists the threads that the runtime knows, by operating system id.
	Threads() iter.Seq2[Thread, error]
	// Regions lists the regions under way, each after the one that encloses it.
	Regions() iter.Seq2[Region, error]
	// Tasks lists the unfinished tasks, and the tasks that generated them.
	Tasks() iter.Seq2[Task, error]
	// Locks lists the locks and critical sections that threads wait for.
	Locks() iter.Seq2[Lock, error]
	// Settings lists the control variables of the whole process, such as "cancel-var".
	Settings() iter.Seq2[Setting, error]
	// Environment lists the process's OMP_, GOMP_, KMP_ and LIBOMP_ variables.
	Environment() iter.Seq2[Setting, error]
	// Defaults lists libomp's environment block. The runtime writes that before it
	// reads its environment, so it does not show what the user has set.
	Defaults() iter.Seq2[Setting, error]

	Thread(osThread int) (Thread, bool)
	Region(RegionID) (Region, bool)
	Task(TaskID) (Task, bool)
}

// Info describes a runtime.
type Info struct {
	// Implementation is "libomp" or "libgomp", or the file name of an unknown runtime.
	Implementation string
	// Version is the runtime's value of _OPENMP, such as 201511, or 0 if it does not say.
	Version int
	// Started says that the runtime has been used: it has opened a region or started a thread.
	Started bool
	// Debug says that OMP_DEBUG was enabled, so that the Tool fields are filled.
	Debug bool
	// MakesTasks says that the program has a construct that generates explicit tasks. It is looked for only
	// while a thread could run a new task, and another may be waiting for a mutex.
	MakesTasks bool
}

// RegionID and TaskID count from 1, in the order of the iterators. 0 is none, or not known.
type (
	RegionID int
	TaskID   int
)

// Code is a place in the program. Any field may be zero.
type Code struct {
	Address        target.Address
	Function, File string
	Line           int
}
