package diagnose_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// waitInPython takes the threads by their positions.
func (p *proc) waitInPython(thread int, kind snapshot.WaitKind, holder int) *snapshot.Wait {
	p.lockMutex(thread, "", holder)
	wait := p.Threads[thread].Wait
	wait.Kind = kind
	return wait
}

func expectAdvice(t *testing.T, report *diagnose.Report, want string) {
	t.Helper()
	if got := report.Findings[0].Advice; !strings.Contains(got, want) {
		t.Errorf("the advice %q lacks %q", got, want)
	}
}

func TestAHolderOfTheGILThatJoinsItsWaiterIsDeadlocked(t *testing.T) {
	job, p := threadedProcess(t, 3)
	p.join(0, 1)
	gil := p.waitInPython(1, snapshot.GIL, 0)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(), diagnose.LockCycle, diagnose.Cycle)
	expectHeadline(t, report, "Tid 101 waits at main.c:41 for the GIL, held by tid 100")
	expectAdvice(t, report, "must release the GIL")

	// The third thread may be the true holder.
	gil.Inferred = true
	if verdict := job.afterPasses(2).Verdict; verdict != diagnose.Stalled {
		t.Errorf("with a holder that is only inferred the verdict is %s", verdict)
	}
}

func TestAGILThatHasChangedHandsIsNoDeadlock(t *testing.T) {
	job, p := threadedProcess(t, 2)
	p.join(0, 1)
	p.waitInPython(1, snapshot.GIL, 0)
	job.takePasses(1)
	p.waitInPython(1, snapshot.GIL, 0).Turn = 2
	if verdict := job.afterPasses(1).Verdict; verdict == diagnose.Deadlock {
		t.Error("the verdict is a deadlock")
	}
}

func TestAThreadThatKeepsTheGILIsBlamed(t *testing.T) {
	job, p := threadedProcess(t, 3)
	p.waitInPython(0, snapshot.GIL, 2)
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectCulpritThreads(t, report, 102)
	expectAdvice(t, report, "It keeps the GIL")
}

func TestOneUnluckyLookDoesNotHideAKeptGIL(t *testing.T) {
	firstLooks := map[string]func(p *proc){
		"the waiter is between two sleeps": func(*proc) {},
		"the holder is only inferred":      func(p *proc) { p.waitInPython(1, snapshot.GIL, 0).Inferred = true },
	}
	for name, firstLook := range firstLooks {
		t.Run(name, func(t *testing.T) {
			job, p := threadedProcess(t, 2)
			firstLook(p)
			job.takePasses(1)
			p.waitInPython(1, snapshot.GIL, 0)
			report := job.afterPasses(5)
			expect(t, report, stalled(), diagnose.SlowThread)
			expectCulpritThreads(t, report, 100)
		})
	}
}

func TestAWaitForTheGILThatHasJustBegunIsNoStall(t *testing.T) {
	job, p := threadedProcess(t, 2)
	job.takePasses(2)
	p.waitInPython(1, snapshot.GIL, 0)
	if verdict := job.afterPasses(4).Verdict; verdict != diagnose.Running {
		t.Errorf("the verdict is %s", verdict)
	}
}

func TestOnlyAScriptsOwnHandlerCanEndItsWait(t *testing.T) {
	verdictWith := func(signals string) diagnose.Verdict {
		job, p := threadedProcess(t, 2)
		p.Abilities.HandlesSignals = true
		p.waitInPython(0, snapshot.PythonRLock, 1).Signals = signals
		p.waitInPython(1, snapshot.PythonJoin, 0)
		return job.afterPasses(2).Verdict
	}
	if verdict := verdictWith(""); verdict != diagnose.Deadlock {
		t.Errorf("without a handler of the script's the verdict is %s", verdict)
	}
	if verdict := verdictWith("SIGALRM"); verdict != diagnose.Stalled {
		t.Errorf("with one the verdict is %s", verdict)
	}
}

