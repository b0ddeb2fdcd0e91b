package live

// An exec kills the process's other threads, and waits until their tracer has reaped them. PTRACE_SEIZE in turn
// waits for an exec. So a tracer that is caught between two threads would hang for good, and the process with it.
//
// The main thread is never reaped: an exec does not need that, and its status belongs to its parent.

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// reapIfSlow reaps those of some threads that die, from another goroutine, if stop is not called soon.
func reapIfSlow(tids []int) (stop func()) {
	var stopped atomic.Bool
	timer := time.AfterFunc(usualStop, func() {
		for !stopped.Load() {
			for _, tid := range tids {
				reapIfDead(tid)
			}
			time.Sleep(usualStop)
		}
	})
	return func() {
		stopped.Store(true)
		timer.Stop()
	}
}

// reapIfDead looks first, because a wait would also take a stop, and with it a signal.
func reapIfDead(tid int) {
	info, err := askForReport(tid, unix.WNOWAIT)
	if err == nil && info.pid != 0 && info.code != cldTrapped {
		_, _ = askForReport(tid, 0)
	}
}
