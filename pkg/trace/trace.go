// Package trace is one streaming model for timelines. A [Reader] gives events, a
// [Writer] takes them, and a [Pairer] joins them into intervals and arrows.
//
// The model is that of the Paje format: typed containers, such as nodes and ranks,
// that hold states, variables, instants and links. The sub-packages paje, ti, dlog
// and chrome implement formats. Nothing here is safe for concurrent use.
package trace

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Kind says what an [Event] does.
type Kind uint8

// The kinds of event. Each says which fields of [Event] it uses, beside Type and Extra.
const (
	// These define Type.
	DefineContainerType Kind = iota + 1
	DefineVariableType
	DefineStateType
	DefineEventType
	DefineLinkType
	// DefineValue gives a Value of Type its Color.
	DefineValue

	// These and all that follow have a Time and a Container.
	CreateContainer
	// DestroyContainer also ends all that the container holds.
	DestroyContainer

	// These have a Number.
	SetVariable
	AddVariable
	SubVariable

	// SetState ends every level of a state, and starts one with a Value. PushState
	// starts one inside, PopState ends the innermost, and ResetState ends all.
	SetState
	PushState
	PopState
	ResetState

	// The halves of a link have a Value, a Peer and a Key. Their Container holds the link.
	StartLink
	EndLink

	// NewEvent is an instant with a Value.
	NewEvent
)

// Color has parts from 0 to 1.
type Color struct{ Red, Green, Blue float64 }

// Type is a type of container, or of something that containers hold. The pointer is its identity.
type Type struct {
	// Kind is that of the event which defines it.
	Kind Kind
	Name string
	// Parent is the type of the containers that hold it. It is nil only for the root's type.
	Parent *Type
	// From and To are the types of the containers that a link joins.
	From, To *Type
}

// Container is a node, a rank, a thread or the like. The pointer is its identity.
type Container struct {
	Name string
	Type *Type
	// Parent is nil only for the root.
	Parent *Container
}

// NewRoot returns the container that holds all others of one trace. No event creates it or defines its type.
func NewRoot() *Container {
	return &Container{Name: "0", Type: &Type{Kind: DefineContainerType, Name: "0"}}
}

// Field is a value beyond those that the model knows.
type Field struct {
	Name string
	// Type is "string", "int", "double" or another of Paje's.
	Type  string
	Value string
}

// Event is one step of a trace. A type is defined, and a container created, before any event names it.
type Event struct {
	Kind Kind
	// Time is in seconds.
	Time      float64
	Type      *Type
	Container *Container
	Value     string
	Number    float64
	// Peer is where this half of a link is. Halves with one Type, Container and Key belong together, first in, first out.
	Peer *Container
	Key  string
	// Color is of a variable's type or of a value. It may be nil.
	Color *Color
	// Extra may be kept by whoever gets the event, but not changed.
	Extra []Field
	// Line is where the event stands in its file, or 0.
	Line int
}

// Reader is a source of events.
type Reader interface {
	// Read fills in the next event, or returns [io.EOF].
	Read(*Event) error
}

// Writer is a sink for events.
type Writer interface {
	Write(*Event) error
	// Close ends the trace, but does not close what it is written to.
	Close() error
}

// Copy writes all events of a reader, and closes the writer.
func Copy(ctx context.Context, w Writer, r Reader) error {
	const checkEvery = 1 << 10
	var event Event
	for count := 0; ; count++ {
		if count%checkEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		if err := r.Read(&event); errors.Is(err, io.EOF) {
			return w.Close()
		} else if err != nil {
			return err
		}
		if err := w.Write(&event); err != nil {
			return err
		}
	}
}

// Severity says what a [Problem] means for the result.
type Severity string

// The severities.
const (
	// Invalid input was left out or corrected.
	Invalid Severity = "invalid"
	// Unpaired is a start without an end, or the reverse. The trace of a hung job has some.
	Unpaired Severity = "unpaired"
	// Notice is anything else to know, such as a last line that is cut off.
	Notice Severity = "notice"
)

// Problem is something wrong that did not end the work.
type Problem struct {
	Severity Severity
	// Line is 0 if no line is to blame.
	Line int
	Text string
}

func (p Problem) String() string {
	if p.Line == 0 {
		return p.Text
	}
	return fmt.Sprintf("line %d: %s", p.Line, p.Text)
}

// Report is told of each problem as it is found. It must not be nil.
type Report func(Problem)
