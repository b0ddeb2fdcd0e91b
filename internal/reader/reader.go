// Package reader is what the readers in its sub-folders have in common. A
// reader knows one runtime's structures, and nothing of ptrace, files or output.
package reader

import (
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Process is what a reader is given.
type Process struct {
	*image.Image
	Layouts *resolve.Sources
	// Traces unwinds the threads, once for each stop.
	Traces func() ([]stack.Trace, error)
	// OnlyStacks says that an [Identifier] will be asked nothing else while its answer is enough.
	OnlyStacks bool
}

// PointerSize is the size of a pointer in every target that can be read.
const PointerSize = 8

// EndOfHeap is above all that malloc gives out. Linux maps higher addresses only for a caller that asks for them.
const EndOfHeap = 1 << 48

// At starts a walk at an object of the process.
func (p Process) At(address target.Address) layout.Cursor { return layout.At(p.Image, address) }

// Reader is the part of a runtime's reader that its host needs.
type Reader interface {
	// Refresh drops what was read, because the process has run since.
	Refresh()
	// Layouts returns the layouts in use, and why any is lacking.
	Layouts() ([]resolve.Resolved, error)
}

// MPI reads one MPI library.
type MPI interface {
	Reader
	mpi.Library
}

// Identifier is a reader of MPI that can name its library without the work of reading that.
type Identifier interface {
	// Identify lacks the rank. It is not enough for a process whose communicators reach other worlds.
	Identify() (info mpi.Info, isEnough bool)
}

// OpenMP reads one OpenMP runtime.
type OpenMP interface {
	Reader
	// Read takes all that the runtime shows. The process must stand still.
	Read() *openmp.State
}
