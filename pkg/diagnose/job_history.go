package diagnose

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// threadIn gives nil if a sample has no such thread.
func threadIn(sample *snapshot.Process, id int) *snapshot.Thread {
	for i := range sample.Threads {
		if sample.Threads[i].ID == id {
			return &sample.Threads[i]
		}
	}
	return nil
}

// history yields the thread as each pass saw it, from the oldest to the last.
func (t *thread) history(yield func(*snapshot.Thread) bool) {
	for _, sample := range t.process.earlier {
		if was := threadIn(sample, t.ID); was != nil && !yield(was) {
			return
		}
	}
	yield(t.sample())
}

// countPasses counts the passes, the last included, in which the thread passes a test.
func (t *thread) countPasses(test func(*snapshot.Thread) bool) int {
	count := 0
	for was := range t.history {
		if test(was) {
			count++
		}
	}
	return count
}

// hadChanceToRun reports whether a thread would have moved on between two passes, had it been able to.
func hadChanceToRun(before, after *snapshot.Thread) bool {
	// Evidence: it has used the processor, or it has slept and was not stopped or frozen for part of the time.
	slept := after.Activity == target.Sleeping || after.JustWoke
	sleptByChoice := slept && before.Activity != target.Stopped
	return sleptByChoice || after.CPUTime-before.CPUTime >= ChanceToRun
}

// stayedInCall reports whether a thread was in the same call, for the same requests, in the last two passes. The same
// stack twice would prove nothing, but a request gets a new sequence number each time it is used.
func (j *job) stayedInCall(t *thread) bool {
	if j.singlePass {
		return true
	}
	earlier := t.process.earlier
	if len(earlier) == 0 {
		return false
	}
	previous := earlier[len(earlier)-1]
	was := threadIn(previous, t.ID)
	if was == nil || was.Call == nil || !hadChanceToRun(was, t.sample()) {
		return false
	}
	// The user's line would be weaker evidence: a library can make many calls for it.
	sameSite := j.snapshot.Stacks[was.Stack].Site == j.snapshot.Stacks[t.Stack].Site
	return sameSite && sameCall(was.Call, t.Call) && t.awaitsUnchangedSince(previous)
}

func sameCall(was, is *mpi.Call) bool {
	sameAwaits := was.Awaits.Others == is.Awaits.Others &&
		was.Awaits.Freed == is.Awaits.Freed &&
		slices.Equal(was.Awaits.Requests, is.Awaits.Requests)
	return was.Inner == is.Inner && was.State == is.State && sameAwaits
}

// awaitsUnchangedSince reports whether each awaited operation was in an earlier sample, and has not advanced since.
func (t *thread) awaitsUnchangedSince(sample *snapshot.Process) bool {
	if sample.MPI == t.process.MPI {
		return true
	}
	var earlier requestIndex
	for _, op := range t.awaits {
		was, found := earlier.findOperation(sample, op.Request)
		if !found || !sameOperation(was, op) {
			return false
		}
	}
	return true
}

func sameOperation(was, is operation) bool {
	// An inferred envelope may come from the receiver, which an earlier pass need not have shown.
	sameEnvelope := was.comm.ID == is.comm.ID && (was.Envelope == is.Envelope || is.Inferred)
	sameProgress := was.Status == is.Status && was.Moved == is.Moved
	return sameEnvelope && was.Sequence == is.Sequence && sameProgress
}

// unchangedPasses counts the passes before the last in which a thread was in the same wait. It goes back until one
// differs.
func (t *thread) unchangedPasses() int {
	count := 0
	later := t.sample()
	for _, sample := range slices.Backward(t.process.earlier) {
		was := threadIn(sample, t.ID)
		if was == nil || !t.sameLocalWait(was, sample) || !t.samePlaceInMPI(was, later) {
			break
		}
		count++
		later = was
	}
	return count
}

// waitedThroughout reports whether a thread was in the same wait in every pass. A first pass that has only caught it
// between two sleeps of that wait counts as one of those.
func (t *thread) waitedThroughout() bool {
	unchanged := t.unchangedPasses()
	if unchanged > 0 && t.mayHaveBeenCaughtAwakeAtFirst() {
		unchanged++
	}
	return unchanged >= len(t.process.earlier)
}

// mayHaveBeenCaughtAwakeAtFirst reports a waiter for the GIL that the first pass shows in no wait.
//
// Such a thread wakes every few milliseconds. A later pass that meets this moment is taken again, because the reader
// has seen by then where the thread sleeps. The first pass has nothing to recognise the moment by.
func (t *thread) mayHaveBeenCaughtAwakeAtFirst() bool {
	if t.Wait == nil || t.Wait.Kind != snapshot.GIL {
		return false
	}
	first := threadIn(t.process.earlier[0], t.ID)
	return first != nil && first.Wait == nil && first.Call == nil
}

