package ucx

import (
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// Worker is a UCP worker, with the places inside it that are read.
type Worker struct {
	Address target.Address

	library *Library
	// matcher is its ucp_tag_match_t, and pool the ucs_mpool_t of its requests.
	matcher target.Address
	pool    target.Address
	// chunks is the pointer, in the pool's data, to the first piece of its memory.
	chunks target.Address
	search *fifoSearch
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
	taken, drained := w.readFIFOs()
	return transport.Progress{Posted: posted, Taken: taken, Drained: drained}, matcher.Err()
}

// Flags of a request.
const (
	requestCompleted   = 1 << 0
	requestByProtocol  = 1 << 2
	requestSynchronous = 1 << 8
	requestSendsTag    = 1 << 14
	requestReceivesTag = 1 << 17
)

// Entries implements [transport.Matcher].
func (w Worker) Entries() (transport.Queues, error) {
	f := w.library.fields
	matcher := w.library.At(w.matcher)
	queues := transport.Queues{
		Receives:   w.postedReceives(matcher),
		Unexpected: w.library.unexpectedMessages(matcher.Inner(f.Matcher.Unexpected)),
	}
	posted := make(map[target.Address]bool, len(queues.Receives))
	for _, receive := range queues.Receives {
		posted[receive.Request] = true
	}
	for request := range w.requestsInUse(matcher) {
		if send, ok := w.SendAt(request.Address()); ok {
			queues.Sends = append(queues.Sends, send)
			continue
		}
		isOpenReceive := request.Uint32(f.Request.Flags)&(requestCompleted|requestReceivesTag) == requestReceivesTag
		if isOpenReceive && !posted[w.library.handleOf(request.Address())] {
			receive := w.library.decodeReceive(request)
			receive.Status = mpi.Matched
			receive.Sequence = mpi.Unknown
			queues.Receives = append(queues.Receives, receive)
		}
	}
	return queues, matcher.Err()
}

// handleOf gives the address by which the MPI knows a request: that of the MPI's own part, which follows UCX's.
func (l *Library) handleOf(request target.Address) target.Address {
	return request.Add(l.fields.Request.Whole.Size)
}

// startsAt reports whether a request's pointer to its worker means this one. Address need not be exact, because a
// pointer just before a worker or into it passes for the worker too.
func (w Worker) startsAt(address target.Address) bool {
	return address <= w.pool && w.matcher-address < searchedBytes
}
