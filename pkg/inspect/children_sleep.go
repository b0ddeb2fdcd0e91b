package inspect

// Two healthy processes that talk through pipes can each be caught waiting for the other, in pass after pass. This
// file gathers the evidence that tells a deadlock from that: all their threads have slept at one time, and on until
// they were read.

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// sleepWatch follows the threads of a process that wait for other processes, from one pass to the next.
type sleepWatch struct {
	threads []int
	// asleepAt has the processor time of those that slept before the pass began.
	asleepAt map[int]time.Duration
}

// watchSleepers notes the processor time of the waiting threads, once they sleep again after the last stop.
func (c *capture) watchSleepers() {
	const (
		poll    = time.Millisecond
		longest = 40 * time.Millisecond
	)
	pending := slices.DeleteFunc(c.everyMember(), func(m *member) bool { return len(m.sleep.threads) == 0 })
	for start := time.Now(); len(pending) > 0 && time.Since(start) < longest; time.Sleep(poll) {
		pending = slices.DeleteFunc(pending, (*member).noteSleep)
	}
}

// everyMember lists the job's processes, and the children of the last pass.
func (c *capture) everyMember() []*member {
	return slices.Concat(c.members, c.children)
}

// noteSleep reports whether the watched threads sleep as they did at the last call. The kernel shows a thread as
// asleep a moment before it has counted all its time.
func (m *member) noteSleep() (isSettled bool) {
	source, ok := m.target.(target.Threads)
	if !ok {
		return true
	}
	before := m.sleep.asleepAt
	m.sleep.asleepAt = map[int]time.Duration{}
	isSettled = true
	// The next pass reports a process whose threads cannot be listed.
	threads, _ := source.Threads()
	for _, thread := range threads {
		if !slices.Contains(m.sleep.threads, thread.ID) {
			continue
		}
		if sleeps(thread.Activity) {
			m.sleep.asleepAt[thread.ID] = thread.CPUTime
		}
		isSettled = isSettled && thread.Activity != target.Runnable && before[thread.ID] == thread.CPUTime
	}
	return isSettled
}

func sleeps(activity target.Activity) bool {
	return activity == target.Sleeping || activity == target.InIO
}

// markUndisturbed marks the threads of a new sample that have not woken, and chooses those to watch next.
//
// Evidence: the thread slept both then and just before its stop, and has not used a nanosecond in between. A kernel
// that counts only ticks of the clock proves nothing.
func (m *member) markUndisturbed(threads []snapshot.Thread) {
	const clockTick = 10 * time.Millisecond
	var waiting []int
	for i := range threads {
		thread := &threads[i]
		if len(peersOf(thread)) == 0 || thread.System.Timed {
			continue
		}
		waiting = append(waiting, thread.ID)
		isExact := thread.CPUTime%clockTick != 0
		thread.Undisturbed = isExact && sleeps(thread.Activity) && m.sleep.asleepAt[thread.ID] == thread.CPUTime
	}
	m.sleep = sleepWatch{threads: waiting}
}
