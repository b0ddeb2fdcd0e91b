package ucx

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

const maxItems = 1 << 24

// Flags of a request.
const (
	completed   = 1 << 0
	byProtocol  = 1 << 2
	synchronous = 1 << 8
	sendsTag    = 1 << 14
	receivesTag = 1 << 17
)

// Flags of an unexpected message.
const (
	wholeMessage       = 1 << 2
	synchronousMessage = 1 << 3
	rendezvous         = 1 << 6
)

// Entries implements [transport.Matcher].
func (w Worker) Entries() (transport.Queues, error) {
	r := w.library
	f, matcher := r.fields, r.at(w.matcher)
	q, posted := transport.Queues{}, map[target.Address]bool{}
	add := func(queue layout.Cursor) {
		for req := range r.queue(queue) {
			if posted[req.Address()] = true; !w.startsAt(req.Pointer(f.Receive.Worker)) {
				req.Fail(f.Receive.Worker.Name, reader.Inconsistent("it is another worker"))
			}
			q.Receives = append(q.Receives, r.receive(req))
		}
	}
	add(matcher.Inner(f.Matcher.Wildcards))
	for i := int64(0); i < buckets && len(q.Receives) < int(matcher.Uint32(f.Matcher.Count)); i++ {
		add(matcher.Moved(matcher.Pointer(f.Matcher.Buckets).Add(i * f.Queue.Whole.Size)))
	}
	if len(q.Receives) != int(matcher.Uint32(f.Matcher.Count)) {
		matcher.Fail(f.Matcher.Count.Name, reader.Inconsistent("it differs from the number of receives"))
	}
	slices.SortFunc(q.Receives, func(a, b Entry) int { return cmp.Compare(a.Sequence, b.Sequence) })
	q.Unexpected = r.unexpected(matcher.Inner(f.Matcher.Unexpected))
	for req := range r.pooled(matcher, w) {
		if send, ok := w.SendAt(req.Address()); ok {
			q.Sends = append(q.Sends, send)
		} else if flags := req.Uint32(f.Request.Flags); flags&(completed|receivesTag) == receivesTag && !posted[req.Address()] {
			matched := r.receive(req)
			matched.Status, matched.Sequence = mpi.Matched, mpi.Unknown
			q.Receives = append(q.Receives, matched)
		}
	}
	return q, matcher.Err()
}

// queue ranges over the requests of a queue, whose last link is not cleared.
func (r *Library) queue(queue layout.Cursor) iter.Seq[layout.Cursor] {
	f := r.fields
	return func(yield func(layout.Cursor) bool) {
		last, passed := queue.Pointer(f.Queue.Tail), reader.Circuit{}
		for link := queue; link.Address() != last && queue.Err() == nil; {
			if link = link.Follow(f.Queue.Head); passed.Closes(link.Address()) || len(passed) > maxItems {
				queue.Fail("the queue", reader.Inconsistent("it does not reach its tail"))
			} else if !yield(link.Moved(link.Address().Add(-f.Receive.Link.Offset))) {
				return
			}
		}
	}
}

// pooled ranges over the pool's requests that are in use. Those have the pool's address before them.
func (r *Library) pooled(walk layout.Cursor, w Worker) iter.Seq[layout.Cursor] {
	f := r.fields
	return func(yield func(layout.Cursor) bool) {
		data := walk.Moved(w.pool).Element(1)
		stride := resolve.Align(int64(data.Uint64(f.Pool.Size)), int64(max(data.Uint64(f.Pool.Alignment), 1)))
		passed, total := reader.Circuit{}, int64(0)
		for chunk := walk.Moved(w.chunks).Element(0); chunk.Address() != 0; chunk = chunk.Follow(f.Chunk.Next) {
			first, count := chunk.Pointer(f.Chunk.Elements), int64(chunk.Uint32(f.Chunk.Count))
			if total += count + 1; passed.Closes(chunk.Address()) || total > maxItems || stride < f.Request.Whole.Size {
				chunk.Fail("the pool of requests", reader.Inconsistent("its chunks form a circle, or their sizes are absurd"))
			}
			for i := int64(0); i < count && walk.Err() == nil; i++ {
				if element := walk.Moved(first.Add(i * stride)); element.Element(0).Address() == w.pool && !yield(element.Moved(element.Address()+word)) {
					return
				}
			}
		}
	}
}

// describeData takes the buffer only of contiguous data: any other is packed by a function.
func describeData(req layout.Cursor, entry *Entry, class layout.Field[uint32], bytes layout.Field[uint64], buffer layout.Field[layout.Pointer]) {
	if entry.Bytes = mpi.Value(req.Uint64(bytes)); !class.Present || req.Uint32(class) == 0 {
		entry.Buffer = req.Pointer(buffer)
	}
}

