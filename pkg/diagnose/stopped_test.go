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

func TestAThreadThatHasJustWokenHasHadTheChanceToRun(t *testing.T) {
	for _, justWoke := range []bool{false, true} {
		job := receiveFromEachOther(countedJob(t, 2))
		job.takePasses(2)
		taken := job.builder.Snapshot()
		napper := &taken.Latest()[1].Threads[0]
		napper.Activity = target.Runnable
		napper.CPUTime = taken.Passes[0].Processes[1].Threads[0].CPUTime
		napper.JustWoke = justWoke
		verdict := diagnose.Explain(taken).Verdict
		if (verdict == diagnose.Deadlock) != justWoke {
			t.Errorf("with JustWoke %v the verdict is %s", justWoke, verdict)
		}
	}
}
