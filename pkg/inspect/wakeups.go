package inspect

// This file tells a thread that has slept since the last stop from one that was woken and sleeps in the same place
// again. Their stacks, and often their objects, are the same.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// wakeups is what the stops of one process have shown.
type wakeups struct {
	stops uint64
	// byThread is nil until a thread is in a wait that needs it.
	byThread map[int]wakeupCount
}

type wakeupCount struct {
	// sleeps is the kernel's count at the stop with that number.
	sleeps uint64
	stop   uint64
	// count leaves out the sleeps that the stops have caused.
	count uint32
}

// countWakeups must be called in each stop, because only then is the kernel's count exact.
func (s *sample) countWakeups() {
	s.wakeups.stops++
	if !s.runsHere() || !slices.ContainsFunc(s.threads, isInWaitThatRecurs) {
		return
	}
	counts := make(map[int]wakeupCount, len(s.stacks))
	for i, trace := range s.stacks {
		id := trace.Thread.ID
		if s.threads[i].helper || s.threads[i].inMPI || s.threads[i].awaitsGIL() {
			continue
		}
		if sleeps, known := procfs.Sleeps(id); known {
			counts[id] = s.wakeups.byThread[id].next(sleeps, s.wakeups.stops)
		}
	}
	s.wakeups.byThread = counts
}

func isInWaitThatRecurs(thread threadState) bool {
	if thread.wait == nil {
		return false
	}
	kind := thread.wait.Kind
	return kind != snapshot.Mutex && kind != snapshot.Joining && kind != snapshot.Spinning
}

func (c wakeupCount) next(sleeps, stop uint64) wakeupCount {
	// A sleeper gives up the processor once to stop, and once to sleep again.
	const sleepsPerStop = 2
	undisturbed := c.sleeps + sleepsPerStop*(stop-c.stop)
	if c.stop != 0 && sleeps > undisturbed {
		c.count += uint32(sleeps - undisturbed)
	}
	return wakeupCount{sleeps: sleeps, stop: stop, count: c.count}
}
