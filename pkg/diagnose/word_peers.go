package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// This file has the words and the findings on threads that wait for other processes.

// describeProcessWait fills in what a thread waits for.
func (w *writer) describeProcessWait(t *thread) {
	t.Doing = w.describeAwaitedObjects(t)
	for _, p := range t.onProcess.peers {
		if p != t.process && p.Rank.IsNumber() {
			t.WaitsFor = append(t.WaitsFor, p.Rank)
		}
	}
	slices.Sort(t.WaitsFor)
}

// wantedFrom completes "waits for ...", and ends with the names of some of the thread's peers.
func (t *thread) wantedFrom(peers []*process) string {
	object := t.objectWith(peers[0])
	names := t.namesOfPeers(peers)
	switch {
	case object.Kind == snapshot.ChildObject && isVfork(t.System):
		return "an exec or an exit, after vfork, by " + names
	case object.Kind == snapshot.ChildObject:
		return names
	case object.Kind == snapshot.FileLockObject:
		return "a lock on " + cmp.Or(pathAndMount(*object), "a file") + ", held by " + names
	case object.Writes:
		return "room in " + nameOfChannel(object, "full ") + " that is not read by " + names
	default:
		return "input on " + nameOfChannel(object, "") + " from " + names
	}
}

// objectWith gives the first of the thread's objects that has a process among its peers.
func (t *thread) objectWith(p *process) *snapshot.Object {
	hasPID := func(peer snapshot.Peer) bool { return peer.PID == p.PID }
	i := slices.IndexFunc(t.System.Objects, func(object snapshot.Object) bool {
		return slices.ContainsFunc(object.Peers, hasPID)
	})
	return &t.System.Objects[i]
}

// nameOfChannel names a pipe or a socket. The adjective is empty, or ends with a space.
func nameOfChannel(object *snapshot.Object, adjective string) string {
	name := "a " + adjective + cmp.Or(string(object.Kind), "descriptor")
	switch {
	case object.Kind == snapshot.PipeObject && object.Path != "":
		name = "the " + adjective + "FIFO " + pathAndMount(*object)
	case object.Kind == snapshot.SocketObject && cmp.Or(object.Address, object.Path) != "":
		name += " (" + cmp.Or(object.Address, object.Path) + ")"
	}
	if object.Stream != "" {
		name += " (its " + object.Stream + ")"
	}
	return name
}

func (t *thread) namesOfPeers(peers []*process) string {
	var ranks []int
	var names []string
	for _, p := range peers {
		if p != t.process && p.Rank.IsNumber() {
			ranks = append(ranks, int(p.Rank))
		} else {
			names = append(names, t.nameOfPeer(p))
		}
	}
	if len(names) > shownSteps {
		names = append(names[:shownSteps-1], "other processes")
	}
	if len(ranks) > 0 {
		names = slices.Insert(names, 0, rankset.Named("rank", rankset.Sorted(ranks)))
	}
	return strings.Join(names, " or ")
}

// nameOfPeer names a process as a thread sees it.
func (t *thread) nameOfPeer(p *process) string {
	switch {
	case p == t.process:
		return "its own process"
	case p.isChild() && p.kin.parent == t.process:
		return "its child " + p.command()
	case p.isChild() && p.owner() == t.process.owner():
		return "the child " + p.command()
	default:
		return p.name()
	}
}

// place gives where a thread is with a space before it, or "" if that would tell nothing.
func (t *thread) place() string {
	switch {
	case t.In != "":
		return " " + t.where()
	case t.process.isChild() && t.Site.File == "":
		// The child is a tool such as a shell, and not the user's code.
		return ""
	default:
		return t.at()
	}
}

// tellWaits tells a path of threads, each of which waits for the next, and the last for a process or, if that is
// nil, for whatever it says itself. The result ends with the name of that process.
func tellWaits(path []*thread, last *process) string {
	var text strings.Builder
	for i, t := range path {
		next := last
		if i+1 < len(path) {
			next = path[i+1].process
		}
		switch {
		case i == 0:
			text.WriteString(t.name())
		case path[i-1].isAwaiting(t.process):
			text.WriteString(t.asRelative())
		default:
			text.WriteString("; " + t.name())
		}
		wanted := t.wantedInCycle()
		if t.isAwaiting(next) {
			wanted = t.wantedFrom([]*process{next})
		}
		text.WriteString(" waits" + t.place() + " for " + wanted)
	}
	return text.String()
}

func (t *thread) isAwaiting(p *process) bool {
	return t.awaitsProcess() && slices.Contains(t.onProcess.peers, p)
}

// asRelative goes on after the name of a thread's process.
func (t *thread) asRelative() string {
	if len(t.process.threads) == 1 {
		return ", which"
	}
	return ", whose " + t.shortName()
}

