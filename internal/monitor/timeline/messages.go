package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/trace"
)

// messages is what the last look showed between ranks.
type messages struct {
	flows    map[route]flow
	requests map[requestKey]request
	arrowed  int
}

type route struct {
	comm     string
	from, to mpi.Value
}

// flow is the counters of both ends of a route.
type flow struct {
	sent, received uint16
	// since is when the oldest message that is not taken in was first seen.
	since float64
	extra []trace.Field
}

type requestKey struct {
	route
	address       target.Address
	sequence, tag mpi.Value
	kind          mpi.Kind
}

// request is an open send or receive of the application's.
type request struct {
	since float64
	bytes mpi.Value
	// own is the rank that holds it. peer is nil unless it has been seen there too.
	own, peer *trace.Container
	// order counts the requests of one look.
	order int
}

func envelopeFields(tag, bytes mpi.Value) (fields []trace.Field) {
	if tag.IsNumber() {
		fields = append(fields, traceio.Int("tag", int64(tag)))
	}
	if bytes.IsNumber() {
		fields = append(fields, traceio.Int("bytes", int64(bytes)))
	}
	return fields
}

func (r *Recorder) containerOf(p *snapshot.Process) *trace.Container {
	if p == nil || r.ranks[rankKey{p.Host, p.PID}] == nil {
		return nil
	}
	return r.ranks[rankKey{p.Host, p.PID}].Container
}

// arrows records what has arrived since the last look. Where the library counts messages,
// one arrow stands for all on a route. Elsewhere a send must have been seen at its receiver too.
func (r *Recorder) arrows(s *snapshot.Snapshot) {
	join, before := s.Join(), r.messages
	r.flows, r.requests = make(map[route]flow, len(before.flows)), make(map[requestKey]request, len(before.requests))
	for i := range s.Latest() {
		p := &s.Latest()[i]
		for c := range p.Communicators() {
			comm := &p.MPI.Communicators[c]
			r.noteRequests(join, p, comm, before.requests)
			for _, channel := range comm.Channels {
				peer := s.Groups[comm.Peers()].WorldRank(mpi.Value(channel.Peer))
				if theirs := join.Counterpart(comm, mpi.Value(channel.Peer)); comm.Counted && theirs != nil && theirs.Counted {
					now := flow{sent: channel.Sent, received: theirs.Channel(comm.Rank).Received, since: r.time}
					r.follow(route{comm.ID, p.Rank, peer}, now, before.flows, comm, join)
				}
			}
		}
	}
	for _, key := range inOrder(before.requests) {
		old, p := before.requests[key], join.Process(key.from)
		if _, open := r.requests[key]; !open && old.peer != nil && p != nil {
			r.arrow(key.route, old.since, old.own, old.peer, envelopeFields(key.tag, old.bytes))
		}
	}
}

func inOrder(requests map[requestKey]request) []requestKey {
	return slices.SortedFunc(maps.Keys(requests), func(a, b requestKey) int { return cmp.Compare(requests[a].order, requests[b].order) })
}

func (r *Recorder) follow(key route, now flow, before map[route]flow, comm *snapshot.Communicator, join *snapshot.Join) {
	old, known := before[key]
	waited := known && old.sent != old.received
	if waited && now.received == old.received {
		now.since, now.extra = old.since, old.extra
	} else if known && now.received != old.received || !known && r.looks > 1 && now.received != 0 {
		if !waited {
			old.since, old.extra = r.time, nil
		}
		r.arrow(key, old.since, r.containerOf(join.Process(key.from)), r.containerOf(join.Process(key.to)), old.extra)
	}
	for i := range comm.Sends.Items {
		if send := &comm.Sends.Items[i]; now.sent != now.received && send.PeerWorld == key.to && send.Open() && uint16(send.Sequence) == now.received+1 {
			now.extra = envelopeFields(send.Tag, send.Bytes)
		}
	}
	r.flows[key] = now
}

func (r *Recorder) noteRequests(join *snapshot.Join, p *snapshot.Process, comm *snapshot.Communicator, before map[requestKey]request) {
	for _, items := range [][]mpi.Operation{comm.Sends.Items, comm.Receives.Items} {
		for i := range items {
			op := &items[i]
			if !op.Open() || op.Internal || op.Kind == mpi.Probe || r.containerOf(p) == nil {
				continue
			}
			key := requestKey{route{comm.ID, p.Rank, op.PeerWorld}, op.Request, op.Sequence, op.Tag, op.Kind}
			seen, known := before[key]
			if !known {
				seen = request{since: r.time, bytes: op.Bytes, own: r.containerOf(p)}
			}
			if seen.order = len(r.requests); op.Kind == mpi.Send && !comm.Counted && join.Partner(comm, op) != nil {
				seen.peer = r.containerOf(join.Process(op.PeerWorld))
			}
			r.requests[key] = seen
		}
	}
}

func (r *Recorder) half(kind trace.Kind, time float64, at *trace.Container, key route, extra []trace.Field) {
	r.Add(trace.Event{Kind: kind, Time: time, Type: r.message, Container: r.root, Peer: at, Value: "message", Key: fmt.Sprintf("%v_%v_%d", key.from, key.to, r.arrowed), Extra: extra})
}

func (r *Recorder) arrow(key route, since float64, from, to *trace.Container, extra []trace.Field) {
	if r.arrowed++; from != nil && to != nil {
		r.half(trace.StartLink, since, from, key, extra)
		r.half(trace.EndLink, r.time, to, key, nil)
	}
}

func (r *Recorder) halves() {
	for _, key := range inOrder(r.requests) {
		open, kind := r.requests[key], trace.StartLink
		if r.arrowed++; key.kind == mpi.Receive {
			kind, key.from, key.to = trace.EndLink, key.to, key.from
		}
		r.half(kind, open.since, open.own, key.route, envelopeFields(key.tag, open.bytes))
	}
}
