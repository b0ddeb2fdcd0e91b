package diagnose_test

import (
	"fmt"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// sleepOnFutex puts a thread, counted from 0, to sleep. Names of one length stand for one object.
func (p *proc) sleepOnFutex(thread int, kind snapshot.WaitKind, name string) *snapshot.Wait {
	p.sleepInKernel(thread, snapshot.SystemCall{Name: "futex"})
	p.Threads[thread].Wait = &snapshot.Wait{Kind: kind, Object: target.Address(0x100 * (len(name) + 1)), Name: name}
	return p.Threads[thread].Wait
}

// cycleBesidePools has two ranks that receive from each other, each with an idle second thread.
func cycleBesidePools(t *testing.T) *sketch {
	job := countedJob(t, 2)
	for rank, p := range job.procs {
		p.MPI.Info.ThreadLevel = mpi.ThreadMultiple
		p.blockInReceive(mpi.Value(1 - rank))
		p.addThread()
		p.sleepOnFutex(1, snapshot.Condition, "work")
	}
	return job
}

func TestAnIdlePoolNeitherHidesADeadlockNorTakesTheBlame(t *testing.T) {
	report := cycleBesidePools(t).afterPasses(2)
	expect(t, report, confirmedDeadlock(0, 1), diagnose.Cycle)
	expectCulpritThreads(t, report, 100, 200)
	expectHeadline(t, report, "from rank 1; tid 200 of rank 1 waits in MPI_Recv at main.c:41 for tag 7 from rank 0.")
}

func TestAPoolThatCanBeWokenLowersTheVerdictButNotTheExplanation(t *testing.T) {
	for name, allow := range map[string]func(*proc){
		"time limit": func(p *proc) { p.Threads[1].Wait.Timed = true },
		"shared":     func(p *proc) { p.Threads[1].Wait.Shared = true },
		"handler":    func(p *proc) { p.Abilities.HandlesSignals = true },
		"callback":   func(p *proc) { p.Abilities.IsCalledBack = true },
	} {
		t.Run(name, func(t *testing.T) {
			job := cycleBesidePools(t)
			allow(job.rank(1))
			expect(t, job.afterPasses(2), stalled(0, 1), diagnose.Cycle, diagnose.SlowRank)
		})
	}
}

func TestAThreadThatWokeBetweenThePassesProvesNothing(t *testing.T) {
	for name, wake := range map[string]func(*proc){
		"the kernel's count": func(p *proc) { p.Threads[1].Wakeups++ },
		"the object's turn":  func(p *proc) { p.sleepOnFutex(1, snapshot.Condition, "work").Turn++ },
	} {
		job := cycleBesidePools(t)
		job.takePasses(1)
		wake(job.rank(1))
		if report := job.afterPasses(1); report.Verdict != diagnose.Stalled {
			t.Errorf("after a change of %s the verdict is %s", name, report.Verdict)
		}
	}
}

func TestARankThatSleepsIsNotLikeOneThatAwaitsASemaphore(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInReceive(mpi.Any)
	job.rank(1).sleepOnFutex(0, snapshot.Semaphore, "items").Shared = true
	job.rank(2).sleepInKernel(0, snapshot.SystemCall{Name: "clock_nanosleep", Timed: true})
	report := job.afterPasses(2)
	expect(t, report, stalled(1, 2), diagnose.SlowRank, diagnose.SlowRank)
	expectHeadline(t, report, "which another process could do, while rank 0 waits")
}

func TestATimersSignalsDoNotHideALockCycle(t *testing.T) {
	job, p := threadedProcess(t, 2)
	p.Abilities.HandlesSignals = true
	p.lockMutex(0, "a", 1)
	p.sleepOnFutex(1, snapshot.ReadWriteLock, "table").Thread = 100
	job.takePasses(1)
	p.Threads[0].Wakeups++
	p.Threads[1].Wakeups++
	report := job.afterPasses(1)
	expect(t, report, confirmedDeadlock(), diagnose.LockCycle, diagnose.Cycle)
	expectHeadline(t, report, "read-write lock table, held by tid 100")
}

func TestAWaitThatNoThreadIsLeftToEndIsADeadlock(t *testing.T) {
	for kind, want := range map[snapshot.WaitKind]string{
		snapshot.Condition:     "in pthread_cond_wait at main.c:41 for a condition variable, and no thread is left",
		snapshot.Atomic:        "for an atomic variable, and no thread is left",
		snapshot.ThreadBarrier: "for a barrier, and no thread is left",
		snapshot.Once:          "for once flag at 0x100, which no other thread is there to release",
		snapshot.HeapLock:      "for the heap's lock, which no other thread is there to release",
		snapshot.FortranUnit:   "for the lock of a Fortran unit, which no other",
	} {
		job, p := threadedProcess(t, 1)
		p.sleepOnFutex(0, kind, "")
		report := job.afterPasses(2)
		if report.Verdict != diagnose.Deadlock {
			t.Errorf("a wait of the kind %s gives %s", kind, report.Verdict)
		}
		expectHeadline(t, report, want)
	}
}

func TestAWaitThatCanEndAloneSaysHow(t *testing.T) {
	for want, allow := range map[string]func(*proc, *snapshot.Wait){
		"or its time is up":              func(_ *proc, wait *snapshot.Wait) { wait.Timed = true },
		"which another process could do": func(_ *proc, wait *snapshot.Wait) { wait.Shared = true },
		"which a callback could do":      func(p *proc, _ *snapshot.Wait) { p.Abilities.IsCalledBack = true },
		"which a signal handler could do": func(p *proc, _ *snapshot.Wait) {
			p.Abilities.HandlesSignals = true
		},
		"which a handler for SIGALRM could do": func(p *proc, wait *snapshot.Wait) {
			p.Abilities.HandlesSignals = true
			wait.Signals = "SIGALRM"
		},
	} {
		job, p := threadedProcess(t, 1)
		allow(p, p.sleepOnFutex(0, snapshot.Semaphore, "items"))
		report := job.afterPasses(2)
		expect(t, report, stalled(), diagnose.SlowThread)
		expectDoing(t, report.Processes[0], "sleeping until semaphore items is posted, "+want)
	}
}

func TestAPoolIsToldFromTheMainThreadsOwnWait(t *testing.T) {
	job, p := threadedProcess(t, 4)
	p.sleepOnFutex(0, snapshot.Semaphore, "items")
	p.sleepOnFutex(1, snapshot.Future, "")
	p.sleepOnFutex(2, snapshot.Condition, "work")
	p.sleepOnFutex(3, snapshot.Condition, "work")
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(), diagnose.Cycle)
	expectCulpritThreads(t, report, 100, 101)
}

