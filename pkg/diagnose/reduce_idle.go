package diagnose

// A thread that any other could wake may only have nothing to do. This file keeps such threads from taking the blame.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// mayBeIdle reports a blocked thread that is no sign of a stall: it waits for work, or for the end of a thread that
// takes part in work which is being handed on.
func (t *thread) mayBeIdle() bool {
	if !t.local || t.Wait == nil {
		return false
	}
	if t.localWait().Release != waits.ByThreadExit {
		// Nothing shows that a thread which spins has not had the lock in the meantime.
		return t.awaitsAnyThread() || t.Wait.Kind == snapshot.SpinLock
	}
	joined := t.process.threadByID(t.Wait.Thread)
	if t.Wait.Kind == snapshot.PythonJoin && joined != nil && joined.takesTurnsAtWork() {
		return true
	}
	takesPart := joined != nil && (joined.awaitsAnyThread() || joined.usesCPU() || joined.hasWoken())
	return takesPart && t.process.hasThread((*thread).wasHandedWork)
}

// takesTurnsAtWork reports a thread of Python that computes, or waits for the GIL while another does.
func (t *thread) takesTurnsAtWork() bool {
	if t.Wait == nil {
		return t.computes()
	}
	return t.Wait.Kind == snapshot.GIL && t.process.hasThread((*thread).computes)
}

// hasWoken reports whether a thread is known to have woken between the passes.
func (t *thread) hasWoken() bool {
	return t.countPasses(func(was *snapshot.Thread) bool { return was.Wakeups != t.Wakeups }) > 0
}

// wasHandedWork reports whether another thread has ended a wait of this one's between the passes.
func (t *thread) wasHandedWork() bool {
	var before *snapshot.Thread
	for was := range t.history {
		if before != nil && waits.OfThread(before.Wait).Release == waits.ByAnyThread && t.wasEnded(before, was) {
			return true
		}
		before = was
	}
	return false
}

// wasEnded takes the thread in two passes. A wait with a time limit also ends by itself, and only its object tells.
func (t *thread) wasEnded(before, after *snapshot.Thread) bool {
	if before.Wait.Timed {
		return after.Wait != nil && after.Wait.Object == before.Wait.Object && after.Wait.Turn != before.Wait.Turn
	}
	return after.Wait == nil || *after.Wait != *before.Wait || t.wokeSince(before)
}

// withoutIdleThreads takes out of each knot the threads that are in it only because any thread could wake them.
func withoutIdleThreads(knots []knot) []knot {
	for i := range knots {
		k := &knots[i]
		if slices.ContainsFunc(k.threads, (*thread).awaitsAnyThread) {
			markIdleThreads(k.threads)
			k.threads = having(k.threads, func(t *thread) bool { return !t.idle })
		}
	}
	return knots
}

type awaitedObject struct {
	process *process
	address target.Address
}

// markIdleThreads spares a thread that another waits for by name. If a process has only such waits, a pool is known by
// its several threads on one object, for which the main thread does not wait.
func markIdleThreads(threads []*thread) {
	waiters := map[awaitedObject]int{}
	mainAwaits := map[*process]target.Address{}
	hasOtherWait := map[*process]bool{}
	awaited := map[*thread]bool{}
	for _, t := range threads {
		hasOtherWait[t.process] = hasOtherWait[t.process] || !t.awaitsAnyThread()
		for _, id := range t.WaitsForThreads {
			awaited[t.process.threadByID(id)] = true
		}
		if t.awaitsAnyThread() {
			waiters[awaitedObject{t.process, t.Wait.Object}]++
		}
		if t.awaitsAnyThread() && t.isMain() {
			mainAwaits[t.process] = t.Wait.Object
		}
	}
	for _, t := range having(threads, (*thread).awaitsAnyThread) {
		ofMain, mainWaits := mainAwaits[t.process]
		isOfGroup := waiters[awaitedObject{t.process, t.Wait.Object}] > 1 && t.Wait.Kind != snapshot.ThreadBarrier
		isOfPool := isOfGroup && mainWaits && ofMain != t.Wait.Object
		t.idle = (hasOtherWait[t.process] || isOfPool) && !awaited[t]
	}
}