func (r *Library) receive(req layout.Cursor) Entry {
	f := r.fields
	entry := transport.NewEntry(mpi.Receive, req.Uint64(f.Receive.Tag))
	entry.Mask, entry.Sequence = req.Uint64(f.Receive.Mask), mpi.Value(req.Uint64(f.Receive.Sequence))
	entry.Request, entry.UserData = req.Address().Add(f.Request.Whole.Size), req.Pointer(f.Request.UserData)
	if f.Receive.Bytes.Present {
		describeData(req, &entry, layout.Field[uint32]{}, f.Receive.Bytes, f.Receive.Buffer)
	} else {
		describeData(req, &entry, f.Receive.IteratorClass, f.Receive.IteratorBytes, f.Receive.IteratorBuffer)
	}
	return entry
}

// sendMode reports whether a request is a send that still holds its tag. The newer
// protocols set no flag for that, and are known by their names.
func (r *Library) sendMode(req layout.Cursor, flags uint32) (mode mpi.Mode, tagged bool) {
	if flags&byProtocol == 0 {
		if mode = mpi.Standard; flags&synchronous != 0 {
			mode = mpi.Synchronous
		}
		return mode, flags&sendsTag != 0
	}
	const longest = 32
	// A configuration starts with its protocol, and that with its name.
	name := r.at(req.Pointer(r.fields.Send.Protocol)).Element(0).Element(0).Text(longest)
	switch family, _, _ := strings.Cut(name, "/"); family {
	case "egr":
		return mpi.Standard, true
	case "egrsnc":
		return mpi.Synchronous, true
	default:
		// A send waits under "reconfig" for its connection.
		return 0, family == "tag" || family == "reconfig"
	}
}

// SendAt decodes a request if it is an open send of a worker. A blocking call may have one on its stack.
func (w Worker) SendAt(address target.Address) (Entry, bool) {
	r := w.library
	f, req := r.fields, r.at(address)
	flags := req.Uint32(f.Request.Flags)
	// An endpoint starts with its worker.
	mode, tagged := r.sendMode(req, flags)
	if flags&(completed|receivesTag) != 0 || !tagged || !w.startsAt(req.Follow(f.Send.Endpoint).Element(0).Address()) {
		return Entry{}, false
	}
	entry := transport.NewEntry(mpi.Send, req.Uint64(f.Send.Tag))
	entry.Request, entry.UserData, entry.SenderRequest = address.Add(f.Request.Whole.Size), req.Pointer(f.Request.UserData), req.Pointer(f.Request.ID)
	if entry.Mode = mode; flags&byProtocol != 0 {
		describeData(req, &entry, f.Send.IteratorClass, f.Send.IteratorBytes, f.Send.IteratorBuffer)
	} else {
		describeData(req, &entry, layout.Field[uint32]{}, f.Send.Bytes, f.Send.Buffer)
	}
	return entry, req.Err() == nil
}

func (r *Library) unexpected(list layout.Cursor) []Entry {
	f := r.fields
	var entries []Entry
	for previous := list; list.Err() == nil; {
		link := previous.Follow(f.Link.Next)
		if link.Pointer(f.Link.Previous) != previous.Address() || len(entries) > maxItems {
			link.Fail("the list link", reader.Inconsistent("it does not lead back"))
		} else if link.Address() == list.Address() {
			break
		} else {
			// A message is in its bucket's list first, then in this one.
			entries = append(entries, r.message(link.Moved(link.Address().Add(-f.Message.Links.Offset-f.Link.Whole.Size))))
		}
		previous = link
	}
	return entries
}

func (r *Library) message(descriptor layout.Cursor) Entry {
	f, header := r.fields, descriptor.Moved(descriptor.Address().Add(r.fields.Message.Whole.Size))
	entry, flags := transport.NewEntry(mpi.Message, uint64(header.Element(0).Address())), descriptor.Uint16(f.Message.Flags)
	entry.Request, entry.Awaited = descriptor.Address(), mpi.No
	switch sender := f.Synchronous.Sender; {
	case flags&rendezvous != 0:
		entry.Bytes, entry.SenderRequest = mpi.Value(header.Uint64(f.Rendezvous.Bytes)), header.Pointer(f.Rendezvous.Sender)
	default:
		if entry.Bytes = mpi.Value(descriptor.Uint32(f.Message.Length) - descriptor.Uint32(f.Message.HeaderLength)); flags&wholeMessage == 0 {
			entry.Bytes, sender = mpi.Value(header.Uint64(f.First.Bytes)), f.SynchronousFirst.Sender
		}
		if flags&synchronousMessage != 0 {
			entry.SenderRequest = header.Pointer(sender)
		}
	}
	return entry
}
