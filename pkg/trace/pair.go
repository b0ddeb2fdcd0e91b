package trace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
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

	line   int
	pushed bool
}

// Pairer joins starts with ends, last in first out, and the halves of links, first
// in first out. It holds only what is still open. It is a [Writer].
type Pairer struct {
	emit   func(*Span)
	report Report
	root   *scope
	scopes map[*Container]*scope
	// halves all start, or all end, a link.
	halves map[linkKey][]Span
	spare  [][]Span
	// span is the one being emitted.
	span Span
	end  float64
}

type linkKey struct {
	kind      *Type
	container *Container
	key       string
}

// scope is a living container.
type scope struct {
	Span
	latest   float64
	tracks   []track
	children []*scope
	// ended counts the children that are over.
	ended int
	over  bool
}

// track holds the open spans of one type.
type track struct {
	kind   *Type
	latest float64
	open   []Span
}

// NewPairer returns a Pairer that calls emit as each span ends. The span holds only during the call.
func NewPairer(emit func(*Span), report Report) *Pairer {
	return &Pairer{emit: emit, report: report, scopes: map[*Container]*scope{}, halves: map[linkKey][]Span{}}
}

// End is the latest time so far.
func (p *Pairer) End() float64 { return p.end }

// Write implements [Writer]. It never fails.
func (p *Pairer) Write(e *Event) error {
	p.Add(e)
	return nil
}

// Add takes in an event, and reports whether it had an effect. It corrects a Time that
// goes back, and gives each change of a variable the new value as its Number.
func (p *Pairer) Add(e *Event) bool {
	if e.Kind < CreateContainer {
		return true
	}
	owner := e.Container
	if e.Kind == CreateContainer {
		owner = owner.Parent
	}
	s := p.scopes[owner]
	if p.root == nil && owner.Parent == nil {
		s = &scope{Span: Span{Type: owner.Type, Container: owner}}
		p.root, p.scopes[owner] = s, s
	}
	if s == nil {
		p.report(Problem{Invalid, e.Line, fmt.Sprintf("the container %q has been destroyed", owner.Name)})
		return false
	}
	if !p.apply(s, e) {
		return false
	}
	s.latest, p.end = max(s.latest, e.Time), max(p.end, e.Time)
	return true
}

func (p *Pairer) apply(s *scope, e *Event) bool {
	switch e.Kind {
	case CreateContainer:
		child := &scope{Span: Span{Type: e.Container.Type, Container: e.Container, Start: e.Time, Extra: e.Extra}, latest: e.Time}
		s.children, p.scopes[e.Container] = append(s.children, child), child
	case DestroyContainer:
		p.notBefore(s.latestWithin(), e)
		p.destroy(s, e.Time)
		// A long trace may make and destroy any number of containers.
		if parent := p.scopes[e.Container.Parent]; parent != nil {
			if parent.ended++; 2*parent.ended > len(parent.children) {
				parent.children, parent.ended = slices.DeleteFunc(parent.children, func(child *scope) bool { return child.over }), 0
			}
		}
	case StartLink, EndLink:
		p.link(e)
	default:
		t := s.track(e.Type)
		p.notBefore(t.latest, e)
		t.latest = e.Time
		return p.change(t, e)
	}
	return true
}

func (s *scope) latestWithin() float64 {
	latest := s.latest
	for _, child := range s.children {
		if !child.over {
			latest = max(latest, child.latestWithin())
		}
	}
	return latest
}

func (s *scope) track(kind *Type) *track {
	for i := range s.tracks {
		if s.tracks[i].kind == kind {
			return &s.tracks[i]
		}
	}
	s.tracks = append(s.tracks, track{kind: kind, latest: math.Inf(-1)})
	return &s.tracks[len(s.tracks)-1]
}

func (p *Pairer) notBefore(latest float64, e *Event) {
	if e.Time < latest {
		p.report(Problem{Invalid, e.Line, fmt.Sprintf("time goes back from %v to %v in %q, and is taken as %[1]v", latest, e.Time, e.Container.Name)})
		e.Time = latest
	}
}

func (p *Pairer) change(t *track, e *Event) bool {
	switch e.Kind {
	case NewEvent:
		t.start(e)
		p.pop(t, e.Time, nil)
	case SetState, ResetState:
		for len(t.open) > 0 {
			p.pop(t, e.Time, nil)
		}
		if e.Kind == SetState {
			t.start(e)
		}
	case PushState:
		t.start(e)
	case PopState:
		if len(t.open) == 0 {
			p.report(Problem{Unpaired, e.Line, fmt.Sprintf("a state of %q ends at %v in %q, and has no start", e.Type.Name, e.Time, e.Container.Name)})
			return false
		}
		p.pop(t, e.Time, e.Extra)
	default:
		return p.vary(t, e)
	}
	return true
}

