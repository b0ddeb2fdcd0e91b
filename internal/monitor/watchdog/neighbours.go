package watchdog

// This file looks at what a command has started besides its jobs: scripts, the other end of a pipe, a copy of files.

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// neighbours tells whether any of those processes is at work. A job may well be waiting for it.
type neighbours struct {
	used     map[int]procfs.Usage
	lastLook time.Time
	// worker names the last that was seen at work, at lastWork.
	worker   string
	lastWork time.Time
}

// commandAndOffspring leaves out the processes that skip names, with their descendants.
func commandAndOffspring(commandPID int, skip func(pid int) bool) []int {
	if skip(commandPID) {
		return nil
	}
	return append([]int{commandPID}, procfs.Offspring(commandPID, skip)...)
}

func skipNone(int) bool { return false }

func (n *neighbours) look(commandPID int, histories []*history) {
	isOfJob := map[int]bool{}
	for _, h := range histories {
		for _, p := range h.watch(0).Processes {
			isOfJob[p.PID] = true
		}
	}
	now := time.Now()
	used := map[int]procfs.Usage{}
	for _, pid := range commandAndOffspring(commandPID, func(pid int) bool { return isOfJob[pid] }) {
		used[pid] = procfs.ReadUsage(pid)
		if n.used != nil && isWork(n.used[pid], used[pid], now.Sub(n.lastLook)) {
			n.worker = nameOfPID(pid)
			n.lastWork = now
		}
	}
	n.used = used
	n.lastLook = now
}

// isWork asks for more than a script uses that logs the job's state now and then.
func isWork(was, is procfs.Usage, elapsed time.Duration) bool {
	const leastTime, leastBytesPerSecond = 20 * time.Millisecond, 64 << 10
	processor := is.OwnTime + is.ReapedTime - was.OwnTime - was.ReapedTime
	bytes := float64(is.Bytes) - float64(was.Bytes)
	return processor >= max(leastTime, elapsed/20) || bytes > leastBytesPerSecond*elapsed.Seconds()
}

func nameOfPID(pid int) string {
	stat, _ := procfs.ReadStat(pid, pid)
	return fmt.Sprintf("%s (pid %d)", stat.Name, pid)
}

// pausesByChoice reports whether a process at or below the command sleeps for a set time, as a script's `sleep` does,
// or is about to go on.
func pausesByChoice(commandPID int) bool {
	return slices.ContainsFunc(commandAndOffspring(commandPID, skipNone), func(pid int) bool {
		stat, _ := procfs.ReadStat(pid, pid)
		return stat.State == 'R' || strings.Contains(procfs.WaitChannel(pid, pid), "nanosleep")
	})
}

// clientBelow names a process at or below the command that has opened a socket, or is empty. As with ssh or a
// container's client, its work may be done elsewhere.
func clientBelow(commandPID int) string {
	inherited, _ := procfs.Descriptors(os.Getpid())
	isOwnSocket := func(descriptor procfs.Descriptor) bool {
		_, isSocket := descriptor.SocketInode()
		isSame := func(other procfs.Descriptor) bool { return other.Target == descriptor.Target }
		return isSocket && !slices.ContainsFunc(inherited, isSame)
	}
	for _, pid := range commandAndOffspring(commandPID, skipNone) {
		descriptors, _ := procfs.Descriptors(pid)
		if slices.ContainsFunc(descriptors, isOwnSocket) {
			return nameOfPID(pid)
		}
	}
	return ""
}
