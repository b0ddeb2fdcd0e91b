package timeline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/trace"
)

// transfers is what one pass showed between ranks.
type transfers struct {
	channels map[route]channel
	requests map[requestKey]request
}

// route is one direction between two world ranks, in one communicator.
type route struct {
	communicator string
	from, to     mpi.Value
}

// channel is the message counters at both ends of a route. They wrap around.
type channel struct {
	sent, received uint16
	// since is when the oldest message in flight was first seen, and envelope what is known of it.
	since    float64
	envelope []trace.Field
}

func (c channel) inFlight() bool {
	return c.sent != c.received
}

// requestKey tells a request from a later one at the same address.
type requestKey struct {
	communicator  string
	owner, peer   mpi.Value
	address       target.Address
	sequence, tag mpi.Value
	kind          mpi.Kind
}

// route leads from the sender to the receiver.
func (k requestKey) route() route {
	if k.kind == mpi.Receive {
		return route{communicator: k.communicator, from: k.peer, to: k.owner}
	}
	return route{communicator: k.communicator, from: k.owner, to: k.peer}
}

// request is an open send or receive of the application's.
type request struct {
	// since is when it was first seen.
	since float64
	bytes mpi.Value
	// owner is the rank that holds it. receiver is nil unless it is a send that has been seen there too.
	owner, receiver *trace.Container
	// order counts the requests of one pass.
	order int
}

// requestsInOrder keeps the trace from depending on the order of a map.
func (t transfers) requestsInOrder() []requestKey {
	return slices.SortedFunc(maps.Keys(t.requests), func(a, b requestKey) int {
		return cmp.Compare(t.requests[a].order, t.requests[b].order)
	})
}

// transferScan compares the transfers of one pass with those of the pass before.
type transferScan struct {
	recorder          *Recorder
	snapshot          *snapshot.Snapshot
	join              *snapshot.Join
	previous, current transfers
	requestsSeen      int
}

// recordTransfers draws arrows for what has arrived since the last pass. Where the library counts messages,
// one arrow stands for all on a route. Elsewhere a send must have been seen at its receiver too.
func (r *Recorder) recordTransfers(s *snapshot.Snapshot) {
	scan := transferScan{
		recorder: r,
		snapshot: s,
		join:     s.Join(),
		previous: r.transfers,
		current: transfers{
			channels: make(map[route]channel, len(r.transfers.channels)),
			requests: make(map[requestKey]request, len(r.transfers.requests)),
		},
	}
	processes := s.Latest()
	for i := range processes {
		process := &processes[i]
		communicators := process.Communicators()
		for j := range communicators {
			comm := &communicators[j]
			scan.noteRequests(process, comm, comm.Sends.Items)
			scan.noteRequests(process, comm, comm.Receives.Items)
			scan.followChannels(process, comm)
		}
	}
	scan.drawCompletedSends()
	r.transfers = scan.current
}

func (t *transferScan) noteRequests(process *snapshot.Process, comm *snapshot.Communicator, queue []mpi.Operation) {
	for i := range queue {
		op := &queue[i]
		if op.Open() && !op.Internal && op.Kind != mpi.Probe {
			t.noteRequest(process, comm, op)
		}
	}
}

func (t *transferScan) noteRequest(process *snapshot.Process, comm *snapshot.Communicator, op *mpi.Operation) {
	owner := t.recorder.containerOf(process)
	if owner == nil {
		return
	}
	key := requestKey{
		communicator: comm.ID,
		owner:        process.Rank,
		peer:         op.PeerWorld,
		address:      op.Request,
		sequence:     op.Sequence,
		tag:          op.Tag,
		kind:         op.Kind,
	}
	open, known := t.previous.requests[key]
	if !known {
		open = request{since: t.recorder.now, bytes: op.Bytes, owner: owner}
	}
	open.order = t.requestsSeen
	t.requestsSeen++
	if op.Kind == mpi.Send && !comm.Counted && t.join.Partner(comm, op) != nil {
		open.receiver = t.containerOfRank(op.PeerWorld)
	}
	t.current.requests[key] = open
}

// drawCompletedSends draws the sends that were seen at both ends, and that their senders no longer hold.
func (t *transferScan) drawCompletedSends() {
	for _, key := range t.previous.requestsInOrder() {
		send := t.previous.requests[key]
		_, stillOpen := t.current.requests[key]
		senderInPass := t.join.Process(key.owner) != nil
		if send.receiver != nil && senderInPass && !stillOpen {
			t.recorder.addArrow(arrow{
				route:    key.route(),
				start:    send.since,
				sender:   send.owner,
				receiver: send.receiver,
				envelope: envelopeFields(key.tag, send.bytes),
			})
		}
	}
}

// followChannels follows the routes from a process on which both ends count.
func (t *transferScan) followChannels(process *snapshot.Process, comm *snapshot.Communicator) {
	if !comm.Counted {
		return
	}
	for _, own := range comm.Channels {
		peer := mpi.Value(own.Peer)
		counterpart := t.join.Counterpart(comm, peer)
		if counterpart == nil || !counterpart.Counted {
			continue
		}
		to := t.snapshot.Groups[comm.Peers()].WorldRank(peer)
		counters := channel{sent: own.Sent, received: counterpart.Channel(comm.Rank).Received, since: t.recorder.now}
		t.followChannel(route{communicator: comm.ID, from: process.Rank, to: to}, counters, comm.Sends.Items)
	}
}

func (t *transferScan) followChannel(key route, current channel, sends []mpi.Operation) {
	// A route that is new has had its counters at 0. In the first pass, though, its messages came before the trace.
	previous, known := t.previous.channels[key]
	arrived := current.received != previous.received && (known || t.recorder.passes > 1)
	switch {
	case arrived:
		t.drawArrival(key, previous)
	case previous.inFlight():
		current.since = previous.since
		current.envelope = previous.envelope
	}
	for i := range sends {
		send := &sends[i]
		isOldest := send.PeerWorld == key.to && uint16(send.Sequence) == current.received+1
		if current.inFlight() && isOldest && send.Open() {
			current.envelope = envelopeFields(send.Tag, send.Bytes)
		}
	}
	t.current.channels[key] = current
}

// drawArrival starts the arrow in this pass, unless a message was already seen in flight.
func (t *transferScan) drawArrival(key route, previous channel) {
	arrival := arrow{
		route:    key,
		start:    t.recorder.now,
		sender:   t.containerOfRank(key.from),
		receiver: t.containerOfRank(key.to),
	}
	if previous.inFlight() {
		arrival.start = previous.since
		arrival.envelope = previous.envelope
	}
	t.recorder.addArrow(arrival)
}

func (t *transferScan) containerOfRank(rank mpi.Value) *trace.Container {
	return t.recorder.containerOf(t.join.Process(rank))
}
