package diagnose

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const evidenceProgress = "Messages moved between the looks."

// conclude turns the solved graph into a report.
func (a *analysis) conclude() *Report {
	var blocked, finalizing []*node
	deadlocked := make([]*node, 0, len(a.processes))
	for t := range a.threads {
		switch {
		case !t.node.holds:
			t.State = Deadlocked
			if !t.finalizing {
				deadlocked = append(deadlocked, t.node)
			}
		case t.finalizing && len(a.finalizeAll.needs) > 0:
			t.State, finalizing = Blocked, append(finalizing, t.node)
		// A team that is at work waits now and then.
		case !t.node.free && !t.finalizing && (!t.local || t.unchangedLooks() == len(t.process.earlier)):
			t.State, blocked = Blocked, append(blocked, t.node)
		}
		a.describe(t)
	}
	// MPI_Finalize waits for everyone, so it points at nobody in particular.
	if len(blocked) == 0 {
		blocked = finalizing
	}
	switch {
	case len(deadlocked) > 0:
		a.concludeDeadlock(deadlocked)
	case a.progressed():
		a.report.Verdict, a.report.Evidence = Running, evidenceProgress
	default:
		a.concludeStall(blocked)
	}
	a.report.Culprits = rankset.Sorted(a.report.Culprits)
	return a.report
}

func (a *analysis) concludeDeadlock(deadlocked []*node) {
	found := knots(deadlocked)
	confirmed := true
	if dispute := a.findDispute(); dispute != nil {
		a.explainDispute(dispute)
	} else {
		for _, knot := range found {
			a.blame(knot)
		}
		a.explainDeadlock(deadlocked, found)
	}
	messages := false
	a.report.Unchanged = deadlocked[0].thread.unchangedFor()
	for _, n := range deadlocked {
		confirmed = confirmed && !n.thread.unproven
		messages, a.report.Unchanged = messages || !n.thread.local, min(a.report.Unchanged, n.thread.unchangedFor())
	}
	a.report.Verdict, a.report.Confirmed = Deadlock, confirmed && (!a.apart || !messages)
	switch {
	case !messages:
		a.report.Evidence = "Confirmed: no thread can release another."
	case a.apart:
		a.report.Evidence = "Not confirmed: the counters agree, but nothing shows that the nodes stood still at one moment."
	case confirmed && a.frozen:
		a.report.Evidence = "Confirmed: nothing in flight."
	case confirmed:
		a.report.Evidence = "Confirmed: no progress, nothing in flight."
	case a.frozen:
		a.report.Evidence = "Not confirmed: in a job that was healthy when it stopped, a message may be in flight."
	default:
		a.report.Evidence = "Not confirmed: nothing changed, but the library keeps no counters that prove it."
	}
}

func (a *analysis) blameProcess(p *process) {
	if p.Rank.IsNumber() {
		a.report.Culprits = append(a.report.Culprits, int(p.Rank))
	}
}

func (a *analysis) blameThread(t *thread) {
	t.Culprit = true
	a.blameProcess(t.process)
}

// blame picks a knot's culprits: the rank that is gone, else the fewest ranks
// that a collective lacks, else every member.
func (a *analysis) blame(knot *component) {
	if p := knot.nodes[0].process; len(knot.nodes) == 1 && p != nil && p.sender == knot.nodes[0] {
		a.blameProcess(p)
		if focus := p.Focus(); focus != nil {
			focus.Culprit = true
		}
		return
	}
	threads := threadsAt(knot.nodes)
	odd := map[int]bool{}
	for _, m := range smallestAbsences(threads) {
		for _, rank := range m.absent {
			odd[rank] = true
		}
	}
	if !slices.ContainsFunc(threads, func(t *thread) bool { return odd[int(t.process.Rank)] }) {
		odd = nil
	}
	for _, t := range withoutBystanders(threads) {
		if odd == nil || odd[int(t.process.Rank)] {
			a.blameThread(t)
		}
	}
}

