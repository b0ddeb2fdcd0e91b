// Package othermpi stands for any MPI that no reader knows. Its stacks still show each thread's call.
package othermpi

import (
	"fmt"
	"iter"

	"github.com/rankscope/rankscope/internal/layoutsource"
	"github.com/rankscope/rankscope/internal/runtime"
	"github.com/rankscope/rankscope/internal/runtime/mpicall"
	"github.com/rankscope/rankscope/internal/stack"
	"github.com/rankscope/rankscope/pkg/mpi"
)

type reader struct {
	runtime.Process
	library string
}

// Open returns a reader if the process has any library with MPI's profiling interface.
func Open(process runtime.Process) (runtime.MPI, bool) {
	symbol, _ := process.Lookup("PMPI_Init")
	if symbol.Module == nil {
		return nil, false
	}
	return reader{process, symbol.Module.Name()}, true
}

func (r reader) unsupported() error {
	return fmt.Errorf("%w: %s is neither Open MPI nor a relative of MPICH, so only its stacks and calls can be read", mpi.ErrUnsupported, r.library)
}

func failing[T any](err error) iter.Seq2[T, error] {
	return runtime.Yield(func() ([]T, error) { return nil, err })
}

func (r reader) Info() mpi.Info {
	return mpi.Info{Implementation: r.library, Phase: mpicall.PhaseOf(r.Image, r.Traces), Rank: mpi.Unknown, Size: mpi.Unknown}
}

func (r reader) Calls() iter.Seq2[mpi.Call, error] {
	return mpicall.Read(r.Image, r.Traces, func(*mpi.Call, mpicall.Call, stack.Trace) {}).All()
}

func (reader) Refresh()                                    {}
func (r reader) Layouts() ([]layoutsource.Resolved, error) { return nil, r.unsupported() }
func (r reader) CommunicatorsChanged() (bool, error)       { return false, r.unsupported() }
func (reader) Window(mpi.Communicator) *mpi.Window         { return nil }

func (r reader) Communicators() iter.Seq2[mpi.Communicator, error] {
	return failing[mpi.Communicator](r.unsupported())
}

func (r reader) Sends(mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return failing[mpi.Operation](r.unsupported())
}

func (r reader) Receives(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] { return r.Sends(comm) }
func (r reader) Unexpected(comm mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return r.Sends(comm)
}

func (r reader) Channels(mpi.Communicator) iter.Seq2[mpi.Channel, error] {
	return failing[mpi.Channel](r.unsupported())
}

func (r reader) Collectives(mpi.Communicator) iter.Seq2[mpi.Collective, error] {
	return failing[mpi.Collective](r.unsupported())
}
