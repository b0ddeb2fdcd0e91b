// Package dlog reads DLOG, the trace format of early MPICH2, in either byte order.
//
// It follows the format's published declarations. No original file was found to test it with.
package dlog

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// maxFileSize bounds a file, which is held in memory because its records are not in order of time.
const maxFileSize = 256 << 20

// HasHeader reports whether data starts like a DLOG file.
func HasHeader(data []byte) bool { return byteOrder(data) != nil }

type reader struct {
	events    *traceio.Ranks
	report    trace.Report
	stateType *trace.Type
	// steps are those that have not been turned into events yet.
	steps []step
	// openStates has the starts of each rank's states, outermost first.
	openStates map[int][]step
}

// NewReader reads all of a file, and gives its events in order of time.
func NewReader(r io.Reader, report trace.Report) (trace.Reader, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	switch {
	case err != nil:
		return nil, err
	case !HasHeader(data):
		return nil, errors.New("not a DLOG trace: it does not start with a record")
	case len(data) > maxFileSize:
		return nil, fmt.Errorf("the DLOG trace is larger than %d MiB", maxFileSize>>20)
	}
	events := traceio.NewRanks()
	file := &reader{
		events:     events,
		report:     report,
		stateType:  events.Define(trace.DefineStateType, "state", events.Rank),
		openStates: map[int][]step{},
	}
	records := splitRecords(data, report)
	// The names come first, because they may be logged last.
	states := file.defineStates(records)
	file.steps = stepsOf(records, states)
	file.createRanks(records)
	return file, nil
}

func (r *reader) defineStates(records []record) stateTable {
	states := stateTable{byNumber: map[int]*state{}, byEvent: map[int]edge{}}
	for _, record := range records {
		switch record.recordType() {
		case intervalNameRecord:
			named := r.defineState(record)
			named.loggedAsIntervals = true
			states.byNumber[record.stateNumber()] = named
		case edgeNameRecord:
			named := r.defineState(record)
			states.byEvent[record.startEvent()] = edge{kind: trace.PushState, state: named}
			states.byEvent[record.endEvent()] = edge{kind: trace.PopState, state: named}
		default:
			// The other records name nothing.
		}
	}
	return states
}

func (r *reader) defineState(naming record) *state {
	color, name := naming.colorAndName()
	// After a colon comes a pattern for screens without colour.
	color, _, _ = strings.Cut(color, ":")
	r.events.Add(trace.Event{Kind: trace.DefineValue, Type: r.stateType, Value: name, Color: traceio.ParseColor(color)})
	return &state{name: name}
}

// createRanks creates all ranks in their order, at the time of the first step.
func (r *reader) createRanks(records []record) {
	if len(r.steps) == 0 {
		return
	}
	var ranks []int
	for _, record := range records {
		ranks = append(ranks, record.rank())
	}
	for _, rank := range rankset.Sorted(ranks) {
		r.events.Container(r.steps[0].time, rank)
	}
}

func (r *reader) Read(e *trace.Event) error {
	for r.events.Empty() && len(r.steps) > 0 {
		r.addEventsOf(r.steps[0])
		r.steps = r.steps[1:]
	}
	return r.events.Read(e)
}

func (r *reader) addEventsOf(s step) {
	switch s.kind {
	case trace.PushState:
		r.startState(s, s.time)
	case trace.PopState:
		r.endState(s)
	case trace.StartLink, trace.EndLink:
		r.addMessageHalf(s)
	default:
		r.reportUnpaired(s, fmt.Sprintf("no state or message has the event %d", s.record.event()))
	}
}

func (r *reader) addMessageHalf(s step) {
	message := s.record
	isProcNull := message.peer() < 0
	if isProcNull {
		return
	}
	half := trace.Event{
		Kind: s.kind,
		Time: s.time,
		Extra: []trace.Field{
			traceio.Int("tag", int64(message.tag())),
			traceio.Int("bytes", int64(message.messageSize())),
		},
	}
	if s.kind == trace.StartLink {
		r.events.Message(half, message.rank(), message.peer(), message.tag())
	} else {
		r.events.Message(half, message.peer(), message.rank(), message.tag())
	}
}

func (r *reader) startState(start step, time float64) {
	rank := start.record.rank()
	r.openStates[rank] = append(r.openStates[rank], start)
	r.events.Add(trace.Event{
		Kind:      trace.PushState,
		Time:      time,
		Type:      r.stateType,
		Container: r.events.Container(time, rank),
		Value:     start.state.name,
	})
}

// endState ends the last start of the same state. States inside it that go on are ended too, and started again.
func (r *reader) endState(end step) {
	rank := end.record.rank()
	open := r.openStates[rank]
	depth := depthOfStart(open, end)
	if depth < 0 {
		r.reportUnpaired(end, end.state.name+" ends, and has no start")
		return
	}
	container := r.events.Container(end.time, rank)
	for range open[depth:] {
		r.events.Add(trace.Event{Kind: trace.PopState, Time: end.time, Type: r.stateType, Container: container})
	}
	goingOn := slices.Clone(open[depth+1:])
	r.openStates[rank] = open[:depth]
	for _, start := range goingOn {
		r.startState(start, end.time)
	}
}

// depthOfStart finds the start that belongs to an end among the innermost open states, or gives -1.
func depthOfStart(open []step, end step) int {
	const searchedLevels = 256
	for depth := len(open) - 1; depth >= max(0, len(open)-searchedLevels); depth-- {
		start := open[depth]
		otherInterval := end.state.loggedAsIntervals && start.record != end.record
		if start.state == end.state && !otherInterval {
			return depth
		}
	}
	return -1
}

func (r *reader) reportUnpaired(s step, text string) {
	text = fmt.Sprintf("record %d, at %v on rank %d: %s", s.record.number, s.time, s.record.rank(), text)
	r.report(trace.Problem{Severity: trace.Unpaired, Text: text})
}
