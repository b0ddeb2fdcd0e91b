package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
)

const adviceOnGivingUp = "A loop that polls can still give up, so this is no proven deadlock. "

// describePoll fills in what a thread polls for.
func (t *thread) describePoll() {
	peers := slices.Concat(t.awaitedPeers(), t.poll.peers, t.WaitsFor)
	t.Doing = t.pollsWith("polls")
	slices.Sort(peers)
	t.WaitsFor = slices.Compact(peers)
}

// pollsWith gives "polls with MPI_Test for a message from rank 2, tag 0".
func (t *thread) pollsWith(verb string) string {
	text := verb + " with " + strings.Join(t.poll.calls, " and ")
	if wanted := t.polledFor(); wanted != "" {
		text += " for " + wanted
	}
	if t.poll.guessed {
		text += " (inferred)"
	}
	return text
}

func (t *thread) polledFor() string {
	var wanted []string
	for _, started := range t.started {
		wanted = append(wanted, "a nonblocking collective on "+communicatorName(started.comm))
	}
	for _, op := range t.awaits {
		if !op.Internal || len(t.started) == 0 {
			wanted = append(wanted, op.polledFor())
		}
	}
	switch {
	case len(wanted) > 1 && t.poll.anyOne:
		return fmt.Sprintf("%s, or %d more", wanted[0], len(wanted)-1)
	case len(wanted) > 1:
		return fmt.Sprintf("%s, and %d more", wanted[0], len(wanted)-1)
	case len(wanted) == 1:
		return wanted[0]
	case len(t.poll.peers) > 0:
		return "a request that needs " + peersName(slices.Compact(slices.Sorted(slices.Values(t.poll.peers))), false)
	default:
		return t.describePeerWait()
	}
}

func (op operation) polledFor() string {
	text := "a message from " + peerName(op.PeerWorld)
	if op.Kind == mpi.Send {
		text = peerName(op.PeerWorld) + " to receive a message"
	}
	if op.Tag != mpi.Unknown && !op.Internal {
		text += ", " + tagName(op.Tag)
	}
	if op.comm.Name != "MPI_COMM_WORLD" {
		text += ", on " + communicatorName(op.comm)
	}
	return text
}

// explainPolling tells of the pollers at which the waits end, or else of those through which they pass.
func (w *writer) explainPolling() {
	w.explainPollingForGoneRank()
	ends := w.sinks.threads(sinkPolling)
	switch {
	case len(w.polled.circle) > 0:
		w.explainPollingCircle(ends)
	case len(ends) > 0:
		w.addFinding(Polling, w.pollInVain(ends), adviceOnGivingUp+"See what it polls for with `rankscope queues`.")
	case len(w.polled.pollers) > 0:
		t := w.polled.pollers[0]
		w.addFinding(Polling,
			t.name()+" "+t.pollsWith("polls"+t.atSite())+likewise(w.polled.pollers),
			"A loop that polls only waits. Look at the end of the chain first.")
	}
}

func (w *writer) pollInVain(pollers []*thread) string {
	return subject(pollers, "polls", "poll") + pollers[0].atSite() + " and no message moves" + w.whileOthersWait()
}

func (w *writer) explainPollingCircle(pollers []*thread) {
	members := w.polled.members
	var steps []string
	for _, t := range w.polled.circle {
		if t.poll != nil {
			steps = append(steps, t.name()+" "+t.Doing)
		} else {
			steps = append(steps, fmt.Sprintf("%s waits %s for %s", t.name(), t.where(), t.wantedInCycle()))
		}
	}
	if len(members) > len(steps) {
		steps = append(steps, "and so on")
	}
	w.addFinding(Polling,
		w.pollInVain(pollers)+". The waits form a circle: "+strings.Join(steps, "; "),
		adviceOnGivingUp+"If none does, one of them has to go first.")
	w.explainCommunicatorMismatch(members)
	w.explainTagMismatch(members)
}

func (w *writer) explainPollingForGoneRank() {
	if len(w.polled.gone) == 0 {
		return
	}
	gone := slices.MinFunc(w.polled.gone, func(a, b *process) int { return int(a.Rank - b.Rank) })
	waiters := having(w.polled.pollers, func(t *thread) bool { return slices.Contains(t.WaitsFor, gone.Rank) })
	if len(waiters) == 0 {
		waiters = w.polled.pollers
	}
	t := waiters[0]
	summary := fmt.Sprintf("%s %s, but %s %s%s",
		t.name(), t.pollsWith("polls"+t.atSite()), gone.name(), gone.predicate(), likewise(waiters))
	w.addFinding(PeerGone, summary, adviceOnGoneRank)
}
