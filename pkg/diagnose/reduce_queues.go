package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/waits"
)

// A barrier waits for all members, and a lock without a recorded owner for any thread. That draws into a knot the
// threads which only queue behind its heart. This file leaves the blame with the cycle, or with the holder.

// suspectsAmong takes sorted threads that wait for each other, and keeps those of each process that hold up its others.
func suspectsAmong(sorted []*thread) []*thread {
	kept := make([]*thread, 0, len(sorted))
	for len(sorted) > 0 {
		count := 1
		for count < len(sorted) && sorted[count].process == sorted[0].process {
			count++
		}
		kept = append(kept, suspectsOfProcess(sorted[:count])...)
		sorted = sorted[count:]
	}
	return kept
}

func suspectsOfProcess(threads []*thread) []*thread {
	if len(threads) == 1 {
		return threads
	}
	queues := newQueues(threads)
	if !queues.lineUp() {
		return awaitedOrNotAtBarrier(threads)
	}
	queues.markQueuers()
	return having(threads, func(t *thread) bool { return !t.queues && (t.barrier == nil || queues.isHolder[t]) })
}

// queues has the waits of some threads of one process for particular ones among them. No barrier's is such a wait.
type queues struct {
	threads []*thread
	// ahead has the threads that each is waiting for.
	ahead map[*thread][]*thread
	// isHolder marks those that any thread is waiting for.
	isHolder map[*thread]bool
}

func newQueues(threads []*thread) *queues {
	q := &queues{threads: threads, ahead: map[*thread][]*thread{}, isHolder: map[*thread]bool{}}
	isAmong := map[*thread]bool{}
	for _, t := range threads {
		isAmong[t] = true
	}
	for _, t := range having(threads, (*thread).isLocal) {
		q.ahead[t] = having(t.threadsAhead(), func(ahead *thread) bool { return isAmong[ahead] })
		for _, ahead := range q.ahead[t] {
			q.isHolder[ahead] = true
		}
	}
	return q
}

// lineUp reports whether there is any queue, and each leads to a thread. Any waiter may hold a lock that leads to none.
func (q *queues) lineUp() bool {
	lacksOwner := func(t *thread) bool { return t.lock != nil && t.lock.owner == nil && len(q.ahead[t]) == 0 }
	return len(q.isHolder) > 0 && !slices.ContainsFunc(q.threads, lacksOwner)
}

// markQueuers takes each queue apart from its end, until only cycles and the heads of queues are left.
func (q *queues) markQueuers() {
	waiters := map[*thread]int{}
	for _, ahead := range q.ahead {
		for _, t := range ahead {
			waiters[t]++
		}
	}
	last := having(q.threads, func(t *thread) bool { return waiters[t] == 0 })
	for len(last) > 0 {
		t := last[0]
		last = last[1:]
		t.queues = len(q.ahead[t]) > 0
		for _, ahead := range q.ahead[t] {
			waiters[ahead]--
			if waiters[ahead] == 0 {
				last = append(last, ahead)
			}
		}
	}
}

// threadsAhead are those that hold the lock, the task or the turn that a thread waits for, or that it joins.
func (t *thread) threadsAhead() []*thread {
	known := t.process.threadsWithIDs(t.WaitsForThreads)
	switch release := t.localWait().Release; {
	case t.barrier != nil:
		return nil
	case release == waits.ByThreadExit:
		// It may be the joiner that should have woken the other.
		return slices.DeleteFunc(known, (*thread).awaitsAnyThread)
	case release == waits.ByTasks:
		return t.threadsBehindTasks()
	case t.lock != nil && t.lock.owner == nil:
		return t.ownersThatCloseCycle()
	case len(known) == 0 && t.awaitsTurn():
		return t.possibleHoldersOfTurn()
	default:
		return known
	}
}

// threadsBehindTasks also finds those that run a predecessor of an awaited task, or have suspended one.
func (t *thread) threadsBehindTasks() []*thread {
	var found []*thread
	seen := map[*node]bool{}
	for pending := slices.Clone(t.node.needs); len(pending) > 0; pending = pending[1:] {
		switch n := pending[0]; {
		case seen[n]:
		case n.thread != nil:
			found = append(found, n.thread)
		default:
			pending = append(pending, n.needs...)
		}
		seen[pending[0]] = true
	}
	return found
}

// ownersThatCloseCycle is for a lock whose owner is not known. A thread that waits for one of its waiters explains all.
func (t *thread) ownersThatCloseCycle() []*thread {
	awaitsSameLock := func(other *thread) bool {
		return other != nil && other.lock != nil && other.lock.address == t.lock.address
	}
	var found []*thread
	for i := range t.process.threads {
		other := &t.process.threads[i]
		if other.lock != nil && !awaitsSameLock(other) && awaitsSameLock(other.lock.owner) {
			found = append(found, other)
		}
	}
	return found
}

func (t *thread) awaitsTurn() bool {
	return t.localWait().Release == waits.ByAnyTeamMember
}

// possibleHoldersOfTurn are the members that do not wait for it. One at a barrier has more likely done its share.
func (t *thread) possibleHoldersOfTurn() []*thread {
	var ids []int
	for _, member := range t.process.OpenMP.Region(t.omp.Region).Members {
		ids = append(ids, member.OSThread)
	}
	holders := slices.DeleteFunc(t.process.threadsWithIDs(ids), (*thread).awaitsTurn)
	isElsewhere := func(member *thread) bool { return member.barrier == nil || member.omp.Region != t.omp.Region }
	if slices.ContainsFunc(holders, isElsewhere) {
		return having(holders, isElsewhere)
	}
	return holders
}

// threadsWithIDs leaves out those that are not the application's.
func (p *process) threadsWithIDs(ids []int) []*thread {
	var threads []*thread
	for _, id := range ids {
		if t := p.threadByID(id); t != nil {
			threads = append(threads, t)
		}
	}
	return threads
}

// concludeLikelyCycle reports whether some blocked threads wait for each other's locks. That is no deadlock where an
// owner is only inferred, but it explains the stall better than the thread that could still unset a lock.
func (c *conclusion) concludeLikelyCycle() bool {
	cycle := having(c.blocked, (*thread).isInCycleOfLocks)
	if len(cycle) == 0 || (len(c.snapshot.Passes) == 1 && !c.singlePass) {
		return false
	}
	c.grounds = deadlockUnlessUnlocked
	c.blameThreads(cycle)
	return true
}

// isInCycleOfLocks follows the owners of OpenMP's locks, and reports whether they lead back through another thread.
func (t *thread) isInCycleOfLocks() bool {
	waiter := t
	for range t.process.threads {
		isHeldUp := waiter.State == Blocked && waiter.openMPWait().WaitsInProcess() && waiter.omp.Held
		if !isHeldUp || waiter.lock == nil || waiter.lock.owner == nil || waiter.lock.owner == waiter {
			return false
		}
		waiter = waiter.lock.owner
		if waiter == t {
			return true
		}
	}
	return false
}
