package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestAThreadThatWasStoppedInThePassBeforeHasNotHadTheChanceToRun(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	rank := job.rank(1)
	rank.State = snapshot.Stopped
	rank.Threads[0].Activity = target.Stopped
	job.takePasses(1)
	rank.State = snapshot.Live
	rank.Threads[0].Activity = target.Sleeping
	if report := job.afterPasses(1); report.Verdict == diagnose.Deadlock {
		t.Error("the first pass after the stop shows a deadlock")
	}
	expect(t, job.afterPasses(1), confirmedDeadlock(0, 1), diagnose.Cycle)
}
