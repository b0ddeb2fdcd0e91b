package timeline

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/trace"
)

// arrow is a message that has arrived by the time of the last pass.
type arrow struct {
	route            route
	start            float64
	sender, receiver *trace.Container
	envelope         []trace.Field
}

// addArrow leaves out an arrow unless both its ranks are in the trace.
func (r *Recorder) addArrow(a arrow) {
	key := r.nextArrowKey(a.route)
	if a.sender == nil || a.receiver == nil {
		return
	}
	r.addLinkEvent(trace.Event{Kind: trace.StartLink, Time: a.start, Peer: a.sender, Key: key, Extra: a.envelope})
	r.addLinkEvent(trace.Event{Kind: trace.EndLink, Time: r.now, Peer: a.receiver, Key: key})
}

// recordOpenRequests gives each open send the start of an arrow, and each open receive the end of one.
func (r *Recorder) recordOpenRequests() {
	for _, key := range r.transfers.requestsInOrder() {
		open := r.transfers.requests[key]
		kind := trace.StartLink
		if key.kind == mpi.Receive {
			kind = trace.EndLink
		}
		r.addLinkEvent(trace.Event{
			Kind:  kind,
			Time:  open.since,
			Peer:  open.owner,
			Key:   r.nextArrowKey(key.route()),
			Extra: envelopeFields(key.tag, open.bytes),
		})
	}
}

func (r *Recorder) nextArrowKey(along route) string {
	r.arrows++
	return fmt.Sprintf("%v_%v_%d", along.from, along.to, r.arrows)
}

// addLinkEvent fills in what the ends of all arrows have in common.
func (r *Recorder) addLinkEvent(event trace.Event) {
	event.Type = r.types.message
	event.Container = r.root
	event.Value = "message"
	r.events.Add(event)
}

func envelopeFields(tag, bytes mpi.Value) []trace.Field {
	var fields []trace.Field
	if tag.IsNumber() {
		fields = append(fields, traceio.Int("tag", int64(tag)))
	}
	if bytes.IsNumber() {
		fields = append(fields, traceio.Int("bytes", int64(bytes)))
	}
	return fields
}
