package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
)

func expectOpenMPVerdict(t *testing.T, job *sketch, want diagnose.Verdict) *diagnose.Report {
	t.Helper()
	report := job.afterPasses(2)
	if report.Verdict != want {
		t.Errorf("it is %s, want %s: %v", report.Verdict, want, report.Findings)
	}
	return report
}

func TestALockThatMayHaveMovedIsReleasedByAnyOfItsHolders(t *testing.T) {
	// Threads 2 and 3 compute. Thread 1, on which the lock was taken, has gone on to the barrier.
	withHolders := func(holders ...int) *sketch {
		job, p := openMPProcess(t, 4)
		p.waitAtBarrier(1, ompd.FinalBarrier)
		lock := p.waitForLock(0, ompd.NestLock, 1)
		lock.Owner = 0
		lock.Holders = holders
		return job
	}
	expectOpenMPVerdict(t, withHolders(101, 102), diagnose.Stalled)
	expectOpenMPVerdict(t, withHolders(100, 101), diagnose.Deadlock)
	// A holder that is not among the application's threads may be anything.
	expectOpenMPVerdict(t, withHolders(101, 999), diagnose.Stalled)
}

func TestAMemberThatHasNotArrivedCanCancelABarrier(t *testing.T) {
	job, p := openMPProcess(t, 3)
	p.waitAtBarrier(0, ompd.InnerBarrier)
	p.waitForLock(1, ompd.NestLock, 0)
	expectOpenMPVerdict(t, job, diagnose.Deadlock)

	p.OpenMP.Threads[0].Cancellable = true
	expectCulpritThreads(t, expectOpenMPVerdict(t, job, diagnose.Stalled), 102)

	// A task that is run from the barrier cannot cancel the region.
	p.OpenMP.Threads[2].Barrier = ompd.InnerBarrier
	expectOpenMPVerdict(t, job, diagnose.Deadlock)
}

// receiveBesideABarrier is a cycle of receives, in which rank 0 has a second thread at the end of its region.
func receiveBesideABarrier(t *testing.T, level mpi.ThreadLevel) (*sketch, *proc) {
	job := receiveFromEachOther(countedJob(t, 2))
	p := job.rank(0)
	p.MPI.Info.ThreadLevel = level
	p.addThread()
	p.openRegion()
	p.waitAtBarrier(1, ompd.FinalBarrier)
	return job, p
}

func TestATaskThatDependsOnADetachedOneCanSend(t *testing.T) {
	job, p := receiveBesideABarrier(t, mpi.ThreadMultiple)
	detached := p.addTask(ompd.Task{Status: ompd.Detached})
	expectOpenMPVerdict(t, job, diagnose.Deadlock)

	p.addTask(ompd.Task{Status: ompd.Held, Predecessors: []ompd.TaskID{detached}})
	report := job.afterPasses(2)
	expect(t, report, stalled(0), diagnose.SlowRank)
	expectHeadline(t, report, "for the event of a detached task")
}

func TestATaskThatAlsoDependsOnABlockedOneCannotSend(t *testing.T) {
	job, p := receiveBesideABarrier(t, mpi.ThreadMultiple)
	detached := p.addTask(ompd.Task{Status: ompd.Detached})
	receiving := p.addTask(ompd.Task{Status: ompd.Running, OSThread: p.Threads[0].ID})
	p.addTask(ompd.Task{Status: ompd.Held, Predecessors: []ompd.TaskID{detached, receiving}})
	expectOpenMPVerdict(t, job, diagnose.Deadlock)
}

func TestUnlistedTasksCanSendIfTheThreadLevelLetsThem(t *testing.T) {
	for level, want := range map[mpi.ThreadLevel]diagnose.Verdict{
		mpi.ThreadMultiple:   diagnose.Stalled,
		mpi.ThreadSerialized: diagnose.Deadlock,
	} {
		job, p := receiveBesideABarrier(t, level)
		p.OpenMP.Regions[0].UnlistedTasks = true
		expectOpenMPVerdict(t, job, want)
	}
}

