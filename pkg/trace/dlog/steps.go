package dlog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/trace"
)

// unknownEvent is the kind of a step whose event belongs to no state or message.
const unknownEvent trace.Kind = 0

// step is the start or the end of a state, or half a message.
type step struct {
	record *record
	// kind is PushState, PopState, StartLink, EndLink or unknownEvent.
	kind  trace.Kind
	time  float64
	state *state
}

// state is one of the log's named states. The pointer is its identity.
type state struct {
	name string
	// loggedAsIntervals says that one record has both a start and its end.
	loggedAsIntervals bool
}

// edge is what the event of an edgeRecord does.
type edge struct {
	kind  trace.Kind
	state *state
}

// stateTable says what the numbers in the records mean.
type stateTable struct {
	byNumber map[int]*state
	byEvent  map[int]edge
}

// intervalState makes up a name for a state that the log does not name.
func (t stateTable) intervalState(number int) *state {
	if t.byNumber[number] == nil {
		t.byNumber[number] = &state{name: fmt.Sprint("state ", number), loggedAsIntervals: true}
	}
	return t.byNumber[number]
}

// stepsOf gives the steps of the records, in order of time.
func stepsOf(records []record, states stateTable) []step {
	var steps []step
	for i := range records {
		r := &records[i]
		switch r.recordType() {
		case intervalRecord:
			start, end := r.interval()
			state := states.intervalState(r.stateNumber())
			steps = append(steps,
				step{record: r, kind: trace.PushState, time: start, state: state},
				step{record: r, kind: trace.PopState, time: end, state: state},
			)
		case edgeRecord:
			edge := states.byEvent[r.event()]
			steps = append(steps, step{record: r, kind: edge.kind, time: r.time(), state: edge.state})
		case messageRecord:
			steps = append(steps, step{record: r, kind: messageKind(r.event()), time: r.time()})
		default:
			// The other records say nothing about a time.
		}
	}
	slices.SortStableFunc(steps, compareSteps)
	return steps
}

func messageKind(event int) trace.Kind {
	switch event {
	case sendEvent:
		return trace.StartLink
	case receiveEvent:
		return trace.EndLink
	default:
		return unknownEvent
	}
}

// compareSteps nests the intervals that meet at one time: inner ones end first and start last.
func compareSteps(a, b step) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	aStage, aOtherEnd := a.tieBreak()
	bStage, bOtherEnd := b.tieBreak()
	return cmp.Or(cmp.Compare(aStage, bStage), cmp.Compare(bOtherEnd, aOtherEnd))
}

// stage orders the steps of one time.
type stage int

const (
	intervalsEnd stage = iota
	edgesAndMessages
	intervalsStart
)

// tieBreak gives a step's stage, and the time of its interval's other end. Within a stage, the latest comes first.
func (s step) tieBreak() (stage, float64) {
	if s.state == nil || !s.state.loggedAsIntervals {
		return edgesAndMessages, 0
	}
	start, end := s.record.interval()
	// The end of an empty interval must stay behind its start, and so is in the same stage.
	if s.kind == trace.PopState && start < end {
		return intervalsEnd, start
	}
	return intervalsStart, end
}
