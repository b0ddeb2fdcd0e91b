package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// shownSteps is how many items of a list a finding spells out.
const shownSteps = 3

// explainDeadlock adds the findings: causes first, then the bare shape.
func (w *writer) explainDeadlock() {
	if w.rootMismatch != nil {
		w.explainRootMismatch(w.rootMismatch)
		return
	}
	var cycles [][]*thread
	for _, knot := range w.knots {
		if len(knot.threads) > 0 {
			cycles = append(cycles, knot.threads)
		}
	}
	waitersOnExitedRank := having(w.deadlocked, func(t *thread) bool { return w.goneRankAwaitedBy(t) != nil })
	// All other deadlocked threads are only victims.
	involved := append(slices.Concat(cycles...), waitersOnExitedRank...)

	w.explainLostWorkers(involved)
	cycles = w.explainCirclesOfProcesses(cycles)
	w.explainSelfLocks(involved)
	otherCycles := w.explainUnsignalled(cycles)
	w.explainFreedRequests(involved)
	w.explainCommunicatorMismatch(involved)
	w.explainTagMismatch(involved)
	w.explainNearMatches(involved)
	if groups := w.oddLines(); groups != nil {
		w.explainLines(groups)
	} else {
		w.explainCollectives(involved)
	}
	w.explainBuffering(involved)
	w.explainGoneRank(waitersOnExitedRank)
	w.explainDoacross(involved)

	// If MPI is involved, a lock or a barrier is only one edge of the cycle, and the whole explains more.
	involvesMPI := slices.ContainsFunc(involved, (*thread).waitsInMPI)
	if !involvesMPI {
		w.explainLocksAndBarriers(involved)
	}
	w.explainCycles(otherCycles)
	w.explainStuckChild(cycles)
	if len(w.findings) == 0 {
		w.explainUnknownGoneRank()
	}
	if involvesMPI {
		w.explainLocksAndBarriers(involved)
	}
}

func (w *writer) explainFreedRequests(involved []*thread) {
	threads := having(involved, (*thread).awaitsFreedRequest)
	if len(threads) == 0 {
		return
	}
	t := threads[0]
	w.addFinding(FreedRequest,
		fmt.Sprintf("%s waits %s for a request that has been freed%s", t.name(), t.where(), likewise(threads)),
		"A copy of a handle is not valid after MPI_Request_free, or after the wait that completed it.")
}

func (w *writer) explainBuffering(involved []*thread) {
	threads := having(involved, func(t *thread) bool {
		return slices.ContainsFunc(t.awaits, w.needsBuffering) || w.sendsUnbuffered(t)
	})
	if len(threads) == 0 {
		return
	}
	t := threads[0]
	summary := fmt.Sprintf("%s %s before the receiver has posted a receive: "+
		"such sends only work while MPI buffers them",
		subject(threads, "sends", "send"), t.where())
	if send, listed := t.firstAwaited(w.needsBuffering); listed && send.Bytes.IsNumber() {
		summary += fmt.Sprintf(", and it did not buffer these %d bytes", send.Bytes)
	}
	w.addFinding(NeedsBuffering, summary,
		"Post the receives first with MPI_Irecv, or use MPI_Sendrecv. Smaller messages can hide this bug.")
}

// needsBuffering recognises a standard send of the application's, to a rank that is deadlocked itself.
func (j *job) needsBuffering(op operation) bool {
	if op.Kind != mpi.Send || op.Internal {
		return false
	}
	// Where the mode is not known, only its size can explain that a standard send blocks.
	const unknownMode = 0
	isStandard := op.Mode == mpi.Standard || (op.Mode == unknownMode && op.Bytes >= surelyUnbuffered)
	receiver := j.rank(op.PeerWorld)
	return isStandard && receiver != nil && !receiver.gone() && !receiver.sender.releasable
}

func (w *writer) explainCycles(cycles [][]*thread) {
	if len(cycles) == 0 {
		return
	}
	threads := slices.MinFunc(cycles, func(a, b []*thread) int { return compareThreads(a[0], b[0]) })
	path := followCycle(threads[0], shownSteps)
	if heart := heartOfCycle(threads); heart != nil {
		threads = heart
		path = heart[:min(len(heart), shownSteps)]
	}
	var steps []string
	for _, t := range path {
		steps = append(steps, fmt.Sprintf("%s waits %s for %s", t.name(), t.where(), t.wantedInCycle()))
	}
	summary := subject(threads, "waits for itself", "wait for each other") + ": " + strings.Join(steps, "; ")
	if len(threads) > len(steps) {
		summary += "; and so on"
	}
	if len(cycles) > 1 {
		summary += fmt.Sprintf(" (one of %d such cycles)", len(cycles))
	}
	w.addFinding(Cycle, summary, adviceOnCycle(threads))
}

// heartOfCycle gives the culprits among threads of one process, if they make a cycle without its other threads.
func heartOfCycle(threads []*thread) []*thread {
	culprits := having(threads, (*thread).isCulprit)
	dependsOnOthers := func(t *thread) bool { return len(t.WaitsForThreads) == 0 || t.barrier != nil }
	if len(withoutQueuers(threads)) == len(threads) || slices.ContainsFunc(culprits, dependsOnOthers) {
		return nil
	}
	return culprits
}

func adviceOnCycle(threads []*thread) string {
	switch {
	case slices.ContainsFunc(threads, (*thread).awaitsGIL):
		return adviceOnGILCycle(threads)
	case slices.ContainsFunc(threads, (*thread).isLocal):
		return "A thread must not wait for something that can only happen after it has gone on."
	case len(threads) == 1:
		return "Check the peer. A rank that does talk to itself must make the first of the two calls nonblocking."
	default:
		return "One of them has to go first. Reorder the calls, or use nonblocking ones."
	}
}

// wantedInCycle completes "waits in MPI_Recv for ...", more briefly than Doing does.
func (t *thread) wantedInCycle() string {
	switch {
	case t.awaitsProcess():
		return t.wantedFrom(t.onProcess.peers)
	case t.collective != nil && len(t.collective.absent) > 0:
		return rankset.Named("rank", t.collective.absent)
	case t.collective != nil && len(t.WaitsFor) > 0:
		return peerName(t.WaitsFor[0])
	case t.inferred != nil && t.collective == nil && len(t.inferred.transfers) == 1:
		return t.inferred.transfers[0].wanted()
	case len(t.awaits) == 1:
		return t.awaits[0].wanted()
	default:
		return t.Doing
	}
}

// followCycle follows waits through a knot, depth first, for up to limit threads.
func followCycle(from *thread, limit int) []*thread {
	var path []*thread
	seen := map[*node]bool{}
	stack := []*node{from.node}
	for len(stack) > 0 && len(path) < limit {
		n := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[n] || n.component != from.node.component {
			continue
		}
		seen[n] = true
		if n.thread != nil && !n.thread.idle {
			path = append(path, n.thread)
		}
		for _, need := range slices.Backward(n.needs) {
			stack = append(stack, need)
		}
	}
	return path
}
