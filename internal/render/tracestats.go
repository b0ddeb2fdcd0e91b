package render

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/rankscope/rankscope/pkg/trace"
)

// TraceStats is a [trace.Writer] that sums up a trace.
type TraceStats struct {
	*trace.Pairer
	events, containers, unpaired int
	start                        float64
	sums                         grouped[statKey, statSum]
	// held are the state types of each living container, and lives the time that containers with each have lived.
	held  map[*trace.Container][]*trace.Type
	lives map[string]float64
}

type statKey struct {
	kind        trace.Kind
	name, value string
}

type statSum struct {
	count                 int
	time                  float64
	least, most, weighted float64
}

// NewTraceStats starts the sums.
func NewTraceStats(report trace.Report) *TraceStats {
	t := &TraceStats{start: math.Inf(1), held: map[*trace.Container][]*trace.Type{}, lives: map[string]float64{}}
	t.Pairer = trace.NewPairer(t.add, func(p trace.Problem) {
		t.Count(p)
		report(p)
	})
	return t
}

// Count takes in a problem that the trace's reader has found.
func (t *TraceStats) Count(p trace.Problem) {
	if p.Severity == trace.Unpaired {
		t.unpaired++
	}
}

// Write implements [trace.Writer].
func (t *TraceStats) Write(e *trace.Event) error {
	if t.events++; t.Add(e) && e.Kind >= trace.CreateContainer {
		t.start = min(t.start, e.Time)
	}
	return nil
}

func (t *TraceStats) add(s *trace.Span) {
	const mostValues = 10_000
	switch s.Type.Kind {
	case trace.DefineContainerType:
		for _, kind := range t.held[s.Container] {
			t.lives[kind.Name] += s.End - s.Start
		}
		if delete(t.held, s.Container); s.Container.Parent != nil {
			t.containers++
		}
		return
	case trace.DefineStateType:
		if !slices.Contains(t.held[s.Container], s.Type) {
			t.held[s.Container] = append(t.held[s.Container], s.Type)
		}
	case trace.DefineLinkType:
		if s.Unpaired {
			return
		}
	}
	key := statKey{s.Type.Kind, s.Type.Name, s.Value}
	if len(t.sums.keys) >= mostValues && t.sums.values[key] == nil {
		key.value = "(other values)"
	}
	sum := t.sums.at(key)
	if sum.count++; sum.count == 1 {
		sum.least, sum.most = s.Number, s.Number
	}
	sum.time += s.End - s.Start
	sum.least, sum.most, sum.weighted = min(sum.least, s.Number), max(sum.most, s.Number), sum.weighted+s.Number*(s.End-s.Start)
}

type statsJSON struct {
	Events     int            `json:"events"`
	Containers int            `json:"containers"`
	Start      float64        `json:"start"`
	End        float64        `json:"end"`
	Unpaired   int            `json:"unpaired"`
	States     []stateSumJSON `json:"states"`
	Links      []sumJSON      `json:"links"`
	Instants   []sumJSON      `json:"instants"`
	Variables  []variableJSON `json:"variables"`
}

type sumJSON struct {
	Type  string  `json:"type"`
	Value string  `json:"value"`
	Count int     `json:"count"`
	Time  float64 `json:"time"`
}

type stateSumJSON struct {
	sumJSON
	Share float64 `json:"share"`
}

type variableJSON struct {
	Type string  `json:"type"`
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
}

// ratio gives another value where the quotient is no number.
func ratio(part, whole, otherwise float64) float64 {
	if quotient := part / whole; !math.IsNaN(quotient) && !math.IsInf(quotient, 0) {
		return quotient
	}
	return otherwise
}

func (t *TraceStats) document() statsJSON {
	d := statsJSON{t.events, t.containers, min(t.start, t.End()), t.End(), t.unpaired, []stateSumJSON{}, []sumJSON{}, []sumJSON{}, []variableJSON{}}
	for _, key := range slices.SortedStableFunc(slices.Values(t.sums.keys), func(a, b statKey) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(t.sums.values[b].time, t.sums.values[a].time))
	}) {
		sum := t.sums.values[key]
		switch entry := (sumJSON{key.name, key.value, sum.count, sum.time}); key.kind {
		case trace.DefineStateType:
			d.States = append(d.States, stateSumJSON{entry, ratio(sum.time, t.lives[key.name], 0)})
		case trace.DefineLinkType:
			d.Links = append(d.Links, entry)
		case trace.DefineEventType:
			d.Instants = append(d.Instants, entry)
		default:
			d.Variables = append(d.Variables, variableJSON{key.name, sum.least, ratio(sum.weighted, sum.time, sum.most), sum.most})
		}
	}
	return d
}

// JSON prints the sums for a program.
func (t *TraceStats) JSON(w io.Writer) error {
	return JSON(w, struct {
		Schema int `json:"schema"`
		statsJSON
	}{Schema, t.document()})
}

// Text prints the sums for a person.
func (t *TraceStats) Text(w io.Writer, o Options) error {
	p, d := newPage(w, o), t.document()
	p.line(bold, fmt.Sprintf("%s in %s, from %g to %g s. Unpaired: %d.", count(d.Events, "event", "events"), count(d.Containers, "container", "containers"), d.Start, d.End, d.Unpaired))
	p.stateSums(o, d.States)
	var links, instants, variables []row
	for _, sum := range d.Links {
		links = append(links, row{plain, []string{sum.Type, sum.Value, fmt.Sprint(sum.Count), fmt.Sprintf("%.3g", sum.Time/float64(sum.Count))}})
	}
	for _, sum := range d.Instants {
		instants = append(instants, row{plain, []string{sum.Type, sum.Value, fmt.Sprint(sum.Count)}})
	}
	for _, v := range d.Variables {
		variables = append(variables, row{plain, []string{v.Type, fmt.Sprintf("%.6g", v.Min), fmt.Sprintf("%.6g", v.Mean), fmt.Sprintf("%.6g", v.Max)}})
	}
	p.section(o, []string{"LINK", "VALUE", "COUNT", "MEAN SECONDS"}, links)
	p.section(o, []string{"VARIABLE", "MIN", "MEAN", "MAX"}, variables)
	p.section(o, []string{"INSTANT", "VALUE", "COUNT"}, instants)
	return p.done()
}

func (p *page) stateSums(o Options, states []stateSumJSON) {
	var rows []row
	for _, sum := range states {
		rows = append(rows, row{plain, []string{sum.Type, sum.Value, fmt.Sprint(sum.Count), fmt.Sprintf("%.6g", sum.Time), fmt.Sprintf("%.1f%%", 100*sum.Share)}})
	}
	p.section(o, []string{"STATE", "VALUE", "COUNT", "SECONDS", "SHARE"}, rows)
}
