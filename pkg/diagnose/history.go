package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func threadIn(look *snapshot.Process, id int) *snapshot.Thread {
	if i := slices.IndexFunc(look.Threads, func(t snapshot.Thread) bool { return t.ID == id }); i >= 0 {
		return &look.Threads[i]
	}
	return nil
}

// before returns the thread and its process as they were in the pass before the last.
func (t *thread) before() (*snapshot.Thread, *snapshot.Process) {
	if len(t.process.earlier) == 0 {
		return nil, nil
	}
	look := t.process.earlier[len(t.process.earlier)-1]
	return threadIn(look, t.ID), look
}

// ranBetween reports whether a thread that could have moved on between two looks would have.
func ranBetween(before, after *snapshot.Thread) bool {
	return after.Activity == target.Sleeping || after.CPUTime-before.CPUTime >= ChanceToRun
}

// stayedInCall reports whether a thread was in the same call, for the same
// requests, in the last two passes. The same stack twice would prove nothing,
// but a request gets a new sequence number each time it is used.
func (a *analysis) stayedInCall(t *thread) bool {
	if a.frozen {
		return true
	}
	before, look := t.before()
	if before == nil || before.Call == nil || !ranBetween(before, t.Thread.Thread) {
		return false
	}
	was, is := before.Call, t.Call
	if was.Inner != is.Inner || was.State != is.State || was.Awaits.Others != is.Awaits.Others || was.Awaits.Freed != is.Awaits.Freed || !slices.Equal(was.Awaits.Requests, is.Awaits.Requests) ||
		a.snapshot.Stacks[before.Stack].Site != t.Site {
		return false
	}
	if len(t.awaits) == 0 || look.MPI == t.process.MPI {
		return true
	}
	earlier := operations{look: look}
	return !slices.ContainsFunc(t.awaits, func(op operation) bool {
		old, _ := earlier.find(op.Request)
		return old.Operation == nil || old.comm.ID != op.comm.ID || old.Envelope != op.Envelope && !op.Inferred ||
			old.Sequence != op.Sequence || old.Status != op.Status || old.Moved != op.Moved
	})
}

// unchangedLooks counts the looks before the last in which a thread was in the same wait, going back until one differs.
func (t *thread) unchangedLooks() (count int) {
	later := t.Thread.Thread
	for _, look := range slices.Backward(t.process.earlier) {
		was := threadIn(look, t.ID)
		if was == nil || !t.sameLocalWait(was, look) || (was.Call == nil) != (t.Call == nil) {
			break
		}
		// Another thread may change the stack of one whose requests prove that it waits.
		if t.Call != nil && (was.Call.Inner != t.Call.Inner || len(t.awaits) == 0 && (was.Fingerprint != t.Fingerprint || !ranBetween(was, later))) {
			break
		}
		count, later = count+1, was
	}
	return count
}

func (t *thread) sameLocalWait(was *snapshot.Thread, look *snapshot.Process) bool {
	if t.Call != nil && !t.waitsLocally() {
		return true
	}
	if t.omp == nil || !t.omp.State.Waits() {
		return was.Wait != nil && t.Wait != nil && *was.Wait == *t.Wait
	}
	omp := look.OpenMP.Thread(t.ID)
	return omp != nil && omp.State == t.omp.State && omp.Barrier == t.omp.Barrier && omp.Lock == t.omp.Lock && omp.Progress == t.omp.Progress &&
		look.OpenMP.Region(omp.Region).Address == t.process.OpenMP.Region(t.omp.Region).Address
}

// unchangedFor is the time that unchangedLooks covers.
func (t *thread) unchangedFor() time.Duration {
	if count, earlier := t.unchangedLooks(), t.process.earlier; count > 0 {
		return t.process.Time.Sub(earlier[len(earlier)-count].Time)
	}
	return 0
}

// countLooks counts the looks, the last included, in which a thread passes a test.
func (t *thread) countLooks(test func(*snapshot.Thread) bool) (count int) {
	for _, look := range append(slices.Clip(t.process.earlier), t.process.Process.Process) {
		if was := threadIn(look, t.ID); was != nil && test(was) {
			count++
		}
	}
	return count
}