func TestTheEndOfAScriptIsPutInWords(t *testing.T) {
	raised := snapshot.Exception{Type: "KeyError", Message: "1", Site: snapshot.Site{File: "/a/run.py", Line: 7}}
	for want, script := range map[string]snapshot.Script{
		"with an uncaught KeyError (1) from run.py:7.":   {Status: 1, HasStatus: true, Exception: raised},
		"with status 1, as after an uncaught exception":  {Status: 1, HasStatus: true},
		"by sys.exit, with status 1.":                    {Status: 1, HasStatus: true, ByExit: true},
		"with status 3, and Python waits for its thread": {Status: 3, HasStatus: true, AwaitsThreads: true},
	} {
		job := countedJob(t, 2)
		job.rank(0).blockInReceive(1)
		job.rank(1).enterFinalize()
		script.Ended = true
		job.rank(1).Script = &script
		report := job.afterPasses(2)
		expect(t, report, confirmedDeadlock(1), diagnose.ScriptEnded, diagnose.PeerGone)
		expectHeadline(t, report, "The Python script of rank 1 has ended "+want)
		expectAdvice(t, report, "python -m mpi4py")
	}
}

func TestAScriptThatHasSimplyEndedDoesNotLead(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInReceive(1)
	job.rank(1).enterFinalize()
	job.rank(1).Script = &snapshot.Script{Ended: true, HasStatus: true}
	expect(t, job.afterPasses(2), confirmedDeadlock(1), diagnose.PeerGone, diagnose.ScriptEnded)
}

func TestAFailedScriptTakesTheBlameForItsCycle(t *testing.T) {
	job := countedJob(t, 2)
	for rank := range 2 {
		job.rank(rank).blockInReceive(mpi.Value(1 - rank))
	}
	job.rank(0).Script = &snapshot.Script{Exception: snapshot.Exception{Type: "KeyError"}, Handler: job.rank(0).PID}
	expect(t, job.afterPasses(2), confirmedDeadlock(0, 1), diagnose.ScriptError, diagnose.Cycle)

	job.rank(1).Script = &snapshot.Script{Ended: true, HasStatus: true, Status: 1}
	expect(t, job.afterPasses(2), confirmedDeadlock(1), diagnose.ScriptEnded, diagnose.Cycle)
}

func TestARankThatCallsACollectiveAfterAnExceptionIsBlamedUnlessMostDo(t *testing.T) {
	culpritsWith := func(handlers int) []int {
		job := countedJob(t, handlers+1)
		job.rank(0).blockInReceive(1)
		for rank := 1; rank <= handlers; rank++ {
			p := job.rank(rank)
			p.blockInCollective("MPI_Barrier", 0)
			p.Script = &snapshot.Script{Exception: snapshot.Exception{Type: "KeyError"}, Handler: p.PID}
		}
		return job.afterPasses(2).Culprits
	}
	for handlers, want := range map[int][]int{1: {1}, 2: {0}} {
		if got := culpritsWith(handlers); !slices.Equal(got, want) {
			t.Errorf("with %d ranks that handle one the culprits are %v, not %v", handlers, got, want)
		}
	}
}

func TestATaskThatWaitsForItsPoolIsBlamed(t *testing.T) {
	inPool := snapshot.Frame{Site: snapshot.Site{Function: "server_exec", File: "/lib/mpi4py/futures/_lib.py", Line: 3}}
	task := snapshot.Frame{Site: snapshot.Site{Function: "task", File: "/run.py", Line: 9}, Application: true}
	job := countedJob(t, 2)
	job.rank(0).setStack(snapshot.Stack{Frames: []snapshot.Frame{inPool}, Site: inPool.Site})
	job.rank(1).setStack(snapshot.Stack{Frames: []snapshot.Frame{task, inPool}, Site: task.Site})
	job.rank(1).blockInReceive(0)
	report := job.afterPasses(3)
	expect(t, report, stalled(1), diagnose.SlowRank, diagnose.SlowRank)
	expectHeadline(t, report, "A task of mpi4py.futures on rank 1 waits in MPI_Recv at run.py:9")
}