func TestAJoinedThreadIsNotIdle(t *testing.T) {
	job, p := threadedProcess(t, 3)
	p.join(0, 2)
	p.sleepOnFutex(1, snapshot.Condition, "work")
	p.sleepOnFutex(2, snapshot.Condition, "work")
	expectCulpritThreads(t, job.afterPasses(2), 100, 102)
}

func TestAnIdlePoolBesideWorkIsNoStall(t *testing.T) {
	for _, kind := range []snapshot.WaitKind{snapshot.Condition, snapshot.ThreadBarrier, snapshot.SpinLock} {
		job, p := threadedProcess(t, 2)
		p.sleepOnFutex(1, kind, "work")
		expect(t, job.afterPasses(3), running())
	}
}

func TestAJoinOfAProducerIsNoStallWhileWorkIsHandedOn(t *testing.T) {
	job, p := threadedProcess(t, 3)
	p.join(0, 1)
	p.sleepOnFutex(2, snapshot.Semaphore, "items")
	expect(t, job.afterPasses(2), stalled(), diagnose.SlowThread)
	p.Threads[2].Wakeups++
	expect(t, job.afterPasses(1), running())
}

func TestBlamePassesThroughAWaitForAnyThread(t *testing.T) {
	for _, isTimed := range []bool{false, true} {
		job := countedJob(t, 2)
		job.rank(0).blockInReceive(1)
		p := job.rank(1)
		p.addThread()
		p.sleepOnFutex(0, snapshot.Future, "").Timed = isTimed
		report := job.afterPasses(2)
		expectCulpritThreads(t, report, 201)
		if report.Verdict != diagnose.Stalled {
			t.Errorf("the verdict is %s", report.Verdict)
		}
	}
}

func TestOnlyItsHolderReleasesAFortranUnit(t *testing.T) {
	job, p := threadedProcess(t, 2)
	p.sleepOnFutex(0, snapshot.FortranUnit, "6").Thread = 100
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(), diagnose.SelfLock, diagnose.Cycle)
	expectHeadline(t, report, "the lock of Fortran unit 6, which it already holds")
	expectAdvice(t, report, "I/O list")
}