// mostlyIdle tells a call that waits from one that copies or computes. A loop that spins is not always caught giving way.
func (t *thread) mostlyIdle() bool {
	return 2*t.countLooks(func(was *snapshot.Thread) bool { return was.Call != nil && was.Call.Idles }) > len(t.process.earlier)
}

func (t *thread) hasLeftMPI() bool {
	return t.countLooks(func(was *snapshot.Thread) bool { return was.Call != nil }) > 0
}

func (t *thread) timesSpinning() int {
	if t.Wait == nil || t.Wait.Kind != snapshot.Spinning {
		return 0
	}
	return t.countLooks(func(was *snapshot.Thread) bool { return was.Wait != nil && *was.Wait == *t.Wait })
}

// polls reports whether a thread was seen testing for something. One that
// sleeps between its tests is caught inside MPI only now and then.
func (a *analysis) polls(t *thread) bool { return a.timesPolling(t) > 0 }

func (a *analysis) timesPolling(t *thread) int {
	times := t.countLooks(func(was *snapshot.Thread) bool { return was.Call != nil && was.Call.State == mpi.CallPolling })
	// A probe that finds nothing still takes a place in the order of receives.
	if p := t.process; t == &p.threads[0] && len(p.earlier) > 0 && !p.inMPI() && !p.progressed() {
		if sumPosted(p.earlier[0]) != sumPosted(p.Process.Process) {
			times += len(p.earlier)
		}
	}
	return times
}

func sumPosted(look *snapshot.Process) (sum mpi.Value) {
	for i := range look.Communicators() {
		sum += look.MPI.Communicators[i].Posted
	}
	return sum
}

// progressed reports whether any message or request of the process has advanced.
func (p *process) progressed() bool {
	return slices.ContainsFunc(p.earlier, func(look *snapshot.Process) bool {
		return look.MPI != p.MPI && traffic(look) != traffic(p.Process.Process) || (p.State == snapshot.Exited) != (look.State == snapshot.Exited)
	})
}

// traffic folds everything that changes when communication advances.
func traffic(look *snapshot.Process) (digest uint64) {
	fold := func(value uint64) { digest = (digest ^ value) * 0x100000001b3 }
	if look.MPI != nil {
		fold(uint64(look.MPI.Info.Activity))
	}
	for i := range look.Communicators() {
		comm := &look.MPI.Communicators[i]
		fold(1)
		for _, channel := range comm.Channels {
			if channel.Sent != 0 || channel.Received != 0 {
				fold(uint64(channel.Peer)<<32 | uint64(channel.Sent)<<16 | uint64(channel.Received))
			}
		}
		for _, items := range [][]mpi.Operation{comm.Sends.Items, comm.Receives.Items, comm.Unexpected.Items} {
			for j := range items {
				if op := &items[j]; op.Kind != mpi.Probe {
					fold(uint64(op.Sequence) + 1)
					fold(uint64(op.Moved)<<8 | uint64(op.Status))
				}
			}
		}
	}
	return digest
}

// changesCalls reports whether any thread was seen to go from one blocking call to another.
func (a *analysis) changesCalls() bool {
	for t := range a.threads {
		var first *mpi.Call
		if t.countLooks(func(was *snapshot.Thread) bool {
			if was.Call == nil || was.Call.State == mpi.CallPolling || was.Call.Name == "" {
				return false
			}
			first = cmp.Or(first, was.Call)
			return was.Call.Name != first.Name
		}) > 0 {
			return true
		}
	}
	return false
}

// looksShareAMoment goes by the nodes' own clocks.
func (a *analysis) looksShareAMoment() bool {
	var start, end time.Time
	for i := range a.processes {
		if p := &a.processes[i]; p.State == snapshot.Live && len(p.earlier) > 0 {
			if first := p.earlier[0].Time; first.After(start) {
				start = first
			}
			if end.IsZero() || p.Time.Before(end) {
				end = p.Time
			}
		}
	}
	return !start.After(end)
}

const readApart = "its nodes may have been read at different times, and the library keeps no counters that would join them. Use --slurm or --hosts, or capture all nodes at once"
