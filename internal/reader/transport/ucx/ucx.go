// Package ucx reads the tag matching of UCX's workers, for any MPI on top of it.
// What a tag word means is that MPI's business.
package ucx

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "ucx"

// ErrNotLoaded says that the process does not have UCX.
var ErrNotLoaded = errors.New("the process has not loaded UCX")

// Library is one process's libucp.
type Library struct {
	reader.Process
	module   *image.Module
	fields   *fields
	resolved resolve.Resolved
}

// Load finds libucp and its layout. Any error but [ErrNotLoaded] wraps [mpi.ErrUnsupported].
func Load(process reader.Process) (*Library, error) {
	symbol, loaded := process.Lookup("ucp_tag_recv_nb")
	if !loaded {
		return nil, ErrNotLoaded
	}
	r := &Library{Process: process, module: symbol.Module}
	if r.module == nil {
		return nil, fmt.Errorf("%w: UCX is read with the help of its file, and the debugger tells neither the process's libraries nor the symbol _r_debug", mpi.ErrUnsupported)
	}
	_, err := r.module.File()
	if err != nil {
		return nil, fmt.Errorf("%w: UCX is read with the help of its file, and %s cannot be used: %w", mpi.ErrUnsupported, r.module.Path, err)
	}
	derived := process.Layouts.Derive(Name, r.module, r.derive)
	r.resolved, err = process.Layouts.Resolve(resolve.Need{
		Runtime: Name, Declarations: declarations(), Modules: []*image.Module{r.module}, Derived: derived, DerivedIsExact: true,
		Check: func(table layout.Table) error {
			n := bindFields(layout.Table{})
			for _, name := range []string{n.Request.Whole.Name, n.Send.Tag.Name, n.Receive.Tag.Name, n.Receive.Worker.Name} {
				if shown, known := derived[name]; known && (table.Entries[name].Offset != shown.Offset || table.Entries[name].Size != shown.Size) {
					return fmt.Errorf("%s differs from what the library's code does", name)
				}
			}
			return nil
		},
	})
	if err != nil {
		return nil, fmt.Errorf("%w: no layout fits this build of UCX (%w)", mpi.ErrUnsupported, err)
	}
	r.fields = bindFields(r.resolved.Entries())
	return r, nil
}

func (r *Library) at(address target.Address) layout.Cursor { return layout.At(r.Image, address) }

// Worker is a UCP worker, with the places inside it that are read.
type Worker struct {
	Address target.Address
	library *Library
	// matcher is its ucp_tag_match_t, and pool its pool of requests.
	matcher, pool target.Address
	// chunks is where the pool's data lists its memory.
	chunks target.Address
}

const (
	// buckets is the size of the matcher's hash tables.
	buckets = 1024
	// searched is how far into a worker its matcher and its pool lie at most.
	searched = 1536
)

// WorkerAt reports whether an address is a worker's. Its members move with every
// option of the build, so the matcher is known by its shape and the pool by its name.
func (r *Library) WorkerAt(address target.Address) (Worker, bool) {
	var raw [searched]byte
	if address%word != 0 || r.ReadMemory(raw[:], address) != nil {
		return Worker{}, false
	}
	f, w := r.fields, Worker{Address: address, library: r}
	at := func(offset int64) target.Address { return target.Address(binary.LittleEndian.Uint64(raw[offset:])) }
	for offset := int64(0); offset+f.Matcher.UnexpectedBuckets.Offset+word <= searched && w.matcher == 0; offset += word {
		expected, unexpected := at(offset+f.Matcher.Buckets.Offset), at(offset+f.Matcher.UnexpectedBuckets.Offset)
		if min(expected, unexpected, at(offset+f.Queue.Tail.Offset), at(offset+f.Matcher.Unexpected.Offset)) > 1<<16 && r.isMatcher(r.at(address.Add(offset))) {
			w.matcher = address.Add(offset)
		}
	}
	for offset := int64(word); w.matcher != 0 && offset < int64(w.matcher-address); offset += word {
		// The pool's data ends with its chunks, its functions and its name.
		const name, firstPlace, lastPlace = "ucp_requests", 4, 16
		for i := firstPlace; at(offset) > 1<<16 && i < lastPlace; i++ {
			if r.at(at(offset)).Element(i).Text(len(name)+1) == name {
				w.pool, w.chunks = address.Add(offset-word), at(offset).Add(int64(i-2)*word)
				return w, true
			}
		}
	}
	return Worker{}, false
}

// startsAt allows for a worker that was found by a pointer just before it or into it.
func (w Worker) startsAt(address target.Address) bool {
	return address <= w.pool && w.matcher-address < searched
}

// isMatcher tests its two lists, and the first buckets of both hash tables.
func (r *Library) isMatcher(matcher layout.Cursor) bool {
	const tested = 3
	f := r.fields
	// An empty queue's tail is itself. Any other's is a receive, which names its worker.
	isQueue := func(queue layout.Cursor) bool {
		tail := queue.Pointer(f.Queue.Tail)
		return tail == queue.Address() || matcher.Address()-r.at(tail.Add(-f.Receive.Link.Offset)).Pointer(f.Receive.Worker) < searched
	}
	isList := func(list layout.Cursor) bool {
		return list.Follow(f.Link.Next).Pointer(f.Link.Previous) == list.Address()
	}
	for i := range int64(tested) {
		if !isQueue(r.at(matcher.Pointer(f.Matcher.Buckets).Add(i*f.Queue.Whole.Size))) || !isList(r.at(matcher.Pointer(f.Matcher.UnexpectedBuckets).Add(i*f.Link.Whole.Size))) {
			return false
		}
	}
	return isQueue(matcher.Inner(f.Matcher.Wildcards)) && isList(matcher.Inner(f.Matcher.Unexpected))
}

// Distinct keeps one worker for each matcher. A pointer to just before a worker passes for it too.
func Distinct(workers []Worker) []Worker {
	slices.SortFunc(workers, func(a, b Worker) int { return cmp.Compare(b.Address, a.Address) })
	return slices.CompactFunc(workers, func(a, b Worker) bool { return a.matcher == b.matcher })
}

var _ transport.Matcher = Worker{}

// Name implements [transport.Matcher].
func (Worker) Name() string { return Name }

// Layout implements [transport.Matcher].
func (w Worker) Layout() resolve.Resolved { return w.library.resolved }

// Progress implements [transport.Matcher].
func (w Worker) Progress() (transport.Progress, error) {
	matcher := w.library.At(w.matcher)
	posted := matcher.Uint64(w.library.fields.Matcher.Posted)
	return transport.Progress{Posted: posted}, matcher.Err()
}
