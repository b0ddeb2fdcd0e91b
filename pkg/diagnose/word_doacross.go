package diagnose

import (
	"fmt"
	"slices"
)

func (t *thread) awaitsIteration() bool { return t.openMPWait().WaitsInProcess() && t.omp.Doacross }

// explainDoacross is for a deadlock of nothing but doacross waits and barriers. Any other wait in it says better why
// the iteration is not posted.
func (w *writer) explainDoacross(involved []*thread) {
	waiters := having(involved, (*thread).awaitsIteration)
	atBarrier := having(involved, func(t *thread) bool { return t.barrier != nil })
	if len(waiters) == 0 || len(waiters)+len(atBarrier) < len(involved) {
		return
	}
	first := waiters[0]
	isOfTeam := func(t *thread) bool { return t.process == first.process && t.omp.Region == first.omp.Region }
	summary := fmt.Sprintf("%s%s in a doacross loop for an iteration that is never posted",
		threadSubject(having(waiters, isOfTeam), "waits", "wait"), first.at())
	if i := slices.IndexFunc(atBarrier, isOfTeam); i >= 0 {
		summary += fmt.Sprintf("; %s waits %s", atBarrier[i].shortName(), atBarrier[i].where())
	}
	w.addFinding(IterationUnposted, summary+likewise(waiters),
		"Every iteration must reach its source clause on every path, and a sink must name an earlier iteration.")
}