// explainCirclesOfProcesses tells the first of some cycles that has a wait for a process, and returns those that have
// none.
func (w *writer) explainCirclesOfProcesses(cycles [][]*thread) (others [][]*thread) {
	var starts []*thread
	for _, threads := range cycles {
		if start := startOfCircle(threads); start != nil {
			starts = append(starts, start)
		} else {
			others = append(others, threads)
		}
	}
	if len(starts) == 0 {
		return others
	}
	sortThreads(starts)
	circle := shortestCircle(starts[0])
	const longestTold = 5
	lead := slices.DeleteFunc(chainTo(starts[0].process), func(t *thread) bool { return slices.Contains(circle, t) })
	path := append(lead, circle...)
	summary := tellWaits(path, starts[0].process)
	if len(path) > longestTold {
		summary = tellWaits(path[:longestTold], nil) + "; and so on"
	}
	kind := Cycle
	if starts[0].onProcess.object.Kind == snapshot.FileLockObject {
		kind = LockCycle
	}
	w.addFinding(kind, summary+likewise(starts), adviceOnCircle(circle))
	return others
}

// startOfCircle gives nil unless one of a knot's threads holds it up by waiting for a process. One that only listens
// to a child of a rank that is stuck in MPI is in the knot too, and explains nothing.
func startOfCircle(threads []*thread) *thread {
	involvesMPI := slices.ContainsFunc(threads, (*thread).waitsInMPI)
	var listener *thread
	for _, t := range having(threads, (*thread).awaitsProcess) {
		switch {
		case t.process.isChild() && involvesMPI:
			// It is reached from a rank, if it matters.
		case t.isMain() || t.isStuckOnObject():
			return t
		case !involvesMPI:
			listener = cmp.Or(listener, t)
		}
	}
	return listener
}

// shortestCircle follows the waits within a thread's knot back to it, through another process if there is one.
func shortestCircle(start *thread) []*thread {
	cameFrom := map[*node]*node{}
	queue := []*node{start.node}
	for len(queue) > 0 && cameFrom[start.node] == nil {
		n := queue[0]
		queue = queue[1:]
		for _, need := range n.needs {
			isShortcut := len(start.onProcess.peers) > 1 && need == start.process.shared.anyThread &&
				slices.Contains(start.node.needs, n)
			if cameFrom[need] == nil && need.component == start.node.component && !isShortcut {
				cameFrom[need] = n
				queue = append(queue, need)
			}
		}
	}
	var circle []*thread
	for n := cameFrom[start.node]; n != nil && n != start.node; n = cameFrom[n] {
		if n.thread != nil {
			circle = append(circle, n.thread)
		}
	}
	circle = append(circle, start)
	slices.Reverse(circle)
	return circle
}

func adviceOnCircle(circle []*thread) string {
	var locks, writes, reads, awaitsChild bool
	for _, t := range having(circle, (*thread).awaitsProcess) {
		object := t.onProcess.object
		switch {
		case object.Kind == snapshot.FileLockObject:
			locks = true
		case object.Kind == snapshot.ChildObject:
			awaitsChild = true
		case object.Writes:
			writes = true
		default:
			reads = true
		}
	}
	switch {
	case locks:
		return "Release a file lock before waiting for anything that needs it, and on every path."
	case writes && awaitsChild:
		return "A pipe holds only so much, usually 64 KiB. Read the child's output before waiting for it to end, " +
			"as Python's communicate() does, or send the output to a file."
	case writes:
		return "A pipe or a socket holds only so much. Read from all of them while writing or waiting, " +
			"as with poll or Python's communicate()."
	case reads && (awaitsChild || len(circle) == 1):
		return "A reader sees the end of its input only when every copy of the other end is closed. " +
			"Close it before waiting for the child, in the child too."
	default:
		return "One of them has to write first. Look for output that is not flushed, or an end that is not closed."
	}
}

// explainDeadlockButForEscape tells the deadlock first, and then what keeps it from being one.
func (w *writer) explainDeadlockButForEscape() {
	w.explainDeadlock()
	first := &w.findings[0]
	first.Summary += " This is a deadlock, unless " + w.escape + "."
}

// explainWaitsForRanks tells how the blame has passed from one of the job's processes to another, outside MPI.
func (w *writer) explainWaitsForRanks() {
	if w.grounds.verdict() != Stalled {
		return
	}
	waiters := having(w.graph.processWaiters, func(t *thread) bool {
		peer := t.onProcess.peers[0]
		isOfOther := !peer.isChild() && peer != t.process.owner()
		return isOfOther && t.node.sink == notASink && t.node.releasable
	})
	if len(waiters) == 0 {
		return
	}
	path := append(chainTo(waiters[0].process), waiters[0])
	w.addFinding(SlowRank, tellWaits(path, nil)+likewise(waiters), "It can go on only when that process does.")
}
