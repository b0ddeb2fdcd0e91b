package diagnose

import "strings"

// explainDeadlockButForBystanders tells the deadlock first, and then the threads that keep it from being one.
func (w *writer) explainDeadlockButForBystanders() {
	w.explainDeadlock()
	ofFirst := ofFirstProcess(w.bystanders)
	names := threadNames(ofFirst)
	if p := ofFirst[0].process; p.Rank.IsNumber() {
		names += " of " + p.name()
	}
	first := &w.findings[0]
	first.Summary = strings.TrimSuffix(first.Summary, ".") +
		". This is a deadlock, unless one of these threads acts: " + names + likewise(w.bystanders) + "."

	kind := SlowThread
	if len(having(w.deadlocked, (*thread).waitsInMPI)) > 0 {
		kind = SlowRank
	}
	summary := describeSlow(w.bystanders) + ", and could still act"
	if means := w.meansToCancel(); means != "" {
		summary += ", or end a wait by " + means
	}
	w.addFinding(kind, summary, "If that thread has no part in this wait, the job will never go on.")
}
