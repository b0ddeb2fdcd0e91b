package diagnose

import "slices"

// allowEscapes takes a reduced graph, and lets go of the threads that have an escape. If that would leave no deadlock,
// it keeps them, since their circle is still the best explanation, and returns the reason for doubt.
func (g *waitGraph) allowEscapes(j *job) (unless string) {
	escapes := slices.DeleteFunc(slices.Clone(g.escapes), func(e escape) bool { return e.thread.node.releasable })
	if len(escapes) == 0 {
		return ""
	}
	unless = likeliestEscape(escapes)
	var stuck []*thread
	ownNeeds := map[*thread][]*node{}
	for t := range j.threads {
		if t.isDeadlocked() {
			stuck = append(stuck, t)
			ownNeeds[t] = t.node.needs
		}
	}
	for _, e := range escapes {
		e.thread.node.needs = []*node{g.anyOf([]*node{g.allOf(e.thread.node.needs), e.condition})}
	}
	g.reduce()
	g.allowCancellation(j)

	switch {
	case slices.ContainsFunc(stuck, (*thread).isDeadlocked):
		restoreNeeds(having(stuck, (*thread).isDeadlocked), ownNeeds)
		return ""
	case j.goesOnBeside(stuck):
		return ""
	}
	restoreNeeds(stuck, ownNeeds)
	g.reduce()
	return unless
}

// isDeadlocked needs a reduced graph. A thread in MPI_Finalize never counts.
func (t *thread) isDeadlocked() bool {
	return !t.node.releasable && !t.finalizing
}

func restoreNeeds(threads []*thread, needs map[*thread][]*node) {
	for _, t := range threads {
		t.node.needs = needs[t]
	}
}

// goesOnBeside reports whether some stuck threads are not seen to hold up the job, or any of its processes.
func (j *job) goesOnBeside(stuck []*thread) bool {
	isHeldUp := func(t *thread) bool { return !t.process.owner().hasThread((*thread).computes) }
	return j.progressed() || !slices.ContainsFunc(stuck, isHeldUp)
}

// likeliestEscape prefers one that needs no thread to act, then one for which a thread can, and then a far-fetched one.
func likeliestEscape(escapes []escape) string {
	preferences := []func(escape) bool{
		func(e escape) bool { return !e.farFetched && e.condition.runnable },
		func(e escape) bool { return !e.farFetched && e.condition.releasable },
		func(e escape) bool { return e.farFetched },
	}
	for _, fits := range preferences {
		if i := slices.IndexFunc(escapes, fits); i >= 0 {
			return escapes[i].unless
		}
	}
	return escapes[0].unless
}

// blameChainTo marks the threads of the job's own processes through which the blame has come to their child.
func blameChainTo(child *process) {
	for _, t := range chainTo(child) {
		t.Culprit = t.Culprit || t.process == child.owner()
	}
}
