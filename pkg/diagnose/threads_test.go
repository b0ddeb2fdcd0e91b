package diagnose_test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func TestMutexesTakenInOppositeOrdersAreADeadlock(t *testing.T) {
	// A process with many threads finds them in another way than one with few.
	for _, threads := range []int{3, 20} {
		job, p := threadedProcess(t, threads)
		p.lockMutex(0, "b", 1)
		p.lockMutex(1, "a", 0)
		report := job.afterPasses(2)
		expect(t, report, confirmedDeadlock(), diagnose.LockCycle, diagnose.Cycle)
		expectHeadline(t, report, "Tid 100 waits at main.c:41 for mutex b, held by tid 101; tid 101 waits")
		expectCulpritThreads(t, report, 100, 101)
	}
}

func TestAWaitAmongThreadsMustBeTheSameInTwoPasses(t *testing.T) {
	job, p := threadedProcess(t, 2)
	p.lockMutex(0, "b", 1)
	p.lockMutex(1, "a", 0)
	if verdict := job.afterPasses(1).Verdict; verdict == diagnose.Deadlock {
		t.Error("one pass gave a deadlock")
	}
	p.lockMutex(1, "c", 0)
	expect(t, job.afterPasses(1), stalled(), diagnose.SlowThread)
}

func TestAThreadsOwnMutexIsADeadlockOnlyIfNoOtherCouldUnlockIt(t *testing.T) {
	relock := func(threads int) *diagnose.Report {
		job, p := threadedProcess(t, threads)
		p.lockMutex(0, "", 0)
		return job.afterPasses(2)
	}
	report := relock(1)
	expect(t, report, confirmedDeadlock(), diagnose.SelfLock, diagnose.Cycle)
	expectHeadline(t, report, "Pid 100 waits at main.c:41 for mutex at 0x100, which it already holds.")

	expect(t, relock(2), stalled(), diagnose.SelfLock, diagnose.SlowThread)
}

func TestJoinWaitsForThatThread(t *testing.T) {
	job, p := threadedProcess(t, 3)
	p.join(0, 1)
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectCulpritThreads(t, report, 101)
	expectDoing(t, report.Processes[0], "tid 101 to end")

	p.lockMutex(1, "a", 0)
	expect(t, job.afterPasses(2), confirmedDeadlock(), diagnose.LockCycle, diagnose.Cycle)
}

func TestAJoinOfAThreadThatHasEndedIsOver(t *testing.T) {
	job, p := threadedProcess(t, 1)
	p.join(0, 1)
	expect(t, job.afterPasses(2), running())
}

func TestALibrarysOwnThreadCanAct(t *testing.T) {
	job, p := threadedProcess(t, 1)
	p.addThread().Helper = true
	p.join(0, 1)
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectHeadline(t, report, "for a thread of a library's own")
}

func TestSpinningIsAStallOnlyIfNoThreadIsLeftToEndIt(t *testing.T) {
	spin := func(threads int) *diagnose.Report {
		job, p := threadedProcess(t, threads)
		p.Threads[0].Wait = &snapshot.Wait{Kind: snapshot.Spinning, Object: 0x100, Name: "flag"}
		return job.afterPasses(2)
	}
	report := spin(1)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectHeadline(t, report, "Pid 100 is at main.c:41, spinning on flag.")

	expect(t, spin(2), running())
}

func TestABarrierWaitsForTheMemberThatComputes(t *testing.T) {
	job, p := openMPProcess(t, 3)
	p.waitAtBarrier(0, ompd.FinalBarrier)
	p.waitAtBarrier(2, ompd.FinalBarrier)
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectCulpritThreads(t, report, 101)
	expectHeadline(t, report, "while threads [0,2] wait at the end of the region at main.c:30.")
}

// splitTeam has thread 0 at a barrier that the two others have skipped.
func splitTeam(t *testing.T) (*sketch, *proc) {
	job, p := openMPProcess(t, 3)
	p.waitAtBarrier(0, ompd.InnerBarrier)
	p.waitAtBarrier(1, ompd.FinalBarrier)
	p.waitAtBarrier(2, ompd.FinalBarrier)
	return job, p
}

func TestOfTwoBarriersTheOneWithFewerThreadsIsBlamed(t *testing.T) {
	job, _ := splitTeam(t)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(), diagnose.BarrierAbsent, diagnose.Cycle)
	expectCulpritThreads(t, report, 100)
	expectHeadline(t, report, "Thread 0 has never reached the end of the region, where threads [1-2] wait at main.c:30")
}

func TestAnOpenMPWaitThatMayBeOverIsNoDeadlock(t *testing.T) {
	job, p := splitTeam(t)
	p.OpenMP.Threads[0].Held = false
	if verdict := job.afterPasses(2).Verdict; verdict == diagnose.Deadlock {
		t.Error("a wait that the counters do not confirm gave a deadlock")
	}
}

