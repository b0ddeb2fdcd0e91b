package diagnose

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// This file has the findings on threads that wait for others of their own process.

func (w *writer) explainLostWorkers(involved []*thread) {
	threads := having(involved, func(t *thread) bool { return t.barrier != nil && t.barrier.lost > 0 })
	if len(threads) == 0 {
		return
	}
	t := threads[0]
	summary := fmt.Sprintf("%s waits%s for %d OpenMP workers that its process does not have%s",
		t.name(), t.at(), t.barrier.lost, likewise(threads))
	w.addFinding(WorkersLost, summary, "A fork copies only the thread that calls it. "+
		`Fork before the first parallel region, or start the child with exec or Python's "spawn".`)
}

func (w *writer) explainSelfLocks(candidates []*thread) {
	threads := having(candidates, (*thread).holdsOwnLock)
	if len(threads) == 0 {
		return
	}
	t := threads[0]
	holder := "it already holds"
	if t.lock.owner != t {
		holder = "no other thread is there to release"
	}
	summary := fmt.Sprintf("%s waits%s for %s, which %s%s%s",
		t.name(), t.at(), t.lock, holder, t.lock.inferenceMark(), likewise(threads))
	w.addFinding(SelfLock, summary, t.adviceOnSelfLock())
}

// explainLocksAndBarriers puts first whichever explains more.
func (w *writer) explainLocksAndBarriers(involved []*thread) {
	lockWaiters := having(involved, func(t *thread) bool { return t.lock != nil && !t.holdsOwnLock() })
	onePerLock := oneWaiterPerLock(nearestToCause(ofFirstProcess(lockWaiters)))
	if len(onePerLock) == 1 && onePerLock[0].lock.isHeldAcrossBarrier() {
		w.explainBarrier(involved)
		w.explainLocks(onePerLock, lockWaiters)
	} else {
		w.explainLocks(onePerLock, lockWaiters)
		w.explainBarrier(involved)
	}
}

// nearestToCause keeps the waiters that are in a cycle, or else the first of each queue.
func nearestToCause(waiters []*thread) []*thread {
	if inCycle := withoutQueuers(waiters); len(inCycle) > 0 {
		return inCycle
	}
	return having(waiters, func(t *thread) bool { return t.lock.owner == nil || !t.lock.owner.queues })
}

func withoutQueuers(threads []*thread) []*thread {
	return having(threads, func(t *thread) bool { return !t.queues })
}

func oneWaiterPerLock(waiters []*thread) []*thread {
	var distinct []*thread
	seen := map[target.Address]bool{}
	for _, t := range waiters {
		if !seen[t.lock.address] {
			seen[t.lock.address] = true
			distinct = append(distinct, t)
		}
	}
	return distinct
}

// isHeldAcrossBarrier reports an owner that waits at a barrier inside its region. One at the end of the region has left
// the lock locked, and then the lock is the fault.
func (l *lockWait) isHeldAcrossBarrier() bool {
	return l.owner != nil && l.owner.barrier != nil && l.owner.omp.Barrier != ompd.FinalBarrier
}

// explainLocks describes one waiter for each lock of one process, and mentions the other ranks among all waiters.
func (w *writer) explainLocks(onePerLock, all []*thread) {
	if len(onePerLock) == 0 {
		return
	}
	var steps []string
	for _, t := range onePerLock[:min(len(onePerLock), shownSteps)] {
		steps = append(steps, fmt.Sprintf("%s waits%s for %s", t.name(), t.at(), t.Doing))
	}
	summary := strings.Join(steps, "; ")
	advice := "Take locks in the same order everywhere."
	if len(onePerLock) == 1 {
		summary += ", and " + onePerLock[0].lock.whyNotReleased()
		advice = "Release the lock before waiting for anything that needs it, and on every path."
	}
	w.addFinding(LockCycle, summary+likewise(all), cmp.Or(adviceOnGILCycle(onePerLock), advice))
}

func (l *lockWait) whyNotReleased() string {
	if l.owner == nil {
		return "every thread that could release it is blocked"
	}
	return "that thread waits " + l.owner.where()
}

func (w *writer) explainBarrier(involved []*thread) {
	waiters := having(involved, func(t *thread) bool { return t.barrier != nil && len(t.barrier.absent) > 0 })
	if len(waiters) == 0 {
		return
	}
	b := barriersLackingFewest(ofFirstProcess(waiters))[0]
	absent := b.absent[0]
	if culprits := having(b.absent, (*thread).isCulprit); len(culprits) > 0 {
		absent = culprits[0]
	}

	who := "it"
	if len(b.absent) > 1 {
		who = absent.shortName()
	}
	instead := who + " waits " + absent.where()
	if absent.lock != nil {
		instead += " for " + absent.Doing
	}
	summary := fmt.Sprintf("%s never reached %s, where %s%s; %s%s",
		threadSubject(b.absent, "has", "have"), b.name(),
		threadSubject(b.waiting, "waits", "wait"), b.waiting[0].at(), instead, likewise(waiters))

	advice := "Nothing that a thread needs on its way to a barrier may depend on a thread that is already there."
	if absent.barrier != nil {
		advice = "Every thread of a team must meet the same barriers. " +
			"Look for one inside a branch, a loop of uneven length, or a critical section."
	}
	w.addFinding(BarrierAbsent, summary, advice)
}
