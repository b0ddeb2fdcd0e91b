package live

import (
	"errors"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/freezer"
	"github.com/rankscope/rankscope/internal/linux/linuxabi"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/target"
)

// Threads implements [target.Threads]. Registers are given only inside
// [Process.WhileStopped].
func (p *Process) Threads() ([]target.Thread, error) {
	if p.heldThreads != nil {
		return p.heldThreads, nil
	}
	observations, err := procfs.ObserveAll(p.pid, p.passedOver)
	if err != nil {
		return nil, explainAbsence(p.pid, err)
	}
	return p.threadsOf(observations), nil
}

func (p *Process) threadsOf(observations []procfs.Observation) []target.Thread {
	var threads []target.Thread
	for _, observation := range observations {
		if thread, alive := threadOf(observation); alive {
			threads = append(threads, thread)
		}
	}
	// The scheduler shows a frozen thread as one that sleeps.
	allRun := !slices.ContainsFunc(threads, func(thread target.Thread) bool {
		return thread.Activity != target.Runnable
	})
	p.frozen = !allRun && freezer.IsFrozen(p.livingThread)
	if p.frozen {
		for i := range threads {
			threads[i].Activity = target.Stopped
		}
	}
	linuxabi.SortThreads(threads, p.pid)
	return threads
}

// PassOver names threads that are from now on neither stopped nor listed, such
// as a runtime's idle helpers. That makes a stop shorter.
func (p *Process) PassOver(threads []int) { p.passedOver = threads }

// observe asks the scheduler about a thread, without stopping it.
func (p *Process) observe(tid int) (thread target.Thread, alive bool) {
	return threadOf(procfs.Observe(p.pid, tid))
}

func threadOf(o procfs.Observation) (thread target.Thread, alive bool) {
	if errors.Is(o.Err, procfs.ErrStuck) {
		return target.Thread{ID: o.ID, Activity: target.InIO}, true
	}
	if o.Err != nil || o.Stat.Dead() {
		return target.Thread{}, false
	}
	return target.Thread{
		ID:       o.ID,
		Activity: activityOf(o.Stat.State),
		CPUTime:  o.Stat.CPUTime,
		Channel:  o.Channel,
	}, true
}

// activityOf takes a state's letter, as in /proc/PID/stat.
func activityOf(state byte) target.Activity {
	switch state {
	case 'R':
		return target.Runnable
	case 'D', 'I':
		return target.InIO
	case 'T', 't':
		return target.Stopped
	default:
		return target.Sleeping
	}
}