// takingTurns has both threads of a team in the call for one critical section, and thread 0 may enter.
func takingTurns(t *testing.T) (*sketch, *proc) {
	job, p := openMPProcess(t, 2)
	lock := p.waitForLock(0, ompd.CriticalLock, 0)
	lock.Owner = 0
	p.waitInOpenMP(1, ompd.Critical).Lock = lock.Address
	p.OpenMP.Threads[0].Held = false
	return job, p
}

func TestThreadsThatHandALockToEachOtherRun(t *testing.T) {
	job, p := takingTurns(t)
	job.takePasses(1)
	p.OpenMP.Threads[0].Held = true
	p.OpenMP.Threads[1].Held = false
	expect(t, job.afterPasses(2), running())
}

func TestAWaitThatIsNotProvenIsNotPutDownToTasksThatDoNotExist(t *testing.T) {
	job, _ := takingTurns(t)
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	if text := report.Evidence + report.Findings[0].Summary; strings.Contains(text, "task") {
		t.Errorf("the report speaks of tasks: %s", text)
	}
}

func TestABarrierThatHasBeenPassedInBetweenIsAnotherWait(t *testing.T) {
	job, p := splitTeam(t)
	job.takePasses(1)
	for i := range p.OpenMP.Threads {
		p.OpenMP.Threads[i].Progress++
	}
	expect(t, job.afterPasses(1), running())
}

func TestAThreadAtABarrierMayYetRunAQueuedTask(t *testing.T) {
	job, p := splitTeam(t)
	p.addTask(ompd.Task{Status: ompd.Queued})
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectHeadline(t, report, "and queued tasks are not run")
}

func TestAnOpenMPRuntimeThatWasReadInPartProvesNothing(t *testing.T) {
	job, p := splitTeam(t)
	p.OpenMP.Outcome = snapshot.Outcome{State: snapshot.Partial, Reason: "a team is damaged"}
	report := job.afterPasses(2)
	expect(t, report, unknown(), diagnose.Incomplete)
	expectHeadline(t, report, "a team is damaged")
}

func TestWorkersThatDidNotSurviveAForkNeverArrive(t *testing.T) {
	job, p := openMPProcess(t, 1)
	team := &p.OpenMP.Regions[0]
	team.Members = append(team.Members, ompd.Member{Lost: true}, ompd.Member{Lost: true})
	p.waitAtBarrier(0, ompd.StartBarrier)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(), diagnose.WorkersLost, diagnose.Cycle)
	expectHeadline(t, report, "for 2 OpenMP workers that its process does not have")
}

func TestAWorkerThatHasNotStartedYetWillArrive(t *testing.T) {
	job, p := openMPProcess(t, 1)
	team := &p.OpenMP.Regions[0]
	team.Members = append(team.Members, ompd.Member{})
	p.waitAtBarrier(0, ompd.StartBarrier)
	expect(t, job.afterPasses(2), running())
}

func TestALockHeldAtABarrierIsToldByTheBarrierUnlessItWasLeftLocked(t *testing.T) {
	holdLockAt := func(kind ompd.BarrierKind) *diagnose.Report {
		job, p := openMPProcess(t, 2)
		p.waitAtBarrier(0, kind)
		p.waitForLock(1, ompd.SimpleLock, 0)
		return job.afterPasses(2)
	}
	inside := holdLockAt(ompd.InnerBarrier)
	expect(t, inside, confirmedDeadlock(), diagnose.BarrierAbsent, diagnose.LockCycle, diagnose.Cycle)
	expectHeadline(t, inside, "it waits in omp_set_lock at main.c:41 for lock guard, held by thread 0.")

	atEnd := holdLockAt(ompd.FinalBarrier)
	expect(t, atEnd, confirmedDeadlock(), diagnose.LockCycle, diagnose.BarrierAbsent, diagnose.Cycle)
}

func TestAnInferredOwnerIsTrustedOnlyForACriticalSection(t *testing.T) {
	// A third thread computes, and could unlock a lock.
	crossLocks := func(kind ompd.LockKind) *diagnose.Report {
		job, p := openMPProcess(t, 3)
		p.waitForLock(0, kind, 1).OwnerInferred = true
		p.waitForLock(1, kind, 0).OwnerInferred = true
		return job.afterPasses(2)
	}
	report := crossLocks(ompd.CriticalLock)
	expect(t, report, confirmedDeadlock(), diagnose.LockCycle, diagnose.Cycle)
	expectDoing(t, report.Processes[0], "critical section guard, held by thread 1 (inferred)")

	if verdict := crossLocks(ompd.SimpleLock).Verdict; verdict != diagnose.Stalled {
		t.Errorf("locks with inferred owners gave %s", verdict)
	}
}

func TestALockThatWasNotFoundCanBeReleasedByAnyThread(t *testing.T) {
	job, p := openMPProcess(t, 2)
	p.waitInOpenMP(0, ompd.WaitingForLock)
	expect(t, job.afterPasses(2), stalled(), diagnose.SlowThread)

	p.waitAtBarrier(1, ompd.FinalBarrier)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(), diagnose.LockCycle, diagnose.BarrierAbsent, diagnose.Cycle)
	expectHeadline(t, report, "for a lock, and every thread that could release it is blocked")
}

