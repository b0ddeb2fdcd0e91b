package trace

import "fmt"

// Pairer joins starts with ends, last in first out, and the halves of links, first
// in first out. It holds only what is still open. It is a [Writer].
type Pairer struct {
	emit   func(*Span)
	report Report

	root       *liveContainer
	containers map[*Container]*liveContainer
	latest     float64

	// halves wait for their partners. Those of one key are all starts, or all ends.
	halves map[linkKey][]Span
	// spareQueues are emptied slices of halves. Reusing them saves an allocation for each link.
	spareQueues [][]Span
	// joined is the link that is being emitted. A local variable would escape to the heap.
	joined Span
}

// NewPairer returns a Pairer that calls emit as each span ends. The span holds only during the call.
func NewPairer(emit func(*Span), report Report) *Pairer {
	return &Pairer{
		emit:       emit,
		report:     report,
		containers: map[*Container]*liveContainer{},
		halves:     map[linkKey][]Span{},
	}
}

// End is the latest time so far.
func (p *Pairer) End() float64 { return p.latest }

// Write implements [Writer]. It never fails.
func (p *Pairer) Write(e *Event) error {
	p.Add(e)
	return nil
}

// Add takes in an event, and reports whether it had an effect. It corrects a Time that
// goes back, and gives each change of a variable the new value as its Number.
func (p *Pairer) Add(e *Event) bool {
	isDefinition := e.Kind < CreateContainer
	if isDefinition {
		return true
	}
	owner := e.Container
	if e.Kind == CreateContainer {
		owner = owner.Parent
	}
	if p.root == nil && owner.Parent == nil {
		p.openRoot(owner)
	}
	live := p.containers[owner]
	if live == nil {
		p.reportf(Invalid, e.Line, "the container %q has been destroyed", owner.Name)
		return false
	}
	if !p.apply(live, e) {
		return false
	}
	live.latest = max(live.latest, e.Time)
	p.latest = max(p.latest, e.Time)
	return true
}

// apply reports whether the event had an effect.
func (p *Pairer) apply(owner *liveContainer, e *Event) bool {
	switch e.Kind {
	case CreateContainer:
		p.createContainer(owner, e)
	case DestroyContainer:
		p.destroyContainer(owner, e)
	case StartLink, EndLink:
		p.addHalf(e)
	default:
		track := owner.trackOf(e.Type)
		p.keepTimeOrder(e, track.latest)
		track.latest = e.Time
		return p.changeTrack(track, e)
	}
	return true
}

// keepTimeOrder moves an event that comes too early to the earliest time that it may have.
func (p *Pairer) keepTimeOrder(e *Event, earliest float64) {
	if e.Time < earliest {
		p.reportf(Invalid, e.Line, "time goes back from %v to %v in %q, and is taken as %[1]v",
			earliest, e.Time, e.Container.Name)
		e.Time = earliest
	}
}

// Close emits the halves of links that found no partner, and ends all that is open at the latest time. It never fails.
func (p *Pairer) Close() error {
	p.emitUnpairedHalves()
	if p.root != nil && !p.root.destroyed {
		p.endContainer(p.root, p.latest)
	}
	return nil
}

func (p *Pairer) reportf(severity Severity, line int, format string, arguments ...any) {
	p.report(Problem{Severity: severity, Line: line, Text: fmt.Sprintf(format, arguments...)})
}
