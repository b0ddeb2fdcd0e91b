package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const (
	reasonBusyInDistributed = "it uses the processor there, and may be at work or spin"

	adviceOnOrder = "Every rank of a group must make the same collectives, in the same order."
)

// explainDistributed has a finding for each kind of culprit, or one that says why there is none.
func (w *writer) explainDistributed() {
	stall := &w.distributed
	others := having(stall.waiters, func(t *thread) bool { return !t.Culprit })
	whileOthersWait := ", while " + describeCalls(others, "waits", "wait")
	if len(stall.exited) > 0 {
		w.addFinding(PeerGone, processSubject(stall.exited, "has", "have")+" exited"+whileOthersWait,
			"Its output says why. The others wait until their time limit is up.")
	}
	if slow := having(stall.late, func(t *thread) bool { return t.node.sink != sinkStopped }); len(slow) > 0 {
		w.addFinding(SlowRank, describeSlow(slow)+whileOthersWait, cmp.Or(slow[0].adviceOnCause(), adviceOnSlow))
		w.explainOtherCauses(slow)
	}
	if len(stall.odd) > 0 {
		w.addFinding(CollectiveMismatch, describeCalls(stall.odd, "is", "are")+whileOthersWait,
			adviceOnOrder+" Look for a branch or a loop that depends on the rank, or on its data.")
	}
	if len(w.culprits) == 0 {
		w.explainDistributedWithoutCulprit()
	}
}

func (w *writer) explainDistributedWithoutCulprit() {
	waiters := w.distributed.waiters
	summary := describeCalls(waiters, "waits", "wait")
	var outside []*process
	for _, p := range w.byRank {
		if p != nil && w.distributed.byProcess[p] == nil {
			outside = append(outside, p)
		}
	}
	isInOtherCall := func(t *thread) bool { return t.In != waiters[0].In }
	switch {
	case len(w.byRank) == 0:
		w.addFinding(SlowThread, summary,
			"The processes were not started with RANK and WORLD_SIZE, so it is not known which wait for which.")
	case w.distributed.mayTransfer:
		w.addFinding(SlowRank, summary+", and no call ends",
			"A send and a receive fit each other. Their message may be long, or their tags or groups may differ.")
	case len(outside) > 0:
		w.addFinding(SlowRank, summary+", while "+processSubject(outside, "is", "are")+" outside torch.distributed",
			"The calls do not show which ranks they still need, so none is blamed. See `rankscope stacks`.")
	case len(having(waiters, (*thread).isPointToPoint)) == len(waiters):
		w.addFinding(Cycle, "every rank waits for a message: "+summary,
			"A send ends only when its receive is posted. Check the peers and the tags, or use isend and irecv.")
	case slices.ContainsFunc(waiters, isInOtherCall):
		w.addFinding(CollectiveMismatch, "the ranks are in different calls: "+summary,
			"No call has a majority within one group, so no rank is blamed. "+adviceOnOrder)
	default:
		w.addFinding(SlowRank, summary+", and no call ends",
			"No rank stands out. They may have passed different groups, or the network may hold them up.")
	}
}

// describeCalls gives "ranks [0,2] wait in all_reduce at train.py:27, and rank 1 in barrier at train.py:37".
func describeCalls(threads []*thread, singular, plural string) string {
	const mostNamed = 3
	type place struct {
		call string
		site snapshot.Site
	}
	places := splitThreads(threads, func(t *thread) place { return place{call: t.In, site: t.Site} })
	var parts []string
	for _, alike := range places[:min(len(places), mostNamed)] {
		parts = append(parts, strings.TrimSpace(subject(alike, singular, plural))+" "+alike[0].where())
		singular, plural = "", ""
	}
	if len(places) > mostNamed {
		parts = append(parts, subject(slices.Concat(places[mostNamed:]...), "elsewhere", "elsewhere"))
	}
	if len(parts) < 2 {
		return strings.Join(parts, "")
	}
	last := len(parts) - 1
	return strings.Join(parts[:last], ", ") + ", and " + parts[last]
}

// describeDistributedWait completes "waits for".
func (w *writer) describeDistributedWait(t *thread) string {
	switch {
	case t.State == Free:
		return ""
	case t.isPointToPoint() && len(t.WaitsFor) == 0:
		return "a rank that is not known"
	case t.torchClass() == calls.TorchSend:
		return peerName(t.WaitsFor[0]) + " to receive"
	case t.torchClass() == calls.TorchReceive:
		return "a message from " + peerName(t.WaitsFor[0])
	case t.Distributed.AllRanks:
		return "a collective of all ranks"
	case w.peersOfCall(t) == nil:
		return "a collective of a group that is not known"
	default:
		return fmt.Sprintf("a collective of %d ranks", t.Distributed.Peers.Size())
	}
}
