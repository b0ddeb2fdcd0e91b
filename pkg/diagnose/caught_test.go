package diagnose_test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// catch puts the main thread into the handler on_fault, for a signal in some frames that step has called.
func (p *proc) catch(signal string, inner ...snapshot.Frame) *snapshot.Crash {
	handler := snapshot.Frame{Site: snapshot.Site{Function: "on_fault", File: "solver.c", Line: 9}, Application: true}
	kernel := snapshot.Frame{Module: "/lib/libc.so.6"}
	p.crash(signal, append([]snapshot.Frame{handler, kernel}, inner...)...)
	caught := p.Crash
	caught.Frame = 2
	p.Crash = nil
	p.Threads[0].Caught = caught
	return caught
}

func TestAHandlerThatCanStillActGivesAStall(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInReceive(1)
	job.rank(1).catch("SIGSEGV")
	report := job.afterPasses(4)
	expect(t, report, stalled(1), diagnose.Crashed, diagnose.SlowRank)
	expectHeadline(t, report, "Rank 1 crashed with SIGSEGV on the address 0x10 in step at solver.c:88.")
	expectHeadline(t, report, "Its handler on_fault has not returned.")
	if site := report.Processes[1].Focus().Site; site.Line != 88 {
		t.Errorf("its site is %+v", site)
	}
}

func TestAHandlerInFinalizeGivesADeadlock(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInReceive(1)
	job.rank(1).enterFinalize()
	job.rank(1).catch("SIGSEGV")
	report := job.afterPasses(4)
	expect(t, report, confirmedDeadlock(1), diagnose.Crashed, diagnose.PeerGone)
	expectHeadline(t, report, "Its handler is in MPI_Finalize.")
}

func TestAProcessWhoseHandlerSpinsDoesNotRun(t *testing.T) {
	job, p := threadedProcess(t, 1)
	p.catch("SIGSEGV").Overflow = true
	p.Threads[0].Activity = target.Runnable
	report := job.afterPasses(4)
	expect(t, report, stalled(), diagnose.Crashed)
	expectHeadline(t, report, "its stack has overflowed")
}

func TestAFaultOnProtectedMemoryIsNoCrash(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInReceive(1)
	job.rank(1).catch("SIGSEGV").Protected = true
	report := job.afterPasses(4)
	expect(t, report, stalled(1), diagnose.SlowRank, diagnose.SlowThread)
	if summary := report.Findings[1].Summary; !strings.Contains(summary, "is in a handler for SIGSEGV") {
		t.Errorf("the finding is %q", summary)
	}
}

func TestAnAbortIsGivenItsCause(t *testing.T) {
	for function, want := range map[string]string{
		"__GI___assert_fail": "an assertion has failed",
		"__cxa_throw":        "nothing has caught a C++ exception",
		"__libc_free":        "heap corrupt",
		"__stack_chk_fail":   "a buffer has overflowed",
	} {
		job, p := threadedProcess(t, 1)
		p.catch("SIGABRT", snapshot.Frame{Site: snapshot.Site{Function: function}})
		expectHeadline(t, job.afterPasses(4), want)
	}
}

func TestAThreadInStateDExplainsWhyItsProcessCannotBeUnwound(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInReceive(1)
	stuck := job.rank(1)
	stuck.setStack(snapshot.Stack{Incomplete: "its memory cannot be read"})
	stuck.addThread().Stack = stuck.Threads[0].Stack
	stuck.Threads[0].Activity = target.InIO
	expect(t, job.afterPasses(4), stalled(1), diagnose.SlowRank)
}
