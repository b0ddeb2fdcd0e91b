package trace

import (
	"cmp"
	"slices"
)

// linkKey is what the two halves of a link have in common.
type linkKey struct {
	linkType  *Type
	container *Container
	key       string
}

// addHalf joins half a link with the oldest partner that waits, or else lets it wait.
func (p *Pairer) addHalf(e *Event) {
	key := linkKey{linkType: e.Type, container: e.Container, key: e.Key}
	queue := p.halves[key]
	isStart := e.Kind == StartLink
	partnerWaits := len(queue) > 0 && queue[0].hasLinkStart() != isStart
	if !partnerWaits {
		p.halves[key] = p.enqueueHalf(queue, e)
		return
	}

	p.joined = queue[0]
	if len(queue) > 1 {
		p.halves[key] = queue[1:]
	} else {
		delete(p.halves, key)
		p.spareQueues = append(p.spareQueues, queue[:0])
	}
	if e.Value != p.joined.Value {
		p.reportf(Invalid, e.Line, "the link %q has the value %q here, and %q at its other end",
			e.Key, e.Value, p.joined.Value)
	}
	p.joined.setHalf(e)
	p.emit(&p.joined)
}

func (p *Pairer) enqueueHalf(queue []Span, e *Event) []Span {
	if queue == nil && len(p.spareQueues) > 0 {
		last := len(p.spareQueues) - 1
		queue = p.spareQueues[last]
		p.spareQueues = p.spareQueues[:last]
	}
	queue = append(queue, Span{
		Type:      e.Type,
		Container: e.Container,
		Start:     e.Time,
		End:       e.Time,
		Value:     e.Value,
		Key:       e.Key,
		line:      e.Line,
	})
	queue[len(queue)-1].setHalf(e)
	return queue
}

func (s *Span) hasLinkStart() bool { return s.From != nil }

// setHalf fills in the start or the end of a link.
func (s *Span) setHalf(half *Event) {
	if half.Kind == StartLink {
		s.Start = half.Time
		s.From = half.Peer
		s.Extra = half.Extra
	} else {
		s.End = half.Time
		s.To = half.Peer
		s.EndExtra = half.Extra
	}
}

// emitUnpairedHalves reports and emits the halves that still wait, in order of time.
func (p *Pairer) emitUnpairedHalves() {
	var unpaired []Span
	for _, queue := range p.halves {
		unpaired = append(unpaired, queue...)
	}
	clear(p.halves)
	slices.SortStableFunc(unpaired, func(a, b Span) int {
		return cmp.Or(
			cmp.Compare(a.Start, b.Start),
			cmp.Compare(a.line, b.line),
			cmp.Compare(a.Key, b.Key),
		)
	})
	for i := range unpaired {
		half := &unpaired[i]
		half.Unpaired = true
		p.report(Problem{Severity: Unpaired, Line: half.line, Text: half.String()})
		p.emit(half)
	}
}
