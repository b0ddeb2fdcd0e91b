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

// Empty reports whether all events have been read.
func (q *Queue) Empty() bool { return len(q.events) == 0 }

// Read implements [trace.Reader]. It gives [io.EOF] whenever the queue is empty.
func (q *Queue) Read(e *trace.Event) error {
	if q.Empty() {
		return io.EOF
	}
	*e = q.events[q.next]
	q.next++
	if q.next == len(q.events) {
		q.events = q.events[:0]
		q.next = 0
	}
	return nil
}

// Define makes a type, and adds its definition.
func (q *Queue) Define(kind trace.Kind, name string, parent *trace.Type) *trace.Type {
	defined := &trace.Type{Kind: kind, Name: name, Parent: parent}
	q.Add(trace.Event{Kind: kind, Type: defined})
	return defined
}

// Create makes a container, and adds its creation.
func (q *Queue) Create(time float64, name string, containerType *trace.Type, parent *trace.Container) *trace.Container {
	created := &trace.Container{Name: name, Type: containerType, Parent: parent}
	q.Add(trace.Event{Kind: trace.CreateContainer, Time: time, Type: containerType, Container: created})
	return created
}

// Int makes an extra field of an event.
func Int(name string, value int64) trace.Field {
	return trace.Field{Name: name, Type: "int", Value: strconv.FormatInt(value, 10)}
}
