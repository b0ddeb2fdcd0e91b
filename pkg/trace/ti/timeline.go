package ti

import (
	"slices"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// timeline turns actions into events.
type timeline struct {
	events     *traceio.Ranks
	actionType *trace.Type
	// defaultDatatype is that of an action that names none.
	defaultDatatype int
	// acting are the ranks whose actions have started and not ended.
	acting []*trace.Container
	now    float64
}

func newTimeline() *timeline {
	events := traceio.NewRanks()
	return &timeline{
		events:          events,
		actionType:      events.Define(trace.DefineStateType, "action", events.Rank),
		defaultDatatype: byteDatatype,
	}
}

// start adds the start of an action, and the halves of the messages that it sends or receives.
func (t *timeline) start(a action) {
	// An init with any argument changes the default.
	if a.name == "init" && a.text(restField) != "" {
		t.defaultDatatype = doubleDatatype
	}
	size := t.sizeField(a)
	container := t.events.Container(t.now, a.rank)
	t.acting = append(t.acting, container)
	t.events.Add(trace.Event{
		Kind:      trace.PushState,
		Time:      t.now,
		Type:      t.actionType,
		Container: container,
		Value:     a.name,
		Extra:     slices.Concat([]trace.Field{traceio.Int(rankField, int64(a.rank))}, a.fields, size),
		Line:      a.line,
	})

	// The source and the destination of these two name a message that an earlier action has started.
	if a.name == "wait" || a.name == "test" {
		return
	}
	tag := a.numberOr("tag", 0)
	if to := a.numberOr("destination", -1); to >= 0 {
		t.events.Message(trace.Event{Kind: trace.StartLink, Time: t.now, Extra: size, Line: a.line}, a.rank, to, tag)
	}
	from := a.numberOr("source", -1)
	if from >= 0 || from == anySource || from == recordedAnySource {
		t.events.Message(trace.Event{Kind: trace.EndLink, Time: t.now, Line: a.line}, from, a.rank, tag)
	}
}

// sizeField gives the field "bytes", or none if the size is not known.
func (t *timeline) sizeField(a action) []trace.Field {
	count := a.numberOr("count", -1)
	elementSize := datatypeSize(a.numberOr("datatype", t.defaultDatatype))
	if count < 0 || elementSize == 0 {
		return nil
	}
	return []trace.Field{traceio.Int("bytes", int64(count)*elementSize)}
}

// advance lets a second pass, and ends the actions that have been started.
func (t *timeline) advance() {
	t.now++
	for _, container := range t.acting {
		t.events.Add(trace.Event{Kind: trace.PopState, Time: t.now, Type: t.actionType, Container: container})
	}
	t.acting = t.acting[:0]
}
