package diagnose

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// This file has the evidence that a thread gets on, without which a job is not called running.

// computes reports whether a thread uses the processor for the application's own work.
func (t *thread) computes() bool {
	switch {
	case !t.isOutsideWaits(), t.spinsThroughout():
		return false
	case t.Activity == "" || t.Activity == target.Stopped:
		// Nothing tells of its use of the processor, but it is not asleep in the kernel.
		return t.System == nil && t.Wait == nil
	default:
		return t.usesCPU()
	}
}

// isOutsideWaits also holds for a thread at work that tests its requests now and then.
func (t *thread) isOutsideWaits() bool {
	return t.node.sink == sinkWorking || (t.node.sink == sinkPolling && !t.polls())
}

// usesCPU reports whether a thread has had a tenth of a processor since the first pass. On a crowded node it may get
// less, so it also counts if no look has found it asleep. A loop that naps waits its turn there too, but not always.
func (t *thread) usesCPU() bool {
	runnableNow := t.Activity == target.Runnable
	if len(t.process.earlier) == 0 {
		return runnableNow
	}
	oldest := t.process.earlier[0]
	was := threadIn(oldest, t.ID)
	if was == nil {
		return runnableNow
	}
	elapsed := max(t.process.Time.Sub(oldest.Time), time.Millisecond)
	wantsCPU := func(was *snapshot.Thread) bool { return was.Activity == target.Runnable && !was.JustWoke }
	return t.CPUTime-was.CPUTime > elapsed/10 || t.countPasses(wantsCPU) > len(t.process.earlier)
}

// getsOn reports whether a thread computes, or has gone on between the passes.
func (t *thread) getsOn() bool {
	switch {
	case t.computes(), t.isNew():
		return true
	case t.finalizing:
		return t.countPasses(isOutsideFinalize) > 0
	case t.System != nil && t.System.Timed:
		// It wakes by itself, and goes back to sleep.
		return t.changedPlaces() || t.wasHandedWork()
	case t.localWait().WaitsInProcess():
		return !t.waitedThroughout()
	default:
		return t.changedPlaces()
	}
}

func isOutsideFinalize(t *snapshot.Thread) bool {
	return t.Call == nil || calls.Lookup(t.Call.Name).Class != calls.Finalize
}

func (t *thread) isNew() bool {
	earlier := t.process.earlier
	return len(earlier) > 0 && threadIn(earlier[0], t.ID) == nil
}

// changedPlaces reports whether a thread has left a wait in the kernel, or has moved on to another. A loop that naps
// until something happens is now and then caught awake, which is no such change.
func (t *thread) changedPlaces() bool {
	// The kernel is asked for a thread's state just before the stop, so one that naps may have woken since.
	naps := 2*t.countPasses(isInShortNap) > len(t.process.earlier)+1
	var first *snapshot.Thread
	for was := range t.history {
		switch {
		case was.Activity == target.Runnable, naps && !isInShortNap(was):
			// It is between two waits.
		case first == nil:
			first = was
		case was.Stack != first.Stack, transferredBy(was) != transferredBy(first), awaitsOtherChild(first, was):
			return true
		}
	}
	return false
}

func isInShortNap(t *snapshot.Thread) bool {
	const longest = 20 * time.Millisecond
	return t.System != nil && t.System.Timed && t.System.Limit > 0 && t.System.Limit <= longest
}

func transferredBy(t *snapshot.Thread) uint64 {
	if t.System == nil {
		return 0
	}
	return t.System.Transferred
}

// wasStarved reports a thread that has wanted the processor between the last two passes, and did not get it.
func (t *thread) wasStarved() bool {
	earlier := t.process.earlier
	if len(earlier) == 0 {
		return false
	}
	was := threadIn(earlier[len(earlier)-1], t.ID)
	return was != nil && was.Stack == t.Stack && !hadChanceToRun(was, t.sample())
}

// pacesItself reports a thread of a program without MPI that sleeps for a set time. Such a program has no counters,
// so one that sleeps between its steps cannot be told from one that sleeps for good.
func (t *thread) pacesItself() bool {
	if t.process.MPI != nil || t.process.Rank.IsNumber() || t.node.sink != sinkWorking {
		return false
	}
	if t.System == nil {
		// The snapshot does not say what it sleeps in.
		return t.Wait == nil && t.Activity != target.InIO
	}
	return t.sleepsForSetTime()
}

// sleepsForSetTime also holds for a select on nothing, which is how older Pythons sleep.
func (t *thread) sleepsForSetTime() bool {
	call := t.System
	if call == nil || !call.Timed {
		return false
	}
	selectsNothing := strings.Contains(call.Name, "select") && call.Complete && len(call.Objects) == 0
	return selectsNothing || strings.HasSuffix(call.Name, "nanosleep")
}

// mayBeInUnreadOpenMP reports a thread that may spin in a wait of an OpenMP runtime which cannot be read. One that is
// linked into the program has the program's name, and only a source line tells the program's own code from it.
func (j *job) mayBeInUnreadOpenMP(t *thread) bool {
	if !t.process.hasUnreadOpenMP() {
		return false
	}
	frames := j.stackOf(t).Frames
	first := slices.IndexFunc(frames, func(frame snapshot.Frame) bool { return frame.Application || frame.InOpenMP })
	if first < 0 {
		return true
	}
	frame := frames[first]
	isLinkedIn := path.Base(frame.Module) == t.process.OpenMP.Info.Implementation
	return frame.InOpenMP || (isLinkedIn && frame.Line == 0)
}
