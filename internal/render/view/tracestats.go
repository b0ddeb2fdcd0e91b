package view

import (
	"cmp"
	"math"
	"slices"

	"github.com/rankscope/rankscope/pkg/trace"
)

// TraceStats is a [trace.Writer] that sums up a trace.
type TraceStats struct {
	pairer                       *trace.Pairer
	events, containers, unpaired int
	start                        float64
	sums                         orderedMap[spanKey, spanSum]
	// stateTypes has the types of state that each living container has been in.
	stateTypes map[*trace.Container][]*trace.Type
	// lifetimes adds up, by the name of a type of state, how long the containers with such states have lived.
	lifetimes map[string]float64
}

type spanKey struct {
	kind            trace.Kind
	typeName, value string
}

type spanSum struct {
	spanKey
	count   int
	seconds float64
	// These are about a variable: its extremes, and its integral over time.
	min, max, integral float64
}

// TraceSummary is the sums of a trace. Each list is sorted by type, and then has the longest time first.
type TraceSummary struct {
	Events, Containers, Unpaired int
	Start, End                   float64
	States                       []StateSum
	Links, Instants              []Sum
	Variables                    []VariableSum
}

// Sum is about all spans of one type and value.
type Sum struct {
	Type, Value string
	Count       int
	Seconds     float64
}

// StateSum is about all states of one type and value.
type StateSum struct {
	Sum
	// Share is the part, from 0 to 1, of the lifetime of the containers that have states of this type.
	Share float64
}

// VariableSum is about one variable in all containers. Its mean is weighted by time.
type VariableSum struct {
	Type           string
	Min, Mean, Max float64
}

// NewTraceStats starts the sums.
func NewTraceStats(report trace.Report) *TraceStats {
	t := &TraceStats{
		start:      math.Inf(1),
		stateTypes: map[*trace.Container][]*trace.Type{},
		lifetimes:  map[string]float64{},
	}
	t.pairer = trace.NewPairer(t.addSpan, func(problem trace.Problem) {
		t.Count(problem)
		report(problem)
	})
	return t
}

// Count takes in a problem that the trace's reader has found.
func (t *TraceStats) Count(problem trace.Problem) {
	if problem.Severity == trace.Unpaired {
		t.unpaired++
	}
}

// Write implements [trace.Writer].
func (t *TraceStats) Write(event *trace.Event) error {
	t.events++
	valid := t.pairer.Add(event)
	// The kinds before CreateContainer are definitions, which have no time.
	if valid && event.Kind >= trace.CreateContainer {
		t.start = min(t.start, event.Time)
	}
	return nil
}

// Close implements [trace.Writer]. It ends the spans that are still open.
func (t *TraceStats) Close() error {
	return t.pairer.Close()
}

func (t *TraceStats) addSpan(span *trace.Span) {
	switch span.Type.Kind {
	case trace.DefineContainerType:
		t.endContainer(span)
	case trace.DefineStateType:
		if !slices.Contains(t.stateTypes[span.Container], span.Type) {
			t.stateTypes[span.Container] = append(t.stateTypes[span.Container], span.Type)
		}
		t.addToSum(span)
	case trace.DefineLinkType:
		if !span.Unpaired {
			t.addToSum(span)
		}
	default:
		t.addToSum(span)
	}
}

func (t *TraceStats) endContainer(span *trace.Span) {
	for _, stateType := range t.stateTypes[span.Container] {
		t.lifetimes[stateType.Name] += span.End - span.Start
	}
	delete(t.stateTypes, span.Container)
	if span.Container.Parent != nil {
		t.containers++
	}
}

func (t *TraceStats) addToSum(span *trace.Span) {
	const maxSums = 10_000
	key := spanKey{kind: span.Type.Kind, typeName: span.Type.Name, value: span.Value}
	if len(t.sums.keys) >= maxSums && !t.sums.has(key) {
		key.value = "(other values)"
	}
	sum := t.sums.at(key)
	if sum.count == 0 {
		*sum = spanSum{spanKey: key, min: span.Number, max: span.Number}
	}
	seconds := span.End - span.Start
	sum.count++
	sum.seconds += seconds
	sum.min = min(sum.min, span.Number)
	sum.max = max(sum.max, span.Number)
	sum.integral += span.Number * seconds
}

// Summary gives the sums of the spans that have ended.
func (t *TraceStats) Summary() TraceSummary {
	summary := TraceSummary{
		Events:     t.events,
		Containers: t.containers,
		Unpaired:   t.unpaired,
		Start:      min(t.start, t.pairer.End()),
		End:        t.pairer.End(),
	}
	sums := slices.Clone(t.sums.values)
	slices.SortStableFunc(sums, func(a, b *spanSum) int {
		return cmp.Or(cmp.Compare(a.typeName, b.typeName), cmp.Compare(b.seconds, a.seconds))
	})
	for _, sum := range sums {
		total := Sum{Type: sum.typeName, Value: sum.value, Count: sum.count, Seconds: sum.seconds}
		switch sum.kind {
		case trace.DefineStateType:
			share := quotientOr(sum.seconds, t.lifetimes[sum.typeName], 0)
			summary.States = append(summary.States, StateSum{Sum: total, Share: share})
		case trace.DefineLinkType:
			summary.Links = append(summary.Links, total)
		case trace.DefineEventType:
			summary.Instants = append(summary.Instants, total)
		default:
			summary.Variables = append(summary.Variables, VariableSum{
				Type: sum.typeName,
				Min:  sum.min,
				Mean: quotientOr(sum.integral, sum.seconds, sum.max),
				Max:  sum.max,
			})
		}
	}
	return summary
}

// quotientOr gives the fallback where the quotient is no finite number.
func quotientOr(dividend, divisor, fallback float64) float64 {
	quotient := dividend / divisor
	if math.IsNaN(quotient) || math.IsInf(quotient, 0) {
		return fallback
	}
	return quotient
}
