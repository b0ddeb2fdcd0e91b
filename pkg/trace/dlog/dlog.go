// Package dlog reads DLOG, the trace format of early MPICH2, in either byte order.
//
// It follows the format's published declarations. No original file was found to test it with.
package dlog

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// largest bounds a file, which is held in memory because its records are not in order of time.
const largest = 256 << 20

// HasHeader reports whether data starts like a DLOG file.
func HasHeader(data []byte) bool { return byteOrder(data) != nil }

// step is a start, an end or a message's half.
type step struct {
	record *record
	kind   trace.Kind
	time   float64
	state  *state
}

type state struct {
	name string
	// whole says that it is logged as intervals, and not as starts and ends.
	whole bool
}

type reader struct {
	*traceio.Ranks
	report trace.Report
	kind   *trace.Type
	steps  []step
	// open are each rank's states, outermost first.
	open map[int][]step
}

// NewReader reads all of a file, and gives its events in order of time.
func NewReader(r io.Reader, report trace.Report) (trace.Reader, error) {
	data, err := io.ReadAll(io.LimitReader(r, largest+1))
	switch {
	case err != nil:
		return nil, err
	case !HasHeader(data):
		return nil, errors.New("not a DLOG trace: it does not start with a record")
	case len(data) > largest:
		return nil, fmt.Errorf("the DLOG trace is larger than %d MiB", largest>>20)
	}
	d := &reader{Ranks: traceio.NewRanks(), report: report, open: map[int][]step{}}
	d.kind = d.Define(trace.DefineStateType, "state", d.Rank)
	d.plan(split(data, report))
	return d, nil
}

// plan takes the names first, because they may be logged last.
func (d *reader) plan(records []record) {
	intervals, edges := map[int]*state{}, map[int]step{}
	for _, r := range records {
		switch r.kind() {
		case namesInterval:
			intervals[r.field(0)] = &state{d.name(r, headerSize+8), true}
		case namesEdges:
			named := &state{name: d.name(r, headerSize+16)}
			edges[r.field(1)], edges[r.field(2)] = step{kind: trace.PushState, state: named}, step{kind: trace.PopState, state: named}
		}
	}
	var ranks []int
	for i := range records {
		r := &records[i]
		switch ranks = append(ranks, r.rank()); r.kind() {
		case wholeInterval:
			if intervals[r.field(0)] == nil {
				intervals[r.field(0)] = &state{fmt.Sprint("state ", r.field(0)), true}
			}
			start, end := r.interval()
			d.steps = append(d.steps, step{r, trace.PushState, start, intervals[r.field(0)]}, step{r, trace.PopState, end, intervals[r.field(0)]})
		case intervalEdge:
			edge := edges[r.field(0)]
			d.steps = append(d.steps, step{r, cmp.Or(edge.kind, trace.NewEvent), r.time(), edge.state})
		case messageEnd:
			d.steps = append(d.steps, step{r, map[int]trace.Kind{sendEvent: trace.StartLink, receiveEvent: trace.EndLink}[r.field(0)], r.time(), nil})
		}
	}
	slices.SortStableFunc(d.steps, compareSteps)
	slices.Sort(ranks)
	for _, rank := range slices.Compact(ranks) {
		if len(d.steps) > 0 {
			d.Container(d.steps[0].time, rank)
		}
	}
}

// compareSteps nests the whole intervals that meet at one time: inner ones end first and start last.
func compareSteps(a, b step) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	order := func(s step) (stage int, other float64) {
		if s.state == nil || !s.state.whole {
			return 1, 0
		}
		start, end := s.record.interval()
		if s.kind == trace.PopState && start < end {
			return 0, -start
		}
		return 2, -end
	}
	aStage, aOther := order(a)
	bStage, bOther := order(b)
	return cmp.Or(cmp.Compare(aStage, bStage), cmp.Compare(aOther, bOther))
}

// name defines a state whose colour is at an offset.
func (d *reader) name(r record, offset int) string {
	const colorSize, nameSize = 24, 32
	name := r.text(offset+colorSize, nameSize)
	// After a colon comes a pattern for screens without colour.
	color, _, _ := strings.Cut(r.text(offset, colorSize), ":")
	d.Add(trace.Event{Kind: trace.DefineValue, Type: d.kind, Value: name, Color: traceio.ParseColor(color)})
	return name
}

func (d *reader) Read(e *trace.Event) error {
	for d.Ranks.Read(e) != nil {
		if len(d.steps) == 0 {
			return io.EOF
		}
		d.take(d.steps[0])
		d.steps = d.steps[1:]
	}
	return nil
}

func (d *reader) problem(severity trace.Severity, s step, text string) {
	d.report(trace.Problem{Severity: severity, Text: fmt.Sprintf("record %d, at %v on rank %d: %s", s.record.number, s.time, s.record.rank(), text)})
}

func (d *reader) take(s step) {
	r := s.record
	switch s.kind {
	case trace.PushState:
		d.push(s, s.time)
	case trace.PopState:
		d.pop(s)
	case trace.StartLink, trace.EndLink:
		from, to := r.rank(), r.field(1)
		// MPI_PROC_NULL is negative.
		if to < 0 {
			return
		} else if s.kind == trace.EndLink {
			from, to = to, from
		}
		d.Message(trace.Event{Kind: s.kind, Time: s.time, Extra: []trace.Field{traceio.Int("tag", int64(r.field(2))), traceio.Int("bytes", int64(r.field(3)))}}, from, to, r.field(2))
	default:
		d.problem(trace.Unpaired, s, fmt.Sprintf("no state or message has the event %d", r.field(0)))
	}
}

func (d *reader) push(s step, time float64) {
	rank := s.record.rank()
	d.open[rank] = append(d.open[rank], s)
	d.Add(trace.Event{Kind: trace.PushState, Time: time, Type: d.kind, Container: d.Container(time, rank), Value: s.state.name})
}

// pop ends the last start of the same state. States inside it that go on are ended too, and started again.
func (d *reader) pop(s step) {
	const deepest = 256
	rank := s.record.rank()
	open := d.open[rank]
	for i := len(open) - 1; i >= max(0, len(open)-deepest); i-- {
		if open[i].state != s.state || s.state.whole && open[i].record != s.record {
			continue
		}
		for range open[i:] {
			d.Add(trace.Event{Kind: trace.PopState, Time: s.time, Type: d.kind, Container: d.Container(s.time, rank)})
		}
		d.open[rank] = open[:i]
		for _, inner := range slices.Clone(open[i+1:]) {
			d.push(inner, s.time)
		}
		return
	}
	d.problem(trace.Unpaired, s, s.state.name+" ends, and has no start")
}
