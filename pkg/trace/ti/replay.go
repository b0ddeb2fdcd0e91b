package ti

import (
	"math"
	"slices"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// replayReader gives the actions of a plan, one rank after another.
type replayReader struct {
	timeline *timeline
	plan     *replayPlan
	nextRank int
}

func (r *replayReader) Read(e *trace.Event) error {
	if r.timeline.events.Empty() && r.nextRank < len(r.plan.ranks) {
		for _, a := range r.plan.ranks[r.nextRank].actions() {
			a.rank = r.nextRank
			r.timeline.start(a)
			r.timeline.advance()
		}
		r.nextRank++
	}
	return r.timeline.events.Read(e)
}

// actions gives the rank's program.
func (r *rankPlan) actions() []action {
	actions := []action{{name: "init"}}
	actions = append(actions, concurrently(slices.Concat(r.waits, r.suppliesBefore))...)
	if r.entersBarrier {
		actions = append(actions, action{name: "barrier"})
	}
	actions = append(actions, concurrently(r.suppliesAfter)...)
	return append(actions, action{name: "finalize"})
}

// concurrently gives actions that start some transfers, and wait for them all.
func concurrently(transfers []transfer) []action {
	switch len(transfers) {
	case 0:
		return nil
	case 1:
		return []action{transfers[0].blockingAction()}
	}
	var actions []action
	for _, t := range transfers {
		actions = append(actions, t.nonblockingAction())
	}
	requests := traceio.Int("requests", int64(len(transfers)))
	return append(actions, action{name: "waitall", fields: []trace.Field{requests}})
}

func (t *transfer) blockingAction() action {
	if t.isSend {
		return action{name: "send", fields: t.fields("destination")}
	}
	return action{name: "recv", fields: t.fields("source")}
}

func (t *transfer) nonblockingAction() action {
	a := t.blockingAction()
	a.name = "i" + a.name
	return a
}

func (t *transfer) fields(peerField string) []trace.Field {
	return []trace.Field{
		traceio.Int(peerField, int64(t.peer)),
		traceio.Int("tag", int64(t.tag)),
		traceio.Int("count", min(t.bytes, math.MaxInt32)), // SimGrid counts in an int.
		traceio.Int("datatype", byteDatatype),
	}
}
