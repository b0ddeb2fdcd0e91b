package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// queueBehindCycle has threads 2 and 3 in a cycle of simple locks. Thread 1 queues behind it, and thread 0 behind that.
func queueBehindCycle(t *testing.T, threads int) (*sketch, *proc) {
	job, p := openMPProcess(t, threads)
	for waiter, owner := range []int{1, 2, 3, 2} {
		p.waitForLock(waiter, ompd.SimpleLock, owner).OwnerInferred = true
	}
	return job, p
}

func TestThreadsThatQueueBehindACycleAreNoCulprits(t *testing.T) {
	job, p := queueBehindCycle(t, 5)
	p.waitAtBarrier(4, ompd.FinalBarrier)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(), diagnose.LockCycle, diagnose.BarrierAbsent, diagnose.Cycle)
	expectCulpritThreads(t, report, 102, 103)
	expectHeadline(t, report, "Thread 2 waits at main.c:41 for lock guard, held by thread 3 (inferred); thread 3 waits")
}

func TestACycleOfInferredOwnersIsBlamedBeforeTheThreadThatCouldEndIt(t *testing.T) {
	job, p := queueBehindCycle(t, 6)
	p.waitAtBarrier(4, ompd.FinalBarrier)
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.LockCycle)
	expectCulpritThreads(t, report, 102, 103)
}

func TestEveryWaiterMayHoldALockWhoseOwnerIsNotKnownUnlessOneClosesACycle(t *testing.T) {
	job, p := queueBehindCycle(t, 4)
	p.OpenMP.Locks[3].Owner = 0
	expectCulpritThreads(t, job.afterPasses(2), 102, 103)

	p.OpenMP.Locks[2].Owner = 0
	expectCulpritThreads(t, job.afterPasses(2), 100, 101, 102, 103)
}

func TestOfTheThreadsAtABarrierTheHolderOfALockIsBlamed(t *testing.T) {
	job, p := openMPProcess(t, 4)
	p.waitForLock(0, ompd.NestLock, 1)
	p.waitForLock(1, ompd.CriticalLock, 2)
	p.waitAtBarrier(2, ompd.InnerBarrier)
	p.waitAtBarrier(3, ompd.InnerBarrier)
	expectCulpritThreads(t, job.afterPasses(2), 102)
}

func TestThreadsThatOnlyAwaitTheirTurnAreNoCulprits(t *testing.T) {
	job, p := openMPProcess(t, 4)
	p.waitForLock(0, ompd.NestLock, 2)
	p.waitInOpenMP(1, ompd.Ordered)
	p.waitInOpenMP(2, ompd.Ordered)
	p.waitAtBarrier(3, ompd.InnerBarrier)
	expectCulpritThreads(t, job.afterPasses(2), 100, 102)
}

func TestTheUnprovenOwnerOfACriticalSectionOnlyTakesTheBlame(t *testing.T) {
	job, p := openMPProcess(t, 3)
	for waiter, owner := range []int{1, 0} {
		lock := p.waitForLock(waiter, ompd.CriticalLock, owner)
		lock.OwnerInferred = true
		lock.OwnerUnproven = true
	}
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.LockCycle)
	expectCulpritThreads(t, report, 100, 101)
}
