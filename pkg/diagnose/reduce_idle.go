package diagnose

// A thread that any other could wake may only have nothing to do. This file keeps such threads from taking the blame.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// mayBeIdle reports a blocked thread that is no sign of a stall: it waits for work, or for the end of a thread that
// takes part in work which is being handed on.
func (t *thread) mayBeIdle() bool {
	if !t.local {
		return false
	}
	if t.localWait().Release != waits.ByThreadExit {
		return t.awaitsAnyThread()
	}
	joined := t.process.threadByID(t.Wait.Thread)
	takesPart := joined != nil && (joined.awaitsAnyThread() || joined.usesCPU() || joined.hasWoken())
	return takesPart && t.process.hasThread((*thread).wasHandedWork)
}

// hasWoken reports whether a thread is known to have woken between the passes.
func (t *thread) hasWoken() bool {
	return t.countPasses(func(was *snapshot.Thread) bool { return was.Wakeups != t.Wakeups }) > 0
}

// wasHandedWork reports whether another thread has ended a wait of this one's between the passes.
func (t *thread) wasHandedWork() bool {
	var before *snapshot.Thread
	for was := range t.history {
		if before != nil && isUntimedWaitForWork(before.Wait) && !isSameSleep(before, was) {
			return true
		}
		before = was
	}
	return false
}

func isUntimedWaitForWork(wait *snapshot.Wait) bool {
	return waits.OfThread(wait).Release == waits.ByAnyThread && !wait.Timed
}

func isSameSleep(before, after *snapshot.Thread) bool {
	return after.Wait != nil && *after.Wait == *before.Wait && after.Wakeups == before.Wakeups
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

// markIdleThreads spares a thread that another waits for by name. Of a process that has only such waits, none can be
// told from the rest.
func markIdleThreads(threads []*thread) {
	hasOtherWait := map[*process]bool{}
	awaited := map[*thread]bool{}
	for _, t := range threads {
		hasOtherWait[t.process] = hasOtherWait[t.process] || !t.awaitsAnyThread()
		for _, id := range t.WaitsForThreads {
			awaited[t.process.threadByID(id)] = true
		}
	}
	for _, t := range threads {
		t.idle = t.awaitsAnyThread() && hasOtherWait[t.process] && !awaited[t]
	}
}