// smallestAbsences returns the threads' meetings that lack the fewest members. A
// rank that is in a call by itself may show only one of the many that it lacks,
// so of two that lack as many, the fuller one counts.
func smallestAbsences(threads []*thread) []*meeting {
	var smallest []*meeting
	seen := map[*meeting]bool{}
	for _, t := range threads {
		m := t.meeting
		if m == nil || len(m.absent) == 0 || seen[m] {
			continue
		}
		order := -1
		if seen[m] = true; len(smallest) > 0 {
			order = cmp.Or(cmp.Compare(len(m.absent), len(smallest[0].absent)), cmp.Compare(len(smallest[0].waiting), len(m.waiting)))
		}
		if order < 0 {
			smallest = []*meeting{m}
		} else if order == 0 {
			smallest = append(smallest, m)
		}
	}
	return smallest
}

func (a *analysis) concludeStall(blocked []*node) {
	chainEnds := ends(blocked)
	if len(blocked) == 0 {
		chainEnds = a.idleEnds()
	}
	byKind := map[endKind][]*node{}
	for _, n := range chainEnds {
		byKind[n.end] = append(byKind[n.end], n)
	}
	moving := len(byKind[endMoving]) + len(byKind[endInFlight])
	switch {
	// Calls on a window move no message, so one rank can look the same by chance.
	case len(byKind[endOpaque]) > 0 && len(byKind[endMissing]) == 0 && a.changesCalls():
		a.report.Verdict, a.report.Evidence = Running, "The calls change between the looks."
	case len(byKind[endMissing])+len(byKind[endOpaque]) > 0:
		a.report.Verdict, a.report.Evidence = Unknown, "Part of the job could not be judged."
		a.explainUnknown(byKind)
	case len(chainEnds) == 0 && len(blocked) > 0 && len(a.snapshot.Passes) > 1:
		a.report.Verdict, a.report.Evidence = Stalled, "No deadlock is proven: a thread has a queued task that it may yet run."
		a.explainQueued(threadsAt(blocked))
	case len(chainEnds) == 0:
		a.report.Verdict, a.report.Evidence = Running, "Nothing waits."
	case !a.frozen && len(a.snapshot.Passes) == 1, a.frozen && moving == len(chainEnds):
		a.report.Verdict, a.report.Evidence = Unknown, "One look cannot tell whether the job moves."
		a.find(Incomplete, "The waits may be about to end: messages are in flight, or the job was running.", "Run `rankscope why` on the running job, which takes several looks.")
	case a.apart && len(byKind[endInFlight]) > 0:
		a.report.Verdict, a.report.Evidence = Unknown, "The nodes may have been read at different times."
		a.find(Incomplete, "A message seems to be in flight, but may have been sent after its receiver was read.", "Use --slurm or --hosts, or capture all nodes at once.")
	case len(byKind[endMoving]) == len(chainEnds), len(blocked) == 0 && len(byKind[endMoving]) > 0 && len(byKind[endStopped]) == 0:
		a.report.Verdict, a.report.Evidence = Running, "The waits change between the looks."
	default:
		a.report.Verdict, a.report.Evidence = Stalled, "No deadlock: the waits end at something that can still act."
		a.explainStall(blocked, byKind)
	}
}

// idleEnds lists, for a job in which no thread is known to be blocked, what
// keeps that from meaning "running".
func (a *analysis) idleEnds() []*node {
	var found []*node
	for i := range a.processes {
		// Threads that all spin have none left to change their variables.
		if p := &a.processes[i]; !slices.ContainsFunc(p.threads, func(t thread) bool { return t.timesSpinning() <= len(p.earlier) }) {
			for j := range p.threads {
				found = append(found, p.threads[j].node)
			}
		}
	}
	for t := range a.threads {
		persistent := t.node.end == endPolling && 2*a.timesPolling(t) > len(t.process.earlier)
		if persistent || t.node.end == endOpaque || t.node.end == endStopped || t.node.end == endMoving {
			found = append(found, t.node)
		}
	}
	if len(a.snapshot.MissingRanks()) > 0 || slices.ContainsFunc(a.processes, func(p process) bool { return p.State == snapshot.Unreadable }) {
		found = append(found, a.end(endMissing, nil, ""))
	}
	return found
}
