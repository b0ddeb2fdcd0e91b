package watchdog

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/linux/freezer"
	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// suspension is what keeps a job from running. Such a job stands as still as a deadlocked one.
type suspension struct {
	extent extent
	// reason is a clause such as "rank 1 is stopped".
	reason string
}

type extent int

const (
	notSuspended extent = iota
	// partlySuspended leaves ranks that run, and so a verdict that is worth a report.
	partlySuspended
	whollySuspended
)

// widest prefers the first of those that are as wide.
func widest(found ...suspension) suspension {
	return slices.MaxFunc(found, func(a, b suspension) int { return cmp.Compare(a.extent, b.extent) })
}

// suspensionIn covers the ranks on all nodes, in every pass.
func suspensionIn(taken *snapshot.Snapshot) suspension {
	var found suspension
	for _, pass := range taken.United().Passes {
		found = widest(found, suspensionInPass(pass.Processes))
	}
	return found
}

func suspensionInPass(processes []snapshot.Process) suspension {
	var reason string
	anyRuns := false
	for i := range processes {
		switch p := &processes[i]; p.State {
		case snapshot.Live:
			anyRuns = true
		case snapshot.Exited:
		case snapshot.Unreadable:
			reason = cmp.Or(reason, nameOf(p)+" cannot be read, so a debugger may hold it")
		default:
			reason = cmp.Or(reason, nameOf(p)+" is stopped or frozen")
		}
	}
	switch {
	case reason == "":
		return suspension{}
	case anyRuns:
		return suspension{extent: partlySuspended, reason: reason}
	default:
		return suspension{extent: whollySuspended, reason: reason}
	}
}

func nameOf(p *snapshot.Process) string {
	if p.Rank.IsNumber() {
		return "rank " + rankset.Number(int(p.Rank))
	}
	return fmt.Sprintf("pid %d", p.PID)
}

// suspensionBelow covers all that a command has started on this node. No pass shows its scripts and launchers.
func suspensionBelow(commandPID int) suspension {
	children := map[int][]int{}
	pids, _ := procfs.PIDs()
	for _, pid := range pids {
		if stat, err := procfs.ReadStat(pid, pid); err == nil {
			children[stat.Parent] = append(children[stat.Parent], pid)
		}
	}
	var found suspension
	for pending := []int{commandPID}; len(pending) > 0; {
		pid := pending[0]
		found = widest(found, suspensionOf(pid))
		pending = append(pending[1:], children[pid]...)
		// Pids that are reused during the scan could form a loop.
		delete(children, pid)
	}
	return found
}

// suspensionOf asks about each thread of one process, because a debugger or a cgroup can hold just one.
func suspensionOf(pid int) suspension {
	tids, _ := procfs.ThreadIDs(pid)
	for _, tid := range tids {
		stat, err := procfs.ReadStat(pid, tid)
		if err != nil || stat.Dead() {
			continue
		}
		if hold := holdOn(tid, stat); hold != "" {
			return suspension{extent: partlySuspended, reason: fmt.Sprintf("%s (pid %d) is %s", stat.Name, pid, hold)}
		}
	}
	return suspension{}
}

// holdOn is empty for a thread that can run.
func holdOn(tid int, stat procfs.Stat) string {
	switch {
	case stat.State == 'T':
		return "stopped"
	case stat.State == 't':
		return "held by a debugger"
	case freezer.IsFrozen(tid):
		return "frozen"
	default:
		return ""
	}
}
