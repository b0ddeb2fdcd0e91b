package view

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Situation is what the threads of one group have in common.
type Situation struct {
	Culprit bool
	State   diagnose.State
	// In is the call or the construct, and At the place in the source.
	In, At string
	// Doing is empty in a group whose threads wait for different peers.
	Doing string
	// waitsFor is empty if the threads wait for no rank, or if they were folded whatever their peers.
	waitsFor string
	// child is the program of the children whose threads these are, or empty.
	child string
}

// ThreadGroup is one row of a verdict's table, and one node of its graph.
type ThreadGroup struct {
	Situation
	Members Members
	// threads is empty for processes that have none, such as those that have exited.
	threads []*diagnose.Thread
	// multithreaded says that a member has more than one thread.
	multithreaded bool
	// children parallels threads in a group of children. Its Members are their owners.
	children []*diagnose.Child
}

// UserLine gives the parts of At. It is zero for processes without threads.
func (g *ThreadGroup) UserLine() snapshot.UserLine {
	if len(g.threads) == 0 {
		return snapshot.UserLine{}
	}
	return userLineOf(g.threads[0])
}

// userLineOf leaves out a library call that the column for the wait already names.
func userLineOf(thread *diagnose.Thread) snapshot.UserLine {
	line := snapshot.UserLine{Site: thread.Site, Erased: thread.LineErased}
	if thread.LibraryCall != nil && thread.LibraryCall.String() != thread.In {
		line.Call = *thread.LibraryCall
	}
	return line
}

// peerDetail is how much of their peers tells waiting threads apart.
type peerDetail int

const (
	exactPeers peerDetail = iota
	relativePeers
	noPeers
)

// maxThreadGroups is how many rows a verdict should have at most.
const maxThreadGroups = 12

// FoldThreads groups like threads, giving up detail until the groups fit a screen.
// Culprits come first, then the threads that wait.
func FoldThreads(s *snapshot.Snapshot, report *diagnose.Report, o Options) []*ThreadGroup {
	var groups []*ThreadGroup
	for _, detail := range []peerDetail{exactPeers, relativePeers, noPeers} {
		grouper := threadGrouper{
			report:    report,
			options:   o,
			detail:    detail,
			jobSize:   s.Size(),
			peerTexts: map[*mpi.Value]string{},
			siteTexts: map[snapshot.UserLine]string{},
		}
		grouper.addProcesses()
		grouper.addChildren()
		groups = grouper.groups.values
		if !grouper.overflows() {
			break
		}
	}
	slices.SortStableFunc(groups, func(a, b *ThreadGroup) int {
		return cmp.Compare(a.sortOrder(), b.sortOrder())
	})
	return groups
}

func (s *Situation) sortOrder() int {
	switch {
	case s.Culprit:
		return 0
	case s.State == diagnose.Deadlocked:
		return 1
	case s.State == diagnose.Blocked:
		return 2
	default:
		return 3
	}
}

// threadGrouper groups threads at one level of detail.
type threadGrouper struct {
	report  *diagnose.Report
	options Options
	detail  peerDetail
	jobSize int
	groups  orderedMap[Situation, ThreadGroup]
	// peerTexts is keyed by a list's first element. The members of a collective share one list, which can be long.
	peerTexts map[*mpi.Value]string
	siteTexts map[snapshot.UserLine]string
}

// overflows reports that there are too many groups, and that there is still detail to give up.
func (g *threadGrouper) overflows() bool {
	return len(g.groups.keys) > maxThreadGroups && g.detail != noPeers && !g.options.All
}

// addProcesses stops as soon as the groups overflow, since they are then thrown away.
func (g *threadGrouper) addProcesses() {
	for i := range g.report.Processes {
		if g.overflows() {
			return
		}
		process := &g.report.Processes[i]
		if g.options.Lists(process.Process) {
			g.addProcess(process)
		}
	}
}

func (g *threadGrouper) addProcess(process *diagnose.Process) {
	if len(process.Threads) == 0 {
		g.addMember(process, Situation{
			Culprit: HasRank(g.report.Culprits, process.Process),
			State:   diagnose.Free,
			In:      "(" + string(process.State) + ")",
			At:      Dash,
		})
	}
	for i := range process.Threads {
		thread := &process.Threads[i]
		group := g.addMember(process, g.situationOf(thread, process.Rank))
		group.threads = appendDoubling(group.threads, thread)
		if len(process.Threads) > 1 {
			group.multithreaded = true
		}
	}
}

func (g *threadGrouper) addMember(process *diagnose.Process, situation Situation) *ThreadGroup {
	group := g.groups.at(situation)
	if len(group.Members) == 0 {
		group.Situation = situation
	}
	group.Members.add(process.Process)
	return group
}

func (g *threadGrouper) situationOf(thread *diagnose.Thread, rank mpi.Value) Situation {
	situation := Situation{
		Culprit: thread.Culprit,
		State:   thread.State,
		In:      OrDash(thread.In),
		At:      g.cachedSiteText(thread),
	}
	switch {
	case thread.Joint != nil:
		situation.In = thread.Joint.In
		situation.waitsFor = g.cachedPeersText(thread.Joint.WaitsFor)
	case len(thread.WaitsFor) == 0:
		situation.Doing = thread.Doing
	case g.detail == exactPeers || thread.Collective:
		situation.Doing = thread.Doing
		situation.waitsFor = g.cachedPeersText(thread.WaitsFor)
	case g.detail == relativePeers:
		situation.waitsFor = relativePeersText(thread.WaitsFor, rank, g.jobSize)
	}
	return situation
}

func (g *threadGrouper) cachedSiteText(thread *diagnose.Thread) string {
	line := userLineOf(thread)
	text, known := g.siteTexts[line]
	if !known {
		text = OrDash(line.String())
		g.siteTexts[line] = text
	}
	return text
}

func (g *threadGrouper) cachedPeersText(peers []mpi.Value) string {
	text, known := g.peerTexts[&peers[0]]
	if !known {
		text = peersText(peers)
		g.peerTexts[&peers[0]] = text
	}
	return text
}

func relativePeersText(peers []mpi.Value, own mpi.Value, jobSize int) string {
	const maxPeers = 7
	texts := make([]string, len(peers))
	for i, peer := range peers {
		texts[i] = relativePeer(peer, own, jobSize)
	}
	slices.Sort(texts)
	return strings.Join(texts[:min(len(texts), maxPeers)], " ")
}
