package inspect

import (
	"context"
	"maps"
	"time"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/target"
)

// letPollersWake waits until the loops that a report blames have woken and tested once more. One that sleeps for a
// second can have slept through all passes so far, with its message waiting. The report may be nil.
func (c *capture) letPollersWake(ctx context.Context, report *diagnose.Report) {
	const (
		interval = 10 * time.Millisecond
		// With the time that the passes take, this is more than a second.
		longest = 750 * time.Millisecond
	)
	sleepers := sleepingCulprits(report)
	deadline := time.Now().Add(longest)
	var first map[int]time.Duration
	for len(sleepers) > 0 && time.Now().Before(deadline) && ctx.Err() == nil {
		// The first reading waits too, since a thread needs the processor to go back to sleep after a stop.
		time.Sleep(interval)
		used := c.processorTimes(sleepers)
		if first == nil {
			first = used
		}
		maps.DeleteFunc(sleepers, func(id int, _ bool) bool { return used[id] != first[id] })
	}
}

// sleepingCulprits gives the ids of the threads.
func sleepingCulprits(report *diagnose.Report) map[int]bool {
	if report == nil {
		return nil
	}
	sleepers := map[int]bool{}
	for _, process := range report.Processes {
		for _, thread := range process.Threads {
			if thread.Culprit && thread.Poll != nil && thread.Poll.Sleeps {
				sleepers[thread.ID] = true
			}
		}
	}
	return sleepers
}

// processorTimes reads the processes that have one of some threads.
func (c *capture) processorTimes(wanted map[int]bool) map[int]time.Duration {
	used := map[int]time.Duration{}
	for _, m := range c.members {
		source, ok := m.target.(target.Threads)
		if !ok || m.process == nil || !m.process.hasAnyThread(wanted) {
			continue
		}
		threads, _ := source.Threads()
		for _, thread := range threads {
			used[thread.ID] = thread.CPUTime
		}
	}
	return used
}

func (p *Process) hasAnyThread(ids map[int]bool) bool {
	for _, trace := range p.stacks {
		if ids[trace.Thread.ID] {
			return true
		}
	}
	return false
}