func TestAnInferredOwnerTakesTheBlameButProvesNothing(t *testing.T) {
	job, p := threadedProcess(t, 3)
	wait := p.sleepOnFutex(0, snapshot.Once, "setup")
	wait.Thread = 101
	wait.Inferred = true
	expectCulpritThreads(t, job.afterPasses(2), 101)

	p.join(1, 0)
	if verdict := job.afterPasses(2).Verdict; verdict != diagnose.Stalled {
		t.Errorf("beside a free thread the verdict is %s", verdict)
	}
}

func TestAHelperThatIsAwakeMayHoldTheHeapsLock(t *testing.T) {
	job, p := threadedProcess(t, 1)
	p.addThread().Helper = true
	p.sleepOnFutex(0, snapshot.HeapLock, "")
	if verdict := job.afterPasses(2).Verdict; verdict != diagnose.Stalled {
		t.Errorf("the verdict is %s", verdict)
	}
	p.Threads[1].Activity = target.Sleeping
	expect(t, job.afterPasses(2), confirmedDeadlock(), diagnose.SelfLock, diagnose.Cycle)
}

func TestALockThatCanBeGivenUpClosesNoCycle(t *testing.T) {
	for name, allow := range map[string]func(*snapshot.Wait){
		"timed":  func(wait *snapshot.Wait) { wait.Timed = true },
		"shared": func(wait *snapshot.Wait) { wait.Shared = true },
		"robust": func(wait *snapshot.Wait) { wait.Robust = true },
	} {
		t.Run(name, func(t *testing.T) {
			lockOfOther := func() (*sketch, *proc) {
				job, p := threadedProcess(t, 2)
				wait := p.sleepOnFutex(0, snapshot.Mutex, "a")
				wait.Thread = 101
				allow(wait)
				return job, p
			}
			job, _ := lockOfOther()
			report := job.afterPasses(2)
			expect(t, report, stalled(), diagnose.SlowThread)
			expectCulpritThreads(t, report, 101)

			job, p := lockOfOther()
			p.join(1, 0)
			report = job.afterPasses(2)
			expect(t, report, stalled(), diagnose.SlowThread)
			expectHeadline(t, report, "until tid 101 releases mutex a")
		})
	}
}

func TestBlamePassesToTheRankThatHoldsASharedMutex(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInReceive(1)
	wait := job.rank(1).sleepOnFutex(0, snapshot.Mutex, "a")
	wait.Shared = true
	wait.Thread = 300
	report := job.afterPasses(2)
	expect(t, report, stalled(2), diagnose.SlowRank)
	expectDoing(t, report.Processes[1], "sleeping until rank 2 releases mutex a, which processes share")

	wait.Thread = 999
	expect(t, job.afterPasses(2), stalled(1), diagnose.SlowRank)
}

func TestAHandlerDoesNotStopTheBlameAtAMainThread(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInReceive(1)
	p := job.rank(1)
	p.MPI.Info.ThreadLevel = mpi.ThreadMultiple
	p.Abilities.HandlesSignals = true
	p.blockInReceive(2)
	p.addThread()
	p.Threads[1].Call, p.Threads[0].Call = p.Threads[0].Call, nil
	p.sleepOnFutex(0, snapshot.Semaphore, "items")
	expectCulpritThreads(t, job.afterPasses(2), 300)
}

func TestAPoolThatAHandlerCouldWakeLeavesTheBlameToTheMainThread(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInReceive(1)
	p := job.rank(1)
	p.Abilities.HandlesSignals = true
	p.addThread()
	p.sleepOnFutex(0, snapshot.Semaphore, "items")
	p.sleepOnFutex(1, snapshot.Condition, "work")
	expectCulpritThreads(t, job.afterPasses(2), 200)
}

func TestThreadsOfARankThatWaitForDifferentThingsAreToldApart(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInReceive(1)
	waiting := job.rank(1)
	waiting.addThread()
	waiting.sleepOnFutex(0, snapshot.Semaphore, "items")
	waiting.sleepOnFutex(1, snapshot.Semaphore, "slots")
	report := job.afterPasses(2)
	expectHeadline(t, report, fmt.Sprintf("for semaphore items; tid %d of rank 1 waits", waiting.Threads[1].ID))
}
