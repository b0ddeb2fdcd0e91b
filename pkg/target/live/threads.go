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
	tids, err := p.threadIDs()
	if err != nil {
		return nil, explainAbsence(p.pid, err)
	}
	var threads []target.Thread
	for _, tid := range tids {
		if thread, alive := p.observe(tid); alive {
			threads = append(threads, thread)
		}
	}
	// The scheduler shows a frozen thread as one that sleeps.
	p.frozen = freezer.IsFrozen(p.livingThread)
	if p.frozen {
		for i := range threads {
			threads[i].Activity = target.Stopped
		}
	}
	linuxabi.SortThreads(threads, p.pid)
	return threads, nil
}

// PassOver names threads that are from now on neither stopped nor listed, such
// as a runtime's idle helpers. That makes a stop shorter.
func (p *Process) PassOver(threads []int) { p.passedOver = threads }

// threadIDs leaves out the threads that are passed over.
func (p *Process) threadIDs() ([]int, error) {
	tids, err := procfs.ThreadIDs(p.pid)
	isPassedOver := func(tid int) bool { return slices.Contains(p.passedOver, tid) }
	return slices.DeleteFunc(tids, isPassedOver), err
}

// observe asks the scheduler about a thread, without stopping it.
func (p *Process) observe(tid int) (thread target.Thread, alive bool) {
	stat, err := procfs.ReadStat(p.pid, tid)
	if errors.Is(err, procfs.ErrStuck) {
		return target.Thread{ID: tid, Activity: target.InIO}, true
	}
	if err != nil || stat.Dead() {
		return target.Thread{}, false
	}
	thread = target.Thread{ID: tid, Activity: activityOf(stat.State), CPUTime: stat.CPUTime}
	// The time in stat is only in ticks of the clock.
	if exact, ok := procfs.RunTime(p.pid, tid); ok {
		thread.CPUTime = exact
	}
	if thread.Activity == target.Sleeping {
		thread.Channel = procfs.WaitChannel(p.pid, tid)
	}
	return thread, true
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
