package diagnose

import (
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
)

const adviceOnGoneRank = "A rank that has finalized or exited can send and receive nothing more. " +
	"Look for an early exit or a missing call on that rank."

// explainGoneRank takes the threads that wait directly for a rank that will never communicate again.
func (w *writer) explainGoneRank(waiters []*thread) {
	if len(waiters) == 0 {
		return
	}
	t := waiters[0]
	gone := w.goneRankAwaitedBy(t)
	wanted := t.Doing
	if t.collective != nil {
		wanted = gone.name()
	}
	summary := fmt.Sprintf("%s waits %s for %s, but %s %s%s",
		t.name(), t.where(), wanted, gone.name(), gone.predicate(), likewise(waiters))
	w.addFinding(PeerGone, summary, adviceOnGoneRank)
}

// explainUnknownGoneRank is for waits that end at ranks which are gone, but do not show at which of them.
func (w *writer) explainUnknownGoneRank() {
	threads := slices.SortedFunc(slices.Values(w.deadlocked), compareThreads)
	t := threads[0]
	summary := fmt.Sprintf("%s waits %s for %s, but %s can no longer communicate%s",
		t.name(), t.where(), t.Doing, rankset.Named("rank", w.culprits), likewise(threads))
	w.addFinding(PeerGone, summary, adviceOnGoneRank)
}

// goneRankAwaitedBy returns the lowest of the gone ranks that a thread waits for, or nil.
func (w *writer) goneRankAwaitedBy(t *thread) *process {
	if i := slices.IndexFunc(t.WaitsFor, w.isGone); i >= 0 {
		return w.rank(t.WaitsFor[i])
	}
	// A wildcard receive waits for a gone member only if no other member can end it.
	receive, found := t.firstAwaited(func(op operation) bool { return op.Peer == mpi.Any && !op.Internal })
	if !found {
		return nil
	}
	if anyMember := w.graph.wildcards[wildcardOf(receive)]; anyMember != nil && anyMember.releasable {
		return nil
	}
	group := receive.comm.Peers()
	gone, known := w.goneMember[group]
	if !known {
		gone = w.lowestGoneRank(w.peersOf(receive.comm))
		w.goneMember[group] = gone
	}
	return gone
}

// lowestGoneRank gives nil if no member of a group is gone.
func (j *job) lowestGoneRank(group *mpi.Group) *process {
	var lowest *process
	for _, rank := range group.Members() {
		if j.isGone(rank) && (lowest == nil || rank < lowest.Rank) {
			lowest = j.rank(rank)
		}
	}
	return lowest
}

func (j *job) isGone(rank mpi.Value) bool {
	p := j.rank(rank)
	return p != nil && p.gone()
}
