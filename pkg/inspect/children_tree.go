package inspect

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
	"github.com/rankscope/rankscope/pkg/target/live"
)

// initPID is the process that adopts orphans.
const initPID = 1

// processTree says, for one pass, who is whose child on this node. It reads no more of /proc than it is asked for.
type processTree struct {
	parents map[int]int
	// children is nil until all processes have been listed. It has no zombies.
	children map[int][]snapshot.Peer
	// hasGaps says that a living process may be missing from children.
	hasGaps bool
}

func newProcessTree() *processTree {
	return &processTree{parents: map[int]int{}}
}

// parentOf gives 0 for a process that is gone. It gives the same answer each time.
func (t *processTree) parentOf(pid int) int {
	parent, known := t.parents[pid]
	if !known {
		stat, _ := procfs.ReadStat(pid, pid)
		parent = stat.Parent
		t.parents[pid] = parent
	}
	return parent
}

// childrenOf lists all processes, because only some kernels list the children of one.
func (t *processTree) childrenOf(parent int) []snapshot.Peer {
	if t.children != nil {
		return t.children[parent]
	}
	t.children = map[int][]snapshot.Peer{}
	pids, err := procfs.PIDs()
	t.hasGaps = err != nil
	for _, pid := range pids {
		stat, err := procfs.ReadStat(pid, pid)
		t.hasGaps = t.hasGaps || errors.Is(err, procfs.ErrStuck)
		isZombie := stat.Dead() && stat.Threads == 1
		if err == nil && !isZombie {
			t.children[stat.Parent] = append(t.children[stat.Parent], snapshot.Peer{PID: pid, Command: stat.Name})
		}
	}
	return t.children[parent]
}

// opener gives the function that opens a child. It never opens a stranger that has been given the child's pid.
func (t *processTree) opener(pid int) func() (target.Target, error) {
	parent := t.parentOf(pid)
	return func() (target.Target, error) {
		process, err := live.Open(pid)
		if err != nil {
			return nil, err
		}
		stat, err := procfs.ReadStat(pid, pid)
		if errors.Is(err, procfs.ErrStuck) {
			return nil, err
		}
		if err != nil || stat.Parent != parent || process.Describe().PID != pid {
			return nil, fmt.Errorf("the child with pid %d: %w", pid, target.ErrGone)
		}
		return process, nil
	}
}

// addPolledChildren gives their object to the threads that wait for a child in a call that names none. Nothing says
// which child they mean, so it has all.
func (t *processTree) addPolledChildren(p *snapshot.Process, stacks []snapshot.Stack) {
	for i := range p.Threads {
		thread := &p.Threads[i]
		if thread.System == nil || len(thread.System.Objects) > 0 {
			continue
		}
		// A shell's `wait` and `timeout` sleep there until SIGCHLD comes.
		awaitsSignal := thread.System.Name == "rt_sigsuspend"
		if !awaitsSignal && !isInPopenWait(stacks[thread.Stack].Frames) {
			continue
		}
		if children := t.childrenOf(p.PID); len(children) > 0 {
			thread.System.Objects = []snapshot.Object{{Kind: snapshot.ChildObject, Peers: children}}
			thread.System.Complete = false
		}
	}
}

// isInPopenWait recognises the loop of tests and naps by which Python waits for a child with a time limit.
func isInPopenWait(frames []snapshot.Frame) bool {
	return slices.ContainsFunc(frames, func(frame snapshot.Frame) bool {
		return path.Base(frame.File) == "subprocess.py" && strings.TrimPrefix(frame.Function, "Popen.") == "_wait"
	})
}