func TestALaterTaskCanUnsetALockWithoutAnOwner(t *testing.T) {
	job, p := openMPProcess(t, 2)
	p.waitAtBarrier(1, ompd.FinalBarrier)
	p.waitForLock(0, ompd.SimpleLock, 1).Owner = 0
	expectOpenMPVerdict(t, job, diagnose.Deadlock)

	p.OpenMP.Regions[0].UnlistedTasks = true
	expectOpenMPVerdict(t, job, diagnose.Stalled)
}

func TestANewTaskCanUnlockTheMutexOfItsThreadButNotTheLockOfAnotherTask(t *testing.T) {
	job, p := openMPProcess(t, 3)
	p.waitAtBarrier(1, ompd.FinalBarrier)
	p.lockMutex(0, "guard", 1)
	expectOpenMPVerdict(t, job, diagnose.Deadlock)

	p.OpenMP.Info.MakesTasks = true
	expectCulpritThreads(t, expectOpenMPVerdict(t, job, diagnose.Stalled), 102)

	p.Threads[0].Wait = nil
	p.waitForLock(0, ompd.NestLock, 1)
	expectOpenMPVerdict(t, job, diagnose.Deadlock)
}

func TestOnlyADescendantCanMakeATaskForAThreadInTaskwait(t *testing.T) {
	job, p := openMPProcess(t, 3)
	p.OpenMP.Info.MakesTasks = true
	own := p.addTask(ompd.Task{Status: ompd.Running, OSThread: 101})
	waiter := p.waitInOpenMP(1, ompd.Taskwait)
	waiter.Task = own
	waiter.Awaits = []ompd.TaskID{p.addTask(ompd.Task{Status: ompd.Running, OSThread: 100, Parent: own})}
	p.lockMutex(0, "guard", 1)
	expectOpenMPVerdict(t, job, diagnose.Deadlock)

	p.OpenMP.Threads[2].Task = p.addTask(ompd.Task{Status: ompd.Running, OSThread: 102, Parent: own})
	expectOpenMPVerdict(t, job, diagnose.Stalled)
}

func TestASuspendedTaskMayLieOnAThreadThatShowsNoDescendantOfIt(t *testing.T) {
	// Each gives thread 2, which is free, something that it may have suspended the task for.
	doubts := map[string]func(*proc){
		"a task whose parent is forgotten": func(p *proc) {
			p.OpenMP.Threads[2].Task = p.addTask(ompd.Task{Status: ompd.Running, OSThread: 102})
		},
		"the runtime's own code": func(p *proc) { p.OpenMP.Threads[2].Busy = true },
	}
	for name, addDoubt := range doubts {
		t.Run(name, func(t *testing.T) {
			job, p := openMPProcess(t, 3)
			suspended := p.addTask(ompd.Task{Status: ompd.Suspended})
			p.OpenMP.Threads[1].Task = p.addTask(ompd.Task{Status: ompd.Running, OSThread: 101, Parent: suspended})
			p.waitInOpenMP(0, ompd.Taskwait).Awaits = []ompd.TaskID{suspended}
			p.waitForLock(1, ompd.NestLock, 0)
			expectOpenMPVerdict(t, job, diagnose.Deadlock)

			addDoubt(p)
			expectOpenMPVerdict(t, job, diagnose.Stalled)
		})
	}
}

func TestAMutexOfTheOpenMPRuntimeIsPartOfNoDeadlock(t *testing.T) {
	job, p := openMPProcess(t, 2)
	p.waitAtBarrier(1, ompd.FinalBarrier)
	p.lockMutex(0, "", 1)
	expectOpenMPVerdict(t, job, diagnose.Deadlock)

	p.OpenMP.Threads[0].Busy = true
	expectOpenMPVerdict(t, job, diagnose.Stalled)
}

func TestAMutexThatNamesNoOwnerIsChangingHands(t *testing.T) {
	job, p := threadedProcess(t, 1)
	p.lockMutex(0, "guard", 1)
	expectOpenMPVerdict(t, job, diagnose.Deadlock)

	p.Threads[0].Wait.Thread = 0
	expectOpenMPVerdict(t, job, diagnose.Stalled)
}
