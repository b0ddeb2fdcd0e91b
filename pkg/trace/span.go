package trace

import (
	"cmp"
	"fmt"
)

// Span is what events have been joined into. Its Type says what it is: the life of
// a container, a state, one value of a variable, a link, or an instant.
type Span struct {
	Type      *Type
	Container *Container
	// End is before Start for a link whose receive was logged first.
	Start, End float64
	Value      string
	Number     float64
	// Depth counts the states that enclose this one.
	Depth int
	// From and To are a link's ends. One is nil if it is Unpaired.
	From, To *Container
	Key      string
	// Extra is that of the start, and EndExtra that of the end.
	Extra, EndExtra []Field
	// Unpaired marks half a link, or a pushed state that ended with its container or the trace.
	Unpaired bool

	// line is that of the event which opened the span.
	line int
	// pushed says that PushState opened the span, so that it needs an end of its own.
	pushed bool
}

// String describes a span in a sentence.
func (s *Span) String() string {
	switch {
	case s.From != nil && s.To == nil:
		return fmt.Sprintf("%s with key %s leaves %s at %v, and never arrives", s.Value, s.Key, s.From.Name, s.Start)
	case s.To != nil && s.From == nil:
		return fmt.Sprintf("%s with key %s is awaited or received by %s at %v, and was never sent",
			s.Value, s.Key, s.To.Name, s.End)
	default:
		name := cmp.Or(s.Value, s.Type.Name)
		return fmt.Sprintf("%s in %s from %v to %v", name, s.Container.Name, s.Start, s.End)
	}
}
