package ucx

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// bucketCount is the size of the matcher's hash tables.
const bucketCount = 1024

// postedReceives lists the receives that wait for a message, in the order in which they match.
// Those with a wildcard share one queue. Each of the others is in the queue of its tag word's hash.
func (w Worker) postedReceives(matcher layout.Cursor) []transport.Entry {
	f := w.library.fields
	count := int(matcher.Uint32(f.Matcher.Count))
	walk := receiveWalk{worker: w, posted: matcher.Uint64(f.Matcher.Posted)}
	walk.readQueue(matcher.Inner(f.Matcher.Wildcards), wildcardQueue)
	buckets := matcher.Pointer(f.Matcher.Buckets)
	for i := int64(0); i < bucketCount && len(walk.receives) < count; i++ {
		walk.readQueue(matcher.Moved(buckets.Add(i*f.Queue.Whole.Size)), bucketQueue)
	}
	if len(walk.receives) != count {
		matcher.Fail(f.Matcher.Count.Name, reader.Inconsistent("it differs from the number of receives"))
	}
	slices.SortFunc(walk.receives, func(a, b transport.Entry) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return walk.receives
}

type queueKind uint8

const (
	wildcardQueue queueKind = iota
	bucketQueue
)

// receiveWalk gathers the receives of a matcher's queues.
type receiveWalk struct {
	worker Worker
	// posted is the matcher's counter, from which each receive has taken its number.
	posted   uint64
	receives []transport.Entry
}

func (r *receiveWalk) readQueue(queue layout.Cursor, kind queueKind) {
	library := r.worker.library
	f := &library.fields.Receive
	for request := range library.queuedRequests(queue) {
		receive := library.decodeReceive(request)
		hasWildcard := receive.Mask != math.MaxUint64
		switch {
		case !r.worker.startsAt(request.Pointer(f.Worker)):
			request.Fail(f.Worker.Name, reader.Inconsistent("it is another worker"))
		case hasWildcard != (kind == wildcardQueue):
			request.Fail(f.Mask.Name, reader.Inconsistent("it does not suit the receive's queue"))
		case uint64(receive.Sequence) > r.posted:
			// The two are equal just before the counter is raised.
			request.Fail(f.Sequence.Name, reader.Inconsistent("it is above the number of receives ever posted"))
		case uint64(receive.Bytes) > maxBytes:
			request.Fail("the size", reader.Inconsistent("it is absurd"))
		}
		if request.Err() == nil {
			r.receives = append(r.receives, receive)
		}
	}
}

// queuedRequests ranges over a ucs_queue_head_t. Its last link is not cleared, so the walk ends at its tail.
func (l *Library) queuedRequests(queue layout.Cursor) iter.Seq[layout.Cursor] {
	f := l.fields
	return func(yield func(layout.Cursor) bool) {
		tail := queue.Pointer(f.Queue.Tail)
		visited := reader.Visited{}
		// The head is shaped like a link: both start with the pointer to the next.
		for link := queue; link.Address() != tail && queue.Err() == nil; {
			link = link.Follow(f.Queue.Head)
			if !visited.Add(link.Address()) || len(visited) > maxItems {
				queue.Fail("the queue", reader.Inconsistent("it does not reach its tail"))
				return
			}
			if !yield(link.Moved(link.Address().Add(-f.Receive.Link.Offset))) {
				return
			}
		}
	}
}

func (l *Library) decodeReceive(request layout.Cursor) transport.Entry {
	f := &l.fields.Receive
	receive := transport.NewEntry(mpi.Receive, request.Uint64(f.Tag))
	receive.Mask = request.Uint64(f.Mask)
	receive.Sequence = mpi.Value(request.Uint64(f.Sequence))
	receive.Request = l.handleOf(request.Address())
	receive.UserData = request.Pointer(l.fields.Request.UserData)
	if f.Bytes.Present {
		receive.Bytes = mpi.Value(request.Uint64(f.Bytes))
		receive.Buffer = request.Pointer(f.Buffer)
		return receive
	}
	receive.Bytes = mpi.Value(request.Uint64(f.IteratorBytes))
	if request.Uint32(f.IteratorClass) == contiguous {
		receive.Buffer = request.Pointer(f.IteratorBuffer)
	}
	return receive
}

// contiguous is the only class of a datatype iterator that has a buffer. Any other is packed by a function.
const contiguous = 0
