package ofi

import (
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// provider is all that depends on who carries an endpoint's messages. In each method, damage fails the given walk.
type provider interface {
	// read fills in the tagged operations. Each has the context that the MPI gave as its UserData.
	read(walk layout.Cursor, queues *transport.Queues)
	progress(walk layout.Cursor) transport.Progress
}

// Endpoint is a reliable endpoint without connections, as an MPI opens it.
type Endpoint struct {
	library *Library
	address target.Address
	// limit says why the provider's queues cannot be read. Otherwise it is nil.
	limit    error
	provider provider
	// rings are the members by which the completion queues point at their buffers.
	rings []target.Address
}

var _ transport.Matcher = (*Endpoint)(nil)

// Name implements [transport.Matcher].
func (*Endpoint) Name() string { return Name }

// Layout implements [transport.Matcher].
func (e *Endpoint) Layout() resolve.Resolved { return e.library.resolved }

// Limit is nil if the provider's queues can be read. Otherwise it wraps [mpi.ErrPartial].
func (e *Endpoint) Limit() error { return e.limit }

// Progress implements [transport.Matcher].
func (e *Endpoint) Progress() (transport.Progress, error) {
	if e.limit != nil {
		return transport.Progress{}, e.limit
	}
	walk := e.library.At(e.address)
	progress := e.provider.progress(walk)
	ended := map[target.Address]bool{}
	for _, ring := range e.rings {
		e.library.readEnded(walk.Moved(ring).Element(0), ended)
	}
	progress.Drained = progress.Drained && len(ended) == 0
	return progress, walk.Err()
}

// Entries implements [transport.Matcher].
func (e *Endpoint) Entries() (transport.Queues, error) {
	if e.limit != nil {
		return transport.Queues{}, e.limit
	}
	walk := e.library.At(e.address)
	queues := transport.Queues{Ended: map[target.Address]bool{}}
	for _, ring := range e.rings {
		e.library.readEnded(walk.Moved(ring).Element(0), queues.Ended)
		e.library.readOverflow(ring, queues.Ended)
	}
	e.provider.read(walk, &queues)
	queues.HiddenSends = doubt(queues.HiddenSends)
	return queues, doubt(walk.Err())
}

// doubt words a failed walk. A provider reuses its entries without clearing them, so a healthy one can fail a check.
func doubt(err error) error {
	if err == nil || errors.Is(err, mpi.ErrPartial) {
		return err
	}
	if errors.Is(err, target.ErrNotSaved) {
		return fmt.Errorf("%w: %w", mpi.ErrPartial, err)
	}
	return fmt.Errorf("%w: libfabric was caught changing its queues, or the layout does not fit this build (%w)",
		mpi.ErrPartial, err)
}

func (e *Endpoint) findCompletions() bool {
	f := &e.library.fields.Endpoint
	endpoint := e.library.At(e.address)
	for _, member := range []layout.Field[layout.Pointer]{f.ReceiveCompletions, f.SendCompletions} {
		ring, found := e.library.ringOf(endpoint.Pointer(member))
		if !found {
			return false
		}
		if len(e.rings) == 0 || e.rings[0] != ring {
			e.rings = append(e.rings, ring)
		}
	}
	return true
}

// ringOf finds the pointer to the buffer of a completion queue. That starts with its size, and the same less one.
func (l *Library) ringOf(queue target.Address) (target.Address, bool) {
	const searchedBytes = 512
	if !l.isA(queue, completionQueueClass) {
		return 0, false
	}
	f := &l.fields.Ring
	member, found := l.findMember(queue, searchedBytes, func(address target.Address) bool {
		ring := l.At(address)
		return isRingSize(ring.Uint64(f.Size), ring.Uint64(f.Mask))
	})
	return member.Address(), found
}

func isRingSize(size, mask uint64) bool {
	return size > 1 && size <= maxItems && size&mask == 0 && mask == size-1
}

// readEnded adds the contexts of the completions that the MPI has not taken out. It does that only inside a call.
func (l *Library) readEnded(ring layout.Cursor, ended map[target.Address]bool) {
	// An item with this flag only stands for an error, or for those that found no room.
	const placeholder = 1 << 61
	f := l.fields
	size := ring.Uint64(f.Ring.Size)
	first := ring.Uint64(f.Ring.Read)
	waiting := ring.Uint64(f.Ring.Written) - first
	if waiting > size {
		ring.Fail(f.Ring.Written.Name, reader.Inconsistent("it is too far ahead"))
		return
	}
	items := ring.Inner(f.Ring.Items).Address()
	for i := range waiting {
		item := ring.Moved(items.Add(int64((first+i)%size) * f.Completion.Whole.Size))
		if item.Uint64(f.Completion.Flags)&placeholder == 0 {
			ended[item.Pointer(f.Completion.Context)] = true
		}
	}
}

// readOverflow adds what the placeholders stand for, such as cancelled receives. Their list is the next member but one
// after the pointer to the ring. If it is not, the MPI finds those requests in no queue, so no error is needed here.
func (l *Library) readOverflow(ring target.Address, ended map[target.Address]bool) {
	// A util_cq_aux_entry ends with its link. It starts with its placeholder, and a completion that has grown once.
	const shortest, longest = 12, 13
	f := l.fields
	buffer := l.At(ring).Element(0)
	size := target.Address(buffer.Uint64(f.Ring.Size)) * target.Address(f.Completion.Whole.Size)
	for link := range singlyLinked(l.At(ring + 2*word)) {
		for words := shortest; words <= longest; words++ {
			if link.Element(-words).Address()-buffer.Inner(f.Ring.Items).Address() < size {
				ended[link.Element(1-words).Address()] = true
			}
		}
	}
}
