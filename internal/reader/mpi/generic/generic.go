// Package generic stands for any MPI that no reader knows, or may look into. Its stacks still show each thread's call.
package generic

import (
	"fmt"
	"iter"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
)

type library struct {
	reader.Process
	// implementation is the name of the library's file, unless more is known. version may be empty.
	implementation, version string
	// whyUnread follows the implementation in a sentence.
	whyUnread string
}

// Open returns a reader if the process has any library with MPI's profiling interface.
func Open(process reader.Process) (reader.MPI, bool) {
	symbol, _ := process.Lookup("PMPI_Init")
	if symbol.Module == nil {
		return nil, false
	}
	return library{
		Process:        process,
		implementation: symbol.Module.Name(),
		whyUnread:      "is neither Open MPI nor a relative of MPICH",
	}, true
}

func (r library) unsupported() error {
	return fmt.Errorf("%w: %s %s, so only its stacks and calls can be read",
		mpi.ErrUnsupported, r.implementation, r.whyUnread)
}

func (r library) Info() mpi.Info {
	return mpi.Info{
		Implementation: r.implementation,
		Version:        r.version,
		Phase:          mpicall.PhaseOf(r.Image, r.Traces),
		Rank:           mpi.Unknown,
		Size:           mpi.Unknown,
	}
}

func (r library) Calls() iter.Seq2[mpi.Call, error] {
	return mpicall.Read(r.Image, r.Traces, nil).All()
}

func (library) Refresh() {}

func (r library) Layouts() ([]resolve.Resolved, error) { return nil, r.unsupported() }

func (r library) CommunicatorsChanged() (bool, error) { return false, r.unsupported() }

func (library) Window(mpi.Communicator) *mpi.Window { return nil }

func (r library) Communicators() iter.Seq2[mpi.Communicator, error] {
	return reader.Fail[mpi.Communicator](r.unsupported())
}

func (r library) Sends(mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Fail[mpi.Operation](r.unsupported())
}

func (r library) Receives(mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Fail[mpi.Operation](r.unsupported())
}

func (r library) Unexpected(mpi.Communicator) iter.Seq2[mpi.Operation, error] {
	return reader.Fail[mpi.Operation](r.unsupported())
}

func (r library) Channels(mpi.Communicator) iter.Seq2[mpi.Channel, error] {
	return reader.Fail[mpi.Channel](r.unsupported())
}

func (r library) Collectives(mpi.Communicator) iter.Seq2[mpi.Collective, error] {
	return reader.Fail[mpi.Collective](r.unsupported())
}