func (t *track) start(e *Event) {
	t.open = append(t.open, Span{})
	s := &t.open[len(t.open)-1]
	s.Type, s.Container, s.Start, s.Value, s.Number, s.Extra = e.Type, e.Container, e.Time, e.Value, e.Number, e.Extra
	s.Depth, s.line, s.pushed = len(t.open)-1, e.Line, e.Kind == PushState
}

func (p *Pairer) pop(t *track, time float64, extra []Field) {
	s := &t.open[len(t.open)-1]
	s.End, s.EndExtra, t.open = time, extra, t.open[:len(t.open)-1]
	p.emit(s)
}

func (p *Pairer) vary(t *track, e *Event) bool {
	if e.Kind != SetVariable {
		if len(t.open) == 0 {
			p.report(Problem{Invalid, e.Line, fmt.Sprintf("the variable %q of %q is changed before it has a value", e.Type.Name, e.Container.Name)})
			return false
		}
		if e.Kind == SubVariable {
			e.Number = -e.Number
		}
		if math.IsInf(e.Number+t.open[0].Number, 0) {
			p.report(Problem{Invalid, e.Line, fmt.Sprintf("the variable %q of %q overflows", e.Type.Name, e.Container.Name)})
			return false
		}
		e.Number += t.open[0].Number
	}
	// A value that is replaced at once was never held.
	if len(t.open) > 0 && t.open[0].Start < e.Time {
		p.pop(t, e.Time, nil)
	}
	t.open = t.open[:0]
	t.start(e)
	return true
}

func (p *Pairer) link(e *Event) {
	key := linkKey{e.Type, e.Container, e.Key}
	waiting := p.halves[key]
	if len(waiting) == 0 || (waiting[0].From != nil) == (e.Kind == StartLink) {
		if last := len(p.spare) - 1; waiting == nil && last >= 0 {
			waiting, p.spare = p.spare[last], p.spare[:last]
		}
		waiting = append(waiting, Span{Type: e.Type, Container: e.Container, Start: e.Time, End: e.Time, Value: e.Value, Key: e.Key, line: e.Line})
		waiting[len(waiting)-1].fill(e)
		p.halves[key] = waiting
		return
	}
	if p.span = waiting[0]; len(waiting) > 1 {
		p.halves[key] = waiting[1:]
	} else {
		delete(p.halves, key)
		p.spare = append(p.spare, waiting[:0])
	}
	if e.Value != p.span.Value {
		p.report(Problem{Invalid, e.Line, fmt.Sprintf("the link %q has the value %q here, and %q at its other end", e.Key, e.Value, p.span.Value)})
	}
	p.span.fill(e)
	p.emit(&p.span)
}

func (s *Span) fill(half *Event) {
	if half.Kind == StartLink {
		s.Start, s.From, s.Extra = half.Time, half.Peer, half.Extra
	} else {
		s.End, s.To, s.EndExtra = half.Time, half.Peer, half.Extra
	}
}

func (p *Pairer) destroy(s *scope, time float64) {
	for _, child := range s.children {
		if !child.over {
			p.destroy(child, time)
		}
	}
	for i := range s.tracks {
		for t := &s.tracks[i]; len(t.open) > 0; p.pop(t, time, nil) {
			if top := &t.open[len(t.open)-1]; top.pushed {
				top.Unpaired = true
				p.report(Problem{Unpaired, top.line, fmt.Sprintf("%s starts at %v in %q, and has no end", top.Value, top.Start, s.Container.Name)})
			}
		}
	}
	s.End, s.over, s.tracks, s.children = time, true, nil, nil
	delete(p.scopes, s.Container)
	p.emit(&s.Span)
}

// Close emits the halves of links that found no partner, and ends all that is open at the latest time. It never fails.
func (p *Pairer) Close() error {
	var left []Span
	for _, waiting := range p.halves {
		left = append(left, waiting...)
	}
	clear(p.halves)
	slices.SortStableFunc(left, func(a, b Span) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.line, b.line), cmp.Compare(a.Key, b.Key))
	})
	for i := range left {
		left[i].Unpaired = true
		p.report(Problem{Unpaired, left[i].line, left[i].String()})
		p.emit(&left[i])
	}
	if p.root != nil && !p.root.over {
		p.destroy(p.root, p.end)
	}
	return nil
}

// String describes a span in a sentence.
func (s *Span) String() string {
	switch {
	case s.From != nil && s.To == nil:
		return fmt.Sprintf("%s with key %s leaves %s at %v, and never arrives", s.Value, s.Key, s.From.Name, s.Start)
	case s.To != nil && s.From == nil:
		return fmt.Sprintf("%s with key %s is awaited or received by %s at %v, and was never sent", s.Value, s.Key, s.To.Name, s.End)
	}
	return fmt.Sprintf("%s in %s from %v to %v", cmp.Or(s.Value, s.Type.Name), s.Container.Name, s.Start, s.End)
}