func TestOrderedCanBeEndedByAnyMemberOfTheTeam(t *testing.T) {
	job, p := openMPProcess(t, 2)
	p.waitInOpenMP(0, ompd.Ordered)
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectDoing(t, report.Processes[0], "an earlier iteration")

	p.waitInOpenMP(1, ompd.Ordered)
	expect(t, job.afterPasses(2), confirmedDeadlock(), diagnose.Cycle)
}

func TestTaskwaitWaitsForTheThreadBehindItsTask(t *testing.T) {
	// Each adds tasks so that thread 1 holds up the one that it returns.
	chains := map[string]func(*proc) ompd.TaskID{
		"it runs the task": func(p *proc) ompd.TaskID {
			return p.addTask(ompd.Task{Status: ompd.Running, OSThread: 101, Code: ompd.Code{File: "main.c", Line: 50}})
		},
		"it runs a predecessor": func(p *proc) ompd.TaskID {
			predecessor := p.addTask(ompd.Task{Status: ompd.Running, OSThread: 101})
			return p.addTask(ompd.Task{Status: ompd.Held, Predecessors: []ompd.TaskID{predecessor}})
		},
		"it has suspended the task for a child": func(p *proc) ompd.TaskID {
			parent := p.addTask(ompd.Task{Status: ompd.Suspended})
			p.OpenMP.Threads[1].Task = p.addTask(ompd.Task{Status: ompd.Running, OSThread: 101, Parent: parent})
			return parent
		},
	}
	for name, addTasks := range chains {
		t.Run(name, func(t *testing.T) {
			job, p := openMPProcess(t, 3)
			p.waitInOpenMP(0, ompd.Taskwait).Awaits = []ompd.TaskID{addTasks(p)}
			p.waitForLock(1, ompd.NestLock, 0)
			report := job.afterPasses(2)
			expect(t, report, confirmedDeadlock(), diagnose.LockCycle, diagnose.Cycle)
			expectCulpritThreads(t, report, 100, 101)
		})
	}
}

func TestAThreadInTaskwaitMayRunOnlyTheQueuedTasksThatDescendFromItsOwn(t *testing.T) {
	withQueuedTask := func(isChild bool) diagnose.Verdict {
		job, p := openMPProcess(t, 2)
		queued := ompd.Task{Status: ompd.Queued}
		own := p.addTask(ompd.Task{Status: ompd.Running, OSThread: 100})
		if isChild {
			queued.Parent = own
		}
		p.addTask(queued)
		waiter := p.waitInOpenMP(0, ompd.Taskwait)
		waiter.Task = own
		waiter.Awaits = []ompd.TaskID{p.addTask(ompd.Task{Status: ompd.Running, OSThread: 101, Parent: own})}
		p.waitForLock(1, ompd.SimpleLock, 0)
		return job.afterPasses(2).Verdict
	}
	if verdict := withQueuedTask(true); verdict != diagnose.Stalled {
		t.Errorf("with a queued child it is %s", verdict)
	}
	if verdict := withQueuedTask(false); verdict != diagnose.Deadlock {
		t.Errorf("with a queued stranger it is %s", verdict)
	}
}

func TestADetachedTaskCanStillComplete(t *testing.T) {
	job, p := openMPProcess(t, 1)
	p.waitInOpenMP(0, ompd.Taskgroup).Awaits = []ompd.TaskID{p.addTask(ompd.Task{Status: ompd.Detached})}
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectHeadline(t, report, "for the event of a detached task")
}

func TestAnIdleWorkerCannotSend(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	p := job.rank(1)
	p.MPI.Info.ThreadLevel = mpi.ThreadMultiple
	p.addThread()
	p.openRegion()
	p.OpenMP.Threads[1].State = ompd.Idle
	expect(t, job.afterPasses(2), confirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestACycleThroughMPIAndALockIsToldAsAWhole(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	p := job.rank(1)
	p.MPI.Info.ThreadLevel = mpi.ThreadMultiple
	p.addThread()
	p.lockMutex(1, "guard", 0)
	expect(t, job.afterPasses(2), confirmedDeadlock(0, 1), diagnose.Cycle, diagnose.LockCycle)
}

func TestADoacrossWaitIsADeadlockOnlyIfItHoldsAndNoMemberCanPost(t *testing.T) {
	job, p := openMPProcess(t, 2)
	p.waitInOpenMP(0, ompd.Ordered)
	p.OpenMP.Threads[0].Doacross = true
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowThread)
	expectDoing(t, report.Processes[0], "another iteration of its doacross loop")

	p.waitAtBarrier(1, ompd.FinalBarrier)
	report = job.afterPasses(2)
	expect(t, report, confirmedDeadlock(), diagnose.IterationUnposted, diagnose.BarrierAbsent, diagnose.Cycle)
	expectHeadline(t, report, "in a doacross loop for an iteration that is never posted; thread 1 waits")

	p.OpenMP.Threads[0].Held = false
	expect(t, job.afterPasses(2), stalled(), diagnose.SlowThread)
}
