package discover

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// A launcher needs under a millisecond of processor time to get from one rank to the next.
const (
	longerThanAStart = 20 * time.Millisecond
	patience         = 2 * time.Second
)

// awaitIdle also takes a process that runs on, since Hydra's proxy spins once a rank has closed its socket.
func (procFS) awaitIdle(pid int) bool {
	first, _ := procfs.ReadStat(pid, pid)
	for start := time.Now(); time.Since(start) < patience; time.Sleep(time.Millisecond) {
		stat, err := procfs.ReadStat(pid, pid)
		if err != nil || stat.State == 'T' || stat.State == 't' {
			return false
		}
		if sleepsInAllThreads(pid) || stat.CPUTime-first.CPUTime > longerThanAStart {
			return true
		}
	}
	return false
}

func sleepsInAllThreads(pid int) bool {
	threads, err := procfs.ThreadIDs(pid)
	isAwake := func(thread int) bool {
		stat, _ := procfs.ReadStat(pid, thread)
		return stat.State != 'S'
	}
	return err == nil && !slices.ContainsFunc(threads, isAwake)
}
