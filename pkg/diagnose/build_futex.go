package diagnose

// This file has the waits on a futex beyond a plain mutex and a join. Of most, nothing records who will end them.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// awaitsAnyThread reports a wait that any thread could end. An idle thread of a pool looks just the same.
func (t *thread) awaitsAnyThread() bool {
	return t.localWait().Release == waits.ByAnyThread
}

// canBeInterrupted reports whether the program's code could run in a process while all its threads sleep.
func (p *process) canBeInterrupted() bool {
	return p.Abilities.HandlesSignals || p.Abilities.IsCalledBack
}

// waitCanEndAlone reports whether a thread's wait outside OpenMP can end although no thread of the process acts.
func (t *thread) waitCanEndAlone() bool {
	if t.Wait == nil || t.openMPWait().WaitsInProcess() {
		return false
	}
	isInterruptible := t.localWait().Interruptible && t.process.canBeInterrupted()
	kernelCanEnd := t.Wait.Timed || t.Wait.Robust
	return kernelCanEnd || t.Wait.Shared || isInterruptible || t.pythonCodeCanInterrupt()
}

// markAbleToWake makes a sink of a thread whose wait can end alone. It takes the blame only if no thread that it waits
// for does.
func (t *thread) markAbleToWake() {
	t.ableToWake = true
	t.local = len(t.WaitsForThreads) > 0
	t.node.markSink(sinkWorking)
	hasOwner := t.local || (t.lock != nil && t.lock.owner != nil)
	othersMayHoldItUp := t.process.hasThread(func(other *thread) bool { return other != t && !other.awaitsAnyThread() })
	mayBeIdle := (othersMayHoldItUp || !t.isMain()) && !t.Wait.Shared
	t.node.lastResort = mayBeIdle || (hasOwner && !t.holdsOwnLock())
}

// behindSink gives the needs to which blame goes on from a sink.
func (n *node) behindSink() []*node {
	if n.lastResort && n.thread != nil && n.thread.ableToWake {
		return n.needs
	}
	return nil
}

// isKeptByOwner reports a thread that could wake, but has waited in every pass for one that is in no wait. An owner
// that is blocked shows the stall by itself.
func (t *thread) isKeptByOwner() bool {
	if !t.ableToWake || t.lock == nil || t.lock.owner == nil {
		return false
	}
	owner := t.lock.owner
	return owner.node.runnable && !owner.ableToWake && t.waitedThroughout()
}

// wokeSince reports whether a thread has been woken since an earlier pass, although it is in the same wait again.
func (t *thread) wokeSince(was *snapshot.Thread) bool {
	kind := waits.OfThread(t.Wait)
	switch {
	case kind.Release != waits.ByAnyThread && kind.Release != waits.ByHolder:
		return false
	case t.Wait.Timed:
		// A loop that tries again whenever its time is up still waits for the same thing.
		return false
	case t.process.Abilities.HandlesSignals && t.Wait.Kind != snapshot.Semaphore && t.Wait.Kind != snapshot.Futex:
		// A timer's signal wakes a thread too. Only of those two does nothing else tell one wait from the next.
		return false
	default:
		return was.Wakeups != t.Wakeups
	}
}

// anyThreadWait is the condition for a condition variable, a semaphore or the like to be signalled.
//
// Evidence: the thread sleeps without a time limit on a word that no other process can wake, and no handler or callback
// can run. pthread_cancel takes a thread that acts too. glibc's threads for timers and aio count as the application's.
func (b *builder) anyThreadWait(t *thread) *node {
	if t.omp != nil && t.omp.Busy {
		// The wait is the OpenMP runtime's own.
		return b.mayResolve(b.anyThreadOf(t.process))
	}
	return b.anyThreadOf(t.process)
}

// holderWait is the condition for a lock other than a mutex to be released.
//
// Evidence: that of anyThreadWait, and only a lock's holder releases it. One that is not recorded may be any.
func (b *builder) holderWait(t *thread, kind waits.Kind) *node {
	p := t.process
	owner := p.threadByID(t.Wait.Thread)
	t.lock = lockOf(t.Wait, kind)
	t.lock.owner = owner
	t.lock.ownerInferred = owner != nil && t.Wait.Inferred
	isRecorded := owner != nil && !t.lock.ownerInferred
	switch {
	case p.isLibraryThread(t.Wait.Thread):
		return b.addSink(sinkOutside, p, phraseLibraryThread)
	case t.Wait.Shared && owner == nil:
		return b.ownerInOtherProcess(t)
	case isRecorded && (owner != t || kind.Internal):
		return b.anyOf(append(b.anyTaskFor(owner), t.awaitOwner()))
	case kind.Internal && p.libraryThreadMayRun():
		return b.anyOf([]*node{b.releaseByAnyThread(t), b.lastResortOutside(p, phraseLibraryThread)})
	default:
		return b.releaseByAnyThread(t)
	}
}

func (b *builder) lastResortOutside(p *process, detail string) *node {
	sink := b.addSink(sinkOutside, p, detail)
	sink.lastResort = true
	return sink
}

// libraryThreadMayRun reports whether a helper or an idle worker could be inside the C library, with one of its locks.
// One that sleeps outside it holds none, and one that sleeps inside waits like any other thread.
func (p *process) libraryThreadMayRun() bool {
	return slices.ContainsFunc(p.sample().Threads, func(other snapshot.Thread) bool {
		return other.Activity != target.Sleeping && p.threadByID(other.ID) == nil
	})
}

// ownerInOtherProcess is the condition for a shared lock to be released that no thread of the waiter's process is
// known to hold. It only passes on the blame.
func (b *builder) ownerInOtherProcess(t *thread) *node {
	owner := b.threadOnHost(t.process.Host, t.Wait.Thread)
	if owner == nil {
		return b.anyThreadOf(t.process)
	}
	t.lock.owner = owner
	t.lock.ownerInferred = t.Wait.Inferred
	if owner.process.Rank.IsNumber() {
		t.WaitsFor = []mpi.Value{owner.process.Rank}
	}
	return owner.node
}

// hostThread is unique in a job.
type hostThread struct {
	host string
	id   int
}

// threadOnHost gives nil for a thread that is not of the job.
func (b *builder) threadOnHost(host string, id int) *thread {
	if b.threadsByHost == nil {
		b.threadsByHost = map[hostThread]*thread{}
		for t := range b.threads {
			b.threadsByHost[hostThread{t.process.Host, t.ID}] = t
		}
	}
	return b.threadsByHost[hostThread{host, id}]
}
