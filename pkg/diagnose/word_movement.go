package diagnose

import "cmp"

// explainStandstill is for a job in which nothing moves, although no thread is known to wait for another.
func (w *writer) explainStandstill() {
	w.explainAllInFinalize()
	if sleepers := w.sinks.threads(sinkWorking); len(sleepers) > 0 {
		kind := SlowThread
		if sleepers[0].process.owner().Rank.IsNumber() {
			kind = SlowRank
		}
		w.addFinding(kind, describeSlow(sleepers), cmp.Or(sleepers[0].adviceOnCause(), adviceOnSleepers))
		w.explainOtherCauses(sleepers)
	}
	w.explainPolling()
	w.explainOutside()
	if p := w.processOfUnreadOpenMP(); p != nil {
		w.addFinding(Incomplete,
			"a deadlock among the threads of "+p.name()+" would not be seen: "+p.whyOpenMPIsUnread(),
			"`rankscope stacks` shows where each thread is.")
	}
}

const adviceOnSleepers = "The job may only be pausing. `rankscope why --for 30s` shows whether it goes on."

func (w *writer) explainAllInFinalize() {
	if !w.graph.haveAllEnteredFinalize() {
		return
	}
	var inside []*thread
	for t := range w.threads {
		if t.finalizing {
			inside = append(inside, t)
		}
	}
	w.addFinding(SlowRank,
		"every rank has entered MPI_Finalize, and "+subject(inside, "stays", "stay")+" in it",
		"The program has done its part, so suspect the launcher or the network.")
}
