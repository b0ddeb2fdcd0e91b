package discover

import (
	"slices"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// initPID is the process that adopts orphans.
const initPID = 1

type process struct {
	pid, parent int
	startTicks  uint64
	// onlyForked says that it has started no program of its own.
	onlyForked bool
	// program is its name up to the first dot.
	program string
	// launched says that its environment gives it a place in a job.
	launched bool
	place    launchenv.Place
	// offered are all the places in its variables, of which settlePlaces picks one.
	offered []launchenv.Place
	// unreadable says that its environment may not be read.
	unreadable bool
	// stuck says that this is because it holds a lock, and sleeps in the kernel.
	stuck bool
	// lineage and arguments are nil until they are asked for.
	lineage   *lineage
	arguments []string
}

// processTable is the tree of the node's living processes.
type processTable struct {
	all   []*process
	byPID map[int]*process
	// children are by their parent's pid.
	children map[int][]*process
}

func newProcessTable(processes []*process) processTable {
	byPID := make(map[int]*process, len(processes))
	children := map[int][]*process{}
	for _, p := range processes {
		byPID[p.pid] = p
		children[p.parent] = append(children[p.parent], p)
	}
	return processTable{all: processes, byPID: byPID, children: children}
}

// ancestors lists a process's parent, its parent, and so on.
func (t processTable) ancestors(pid int) []int {
	var chain []int
	p := t.byPID[pid]
	// The bound is there because pids that are reused during the scan could form a loop.
	for p != nil && p.parent != 0 && len(chain) < len(t.all) {
		chain = append(chain, p.parent)
		p = t.byPID[p.parent]
	}
	return chain
}

func (t processTable) isBelow(pid, ancestor int) bool {
	return slices.Contains(t.ancestors(pid), ancestor)
}

// IsAtOrBelow reports whether a process is root itself, or one of its descendants.
func (t processTable) IsAtOrBelow(pid, root int) bool {
	return pid == root || t.isBelow(pid, root)
}

// subtree lists a process and all its descendants.
func (t processTable) subtree(root *process) []*process {
	found := []*process{root}
	// The list grows during this breadth-first walk. Only the root can be met twice, in a loop of reused pids.
	for i := 0; i < len(found); i++ {
		for _, child := range t.children[found[i].pid] {
			if child != root {
				found = append(found, child)
			}
		}
	}
	return found
}
