package traceio

import (
	"io"
	"strconv"

	"github.com/rankscope/rankscope/pkg/trace"
)

// Queue holds the events that one step of a reader has made.
type Queue struct {
	events []trace.Event
	next   int
}

// Add appends an event.
func (q *Queue) Add(e trace.Event) { q.events = append(q.events, e) }

// Read implements [trace.Reader]. It gives [io.EOF] whenever the queue is empty.
func (q *Queue) Read(e *trace.Event) error {
	if q.next == len(q.events) {
		q.events, q.next = q.events[:0], 0
		return io.EOF
	}
	*e = q.events[q.next]
	q.next++
	return nil
}

// Define makes a type, and adds its definition.
func (q *Queue) Define(kind trace.Kind, name string, parent *trace.Type) *trace.Type {
	defined := &trace.Type{Kind: kind, Name: name, Parent: parent}
	q.Add(trace.Event{Kind: kind, Type: defined})
	return defined
}

// Create makes a container, and adds its creation.
func (q *Queue) Create(time float64, name string, kind *trace.Type, parent *trace.Container) *trace.Container {
	created := &trace.Container{Name: name, Type: kind, Parent: parent}
	q.Add(trace.Event{Kind: trace.CreateContainer, Time: time, Type: kind, Container: created})
	return created
}

// Ranks is a trace whose containers are ranks, with messages between them.
type Ranks struct {
	Queue
	root          *trace.Container
	Rank, message *trace.Type
	containers    map[int]*trace.Container
}

// NewRanks starts such a trace.
func NewRanks() *Ranks {
	r := &Ranks{root: trace.NewRoot(), containers: map[int]*trace.Container{}}
	r.Rank = r.Define(trace.DefineContainerType, "rank", r.root.Type)
	r.message = r.Define(trace.DefineLinkType, "message", r.root.Type)
	r.message.From, r.message.To = r.Rank, r.Rank
	return r
}

// Container returns a rank's container, which is created at the given time if it is new.
func (r *Ranks) Container(time float64, rank int) *trace.Container {
	if r.containers[rank] == nil {
		r.containers[rank] = r.Create(time, "rank-"+strconv.Itoa(rank), r.Rank, r.root)
	}
	return r.containers[rank]
}

// Message adds a send or a receive. They pair by sender, receiver and tag.
func (r *Ranks) Message(half trace.Event, from, to, tag int) {
	own := from
	if half.Kind == trace.EndLink {
		own = to
	}
	half.Type, half.Container, half.Peer, half.Value = r.message, r.root, r.Container(half.Time, own), "message"
	half.Key = strconv.Itoa(from) + "_" + strconv.Itoa(to) + "_" + strconv.Itoa(tag)
	r.Add(half)
}

// Int makes a field.
func Int(name string, value int64) trace.Field {
	return trace.Field{Name: name, Type: "int", Value: strconv.FormatInt(value, 10)}
}