// unchangedFor is the time that unchangedPasses covers.
func (t *thread) unchangedFor() time.Duration {
	count := t.unchangedPasses()
	if count == 0 {
		return 0
	}
	earlier := t.process.earlier
	return t.process.Time.Sub(earlier[len(earlier)-count].Time)
}

// samePlaceInMPI compares the thread's call with that of an earlier pass. later is the thread in the pass after that.
func (t *thread) samePlaceInMPI(was, later *snapshot.Thread) bool {
	switch {
	case was.Call == nil || t.Call == nil:
		return was.Call == nil && t.Call == nil
	case was.Call.Inner != t.Call.Inner, was.Call.State == mpi.CallInKernel:
		return false
	case len(t.awaits) > 0:
		// Its requests prove that it waits, and another thread may well change its stack.
		return true
	default:
		return was.Fingerprint == t.Fingerprint && hadChanceToRun(was, later)
	}
}

// sameLocalWait compares the thread's wait within its process with that of an earlier sample.
func (t *thread) sameLocalWait(was *snapshot.Thread, sample *snapshot.Process) bool {
	switch {
	case t.awaitsProcess():
		return sameSystemWait(was.System, t.System)
	case t.openMPWait().WaitsInProcess():
		return t.sameOpenMPWait(sample)
	case t.Call != nil && !t.localWait().WaitsInProcess():
		// It waits only in MPI.
		return true
	default:
		return t.sameThreadWait(was)
	}
}

func (t *thread) sameThreadWait(was *snapshot.Thread) bool {
	if was.Wait == nil || t.Wait == nil {
		return false
	}
	if was.Wait.Kind == snapshot.GIL && t.Wait.Kind == snapshot.GIL {
		// Turn counts how often the GIL has changed hands, so an equal one shows that the waiter has not had it.
		// The holder is not compared: while that thread runs, one pass may be sure of it and the next only infer it.
		return was.Wait.Object == t.Wait.Object && was.Wait.Turn == t.Wait.Turn
	}
	if was.Wait.Kind == snapshot.Spinning && t.Wait.Kind == snapshot.Spinning {
		// Debug information may name a variable at only some places of the loop.
		return was.Wait.Object == t.Wait.Object && was.Wait.Turn == t.Wait.Turn
	}
	return *was.Wait == *t.Wait && !t.wokeSince(was)
}

// wasHandedLock reports whether a thread that an OpenMP lock kept waiting in an earlier pass may now take it. Threads
// that take turns at a lock are nearly always in the call, also the one whose turn it is.
func (t *thread) wasHandedLock() bool {
	if t.omp == nil || t.omp.Held || t.omp.Lock == 0 {
		return false
	}
	// Whether a thread waits for its own lock shows only at some instructions.
	if lock := t.process.OpenMP.Lock(t.omp); lock == nil || lock.Owner == t.ID {
		return false
	}
	return slices.ContainsFunc(t.process.earlier, func(sample *snapshot.Process) bool {
		was := sample.OpenMP.Thread(t.ID)
		return was != nil && was.Held && was.Lock == t.omp.Lock
	})
}

func (t *thread) sameOpenMPWait(sample *snapshot.Process) bool {
	was := sample.OpenMP.Thread(t.ID)
	if was == nil {
		return false
	}
	sameConstruct := was.State == t.omp.State && was.Barrier == t.omp.Barrier && was.Lock == t.omp.Lock
	if !sameConstruct || was.Progress != t.omp.Progress {
		return false
	}
	// The ids of regions hold for one sample only, but their addresses last.
	return sample.OpenMP.Region(was.Region).Address == t.process.OpenMP.Region(t.omp.Region).Address
}

// mostlyIdle tells a call that waits from one that copies or computes. Most passes are enough, because a loop that
// spins is not always caught giving way.
func (t *thread) mostlyIdle() bool {
	idle := t.countPasses(func(was *snapshot.Thread) bool {
		return was.Call != nil && was.Call.Idles
	})
	return t.isMostPasses(idle)
}

// isMostPasses reports whether a number is at least half of the passes that saw the thread's process.
func (t *thread) isMostPasses(count int) bool {
	return 2*count > len(t.process.earlier)
}

func (t *thread) wasSeenInMPI() bool {
	return t.countPasses(func(was *snapshot.Thread) bool { return was.Call != nil }) > 0
}

// spinsThroughout reports whether every pass saw the thread in the same spin.
func (t *thread) spinsThroughout() bool {
	return t.spins() && t.countPasses(t.sameThreadWait) > len(t.process.earlier)
}

// changedCalls reports whether the thread was seen in two different blocking calls.
func (t *thread) changedCalls() bool {
	first := ""
	for was := range t.history {
		switch {
		case was.Call == nil || was.Call.State == mpi.CallPolling || was.Call.Name == "":
			// It is in no blocking call that has a name.
		case first == "":
			first = was.Call.Name
		case was.Call.Name != first:
			return true
		}
	}
	return false
}
