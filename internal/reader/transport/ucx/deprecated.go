package ucx

import (
	"errors"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/target"
)

// Entry is an operation as far as UCX knows it.
//
// Deprecated: use transport.Entry.
type Entry = transport.Entry

// Queues is what one worker holds.
//
// Deprecated: use Worker.Entries and Worker.Progress.
type Queues struct {
	transport.Queues
	Posted uint64
	Err    error
}

// Reader reads one process's libucp.
//
// Deprecated: use Library.
type Reader struct {
	library  *Library
	Resolved resolve.Resolved
	Err      error
}

// Open returns nil if the process has not loaded UCX.
//
// Deprecated: use Load.
func Open(process reader.Process) *Reader {
	library, err := Load(process)
	switch {
	case errors.Is(err, ErrNotLoaded):
		return nil
	case err != nil:
		return &Reader{Err: err}
	}
	return &Reader{library: library, Resolved: library.resolved}
}

// WorkerAt reports whether an address is a worker's.
func (r *Reader) WorkerAt(address target.Address) (Worker, bool) {
	if r.Err != nil {
		return Worker{}, false
	}
	return r.library.WorkerAt(address)
}

// Read takes a worker's queues.
func (r *Reader) Read(w Worker) Queues {
	queues, err := w.Entries()
	progress, _ := w.Progress()
	return Queues{Queues: queues, Posted: progress.Posted, Err: err}
}

// SendAt decodes a request if it is an open send of a worker.
func (r *Reader) SendAt(address target.Address, w Worker) (Entry, bool) { return w.SendAt(address) }
