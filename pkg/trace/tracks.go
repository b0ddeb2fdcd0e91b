package trace

import "math"

// track holds the open spans of one type in one container: a stack of states, or the one value of a variable.
type track struct {
	spanType *Type
	// latest is the time of the track's last event.
	latest float64
	// open has the outermost span first.
	open []Span
}

// push opens a span. It fills the span in place, which saves a copy for each event.
func (t *track) push(e *Event) {
	t.open = append(t.open, Span{})
	span := t.innermost()
	span.Type = e.Type
	span.Container = e.Container
	span.Start = e.Time
	span.Value = e.Value
	span.Number = e.Number
	span.Extra = e.Extra
	span.Depth = len(t.open) - 1
	span.line = e.Line
	span.pushed = e.Kind == PushState
}

func (t *track) innermost() *Span { return &t.open[len(t.open)-1] }

// pop ends and emits the innermost span.
func (p *Pairer) pop(t *track, time float64, extra []Field) {
	span := t.innermost()
	span.End = time
	span.EndExtra = extra
	t.open = t.open[:len(t.open)-1]
	p.emit(span)
}

func (p *Pairer) popAll(t *track, time float64) {
	for len(t.open) > 0 {
		p.pop(t, time, nil)
	}
}

// endTrack ends what is open when the container ends.
func (p *Pairer) endTrack(t *track, time float64) {
	for len(t.open) > 0 {
		span := t.innermost()
		if span.pushed {
			span.Unpaired = true
			p.reportf(Unpaired, span.line, "%s starts at %v in %q, and has no end",
				span.Value, span.Start, span.Container.Name)
		}
		p.pop(t, time, nil)
	}
}

// changeTrack applies an instant, or a change of a state or a variable. It reports whether that had an effect.
func (p *Pairer) changeTrack(t *track, e *Event) bool {
	switch e.Kind {
	case NewEvent:
		t.push(e)
		p.pop(t, e.Time, nil)
	case SetState:
		p.popAll(t, e.Time)
		t.push(e)
	case ResetState:
		p.popAll(t, e.Time)
	case PushState:
		t.push(e)
	case PopState:
		if len(t.open) == 0 {
			p.reportf(Unpaired, e.Line, "a state of %q ends at %v in %q, and has no start",
				e.Type.Name, e.Time, e.Container.Name)
			return false
		}
		p.pop(t, e.Time, e.Extra)
	case SetVariable:
		p.setVariable(t, e)
	default:
		return p.addToVariable(t, e)
	}
	return true
}

// addToVariable applies AddVariable or SubVariable, and leaves the new value in the event.
func (p *Pairer) addToVariable(t *track, e *Event) bool {
	if len(t.open) == 0 {
		p.reportf(Invalid, e.Line, "the variable %q of %q is changed before it has a value",
			e.Type.Name, e.Container.Name)
		return false
	}
	if e.Kind == SubVariable {
		e.Number = -e.Number
	}
	sum := e.Number + t.open[0].Number
	if math.IsInf(sum, 0) {
		p.reportf(Invalid, e.Line, "the variable %q of %q overflows", e.Type.Name, e.Container.Name)
		return false
	}
	e.Number = sum
	p.setVariable(t, e)
	return true
}

func (p *Pairer) setVariable(t *track, e *Event) {
	// A value that is replaced at once was never held, and gives no span.
	wasHeld := len(t.open) > 0 && t.open[0].Start < e.Time
	if wasHeld {
		p.pop(t, e.Time, nil)
	}
	t.open = t.open[:0]
	t.push(e)
}
