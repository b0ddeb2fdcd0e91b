package diagnose

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// A wait that no counter proves looks the same whether its message was never sent or is held up in the network. This
// file weighs such waits against what the sockets show.

// networkState is what the network adds to a verdict.
type networkState struct {
	// links are the pairs of ranks between which bytes wait.
	links []*link
	// unseen completes "unless a message is held up in ...". It is empty unless every deadlock depends on that.
	unseen string
}

// networkJudge changes a reduced graph, and leaves it reduced.
type networkJudge struct {
	*job
	graph   *waitGraph
	sockets socketHistory
	// linkAt has a link for each process that is at an end of one.
	linkAt map[*process]*link
	// hearsUnreadNode has the processes to which a rank that has exited may have left a message on its node.
	hearsUnreadNode map[*process]bool
	// These describe the whole job.
	anyEnded, anyExited, severalHosts bool
}

// allowForNetwork keeps a slow or cut link from being a deadlock.
func allowForNetwork(j *job, graph *waitGraph) networkState {
	n := &networkJudge{job: j, graph: graph, sockets: j.recentSockets(), linkAt: map[*process]*link{}}
	n.surveyRanks()
	state := networkState{links: n.findLinks()}
	if !j.singlePass {
		n.waitForStuckLinks(state.links)
	}
	state.unseen = n.doubtDeadlocks()
	return state
}

func (n *networkJudge) surveyRanks() {
	host := ""
	for i := range n.processes {
		p := &n.processes[i]
		n.anyEnded = n.anyEnded || n.hasEnded(p.Rank)
		n.anyExited = n.anyExited || p.State == snapshot.Exited
		host = cmp.Or(host, p.Host)
		n.severalHosts = n.severalHosts || (p.Host != "" && p.Host != host)
	}
	if !n.anyExited {
		return
	}
	// The end of a connection may have come just after the last pass, with the message.
	n.hearsUnreadNode = map[*process]bool{}
	for _, reading := range n.sockets[:min(len(n.sockets), 2)] {
		for _, p := range reading.hearingFromUnreadNodes() {
			n.hearsUnreadNode[p] = true
		}
	}
}

func (n *networkJudge) findLinks() []*link {
	if len(n.sockets) == 0 {
		return nil
	}
	unchanged := n.passesInSamePhases()
	for _, t := range n.deadlockedThreads() {
		if !t.finalizing {
			unchanged = min(unchanged, t.unchangedPasses())
		}
	}
	// UCX connects each rank to itself too, and may never finish that.
	links := slices.DeleteFunc(n.sockets.busyLinks(unchanged), func(l *link) bool {
		return l.isLoop() && !l.to.hasThread((*thread).mayAwaitItself)
	})
	slices.SortStableFunc(links, func(a, b *link) int { return cmp.Compare(b.weight(), a.weight()) })
	for _, l := range links {
		for _, p := range []*process{l.from, l.to} {
			known := n.linkAt[p]
			if p != nil && (known == nil || !known.isStuck()) {
				n.linkAt[p] = l
			}
		}
	}
	if launcher := n.stuckLauncher(); launcher != nil && len(links) == 0 {
		return []*link{launcher}
	}
	return links
}

// mayAwaitItself reports whether a message from the thread's own rank might end its wait.
func (t *thread) mayAwaitItself() bool {
	_, found := t.firstAwaited(func(op operation) bool {
		return !op.PeerWorld.IsNumber() || op.PeerWorld == t.process.Rank
	})
	return found
}

func (n *networkJudge) deadlockedThreads() []*thread {
	threads := make([]*thread, 0, len(n.processes))
	for t := range n.threads {
		if !t.node.releasable {
			threads = append(threads, t)
		}
	}
	return threads
}

// waitForStuckLinks makes a stuck link the end of the waits that it may hold up.
func (n *networkJudge) waitForStuckLinks(links []*link) {
	first := slices.IndexFunc(links, (*link).isStuck)
	if first < 0 {
		return
	}
	sinks := map[*link]*node{}
	sinkOf := func(l *link) []*node {
		if sinks[l] == nil {
			sinks[l] = n.graph.addSink(sinkInFlight, cmp.Or(l.to, l.from), l.phrase())
		}
		return []*node{sinks[l]}
	}
	for _, unexplained := range n.unexplainedWaits() {
		l := n.stuckLinkAt(unexplained.process)
		unexplained.runnable = false
		unexplained.sink = notASink
		unexplained.needs = sinkOf(cmp.Or(l, links[first]))
	}
	if n.allStayInFinalize() {
		for _, arrival := range n.graph.allFinalizing {
			arrival.needs = sinkOf(links[first])
		}
	}
	for t, l := range exposedThreads(n.deadlockedThreads(), n.stuckLinkBehind) {
		t.node.needs = sinkOf(l)
	}
	n.graph.reduce()
	n.graph.allowCancellation(n.job)
}

// allStayInFinalize reports whether every rank has entered MPI_Finalize, and none has come further since.
func (n *networkJudge) allStayInFinalize() bool {
	return n.graph.haveAllEnteredFinalize() && n.passesInSamePhases() == recentPasses
}

// stuckLinkAt may give nil.
func (n *networkJudge) stuckLinkAt(p *process) *link {
	if l := n.linkAt[p]; l != nil && l.isStuck() {
		return l
	}
	return nil
}

// stuckLinkBehind gives a link that may hold a thread up, or nil.
func (n *networkJudge) stuckLinkBehind(t *thread) *link {
	if !t.unproven && !n.awaitsEndedRank(t) {
		return nil
	}
	return n.stuckLinkAt(t.process)
}

// unexplainedWaits are the sinks that say no more than that a rank stays in a call whose requests cannot be read.
func (n *networkJudge) unexplainedWaits() []*node {
	if !n.consistentCut || n.anyThreadChangedCalls() {
		return nil
	}
	staysInCall := func(t *thread) bool { return t.Call != nil && !t.changedRecently(t.unchangedPasses()) }
	stays := map[*process]bool{}
	for t := range n.threads {
		stays[t.process] = stays[t.process] || staysInCall(t)
	}
	unlistedWork := []string{phraseOtherRequest, phraseUnseenRequest, phraseUnseenWork}
	var found []*node
	for sink := range n.graph.nodes {
		isUnread := sink.sink == sinkOpaque && sink.detail != reasonUnknownWait
		// MPICH lists no send whose connection is still being made.
		mayBeMessage := slices.Contains(unlistedWork, sink.detail)
		isUnlisted := mayBeMessage && n.stuckLinkAt(sink.process) != nil
		ofCall := stays[sink.process] && (sink.thread == nil || staysInCall(sink.thread))
		if (isUnread || isUnlisted) && ofCall {
			found = append(found, sink)
		}
	}
	return found
}

// exposedThreads gives those of some deadlocked threads that a message could release, each with a cause that is not
// zero. A collective or a window passes messages on, so whoever waits in one is exposed with the others.
func exposedThreads[Cause comparable](deadlocked []*thread, causeOf func(*thread) Cause) map[*thread]Cause {
	var none, ofAny Cause
	exposed := map[*thread]Cause{}
	ofCollective := map[*collective]Cause{}
	for _, t := range deadlocked {
		cause := causeOf(t)
		if cause == none {
			continue
		}
		exposed[t] = cause
		ofAny = cmp.Or(ofAny, cause)
		if t.collective != nil {
			ofCollective[t.collective] = cause
		}
	}
	for _, t := range deadlocked {
		cause := cmp.Or(exposed[t], ofCollective[t.collective])
		if t.unproven && len(t.awaits) == 0 {
			cause = cmp.Or(cause, ofAny)
		}
		if cause != none {
			exposed[t] = cause
		}
	}
	return exposed
}

// doubtDeadlocks lets go of the threads whose messages could be where nothing shows them. If that would leave no
// deadlock, it keeps them, since their cycle is still the best explanation, and returns the reason for doubt.
func (n *networkJudge) doubtDeadlocks() string {
	deadlocked := n.deadlockedThreads()
	doubted := exposedThreads(deadlocked, n.unseenPlace)
	if len(doubted) == 0 {
		return ""
	}
	needs := map[*thread][]*node{}
	for t := range doubted {
		needs[t] = t.node.needs
		t.node.needs = []*node{n.graph.mayResolve(n.graph.allOf(t.node.needs))}
	}
	n.graph.reduce()
	if slices.ContainsFunc(deadlocked, func(t *thread) bool { return !t.node.releasable && !t.finalizing }) {
		return ""
	}
	reason := ""
	for _, t := range deadlocked {
		if doubted[t] != "" {
			reason = cmp.Or(reason, doubted[t])
			t.node.needs = needs[t]
		}
	}
	n.graph.reduce()
	return reason
}

// unseenPlace names a place where a message that would release a thread could be, or gives "".
func (n *networkJudge) unseenPlace(t *thread) string {
	p := t.process
	awaitsEndedRank := n.awaitsEndedRank(t)
	switch {
	case !t.unproven && !awaitsEndedRank:
		// Evidence: the counters of both sides agree, or the wait is for no message.
		return ""
	case n.linkAt[p] != nil:
		return placeInSocket
	case awaitsEndedRank && n.hearsUnreadNode[p]:
		return placeOnUnreadNode
	case !t.unproven && !n.singlePass:
		return ""
	}
	place, toAll := unseenTransport(p)
	mayCross := func(op operation) bool { return n.mayBeInUnseenTransport(p, op, toAll) }
	isInferred := len(t.awaits) == 0 && (toAll || n.severalHosts)
	if place != "" && (isInferred || slices.ContainsFunc(t.awaits, mayCross)) {
		return place
	}
	return ""
}

// unseenTransport may give "". toAll is [snapshot.Network.UnseenToAll].
func unseenTransport(p *process) (place string, toAll bool) {
	switch {
	case p.Network != nil:
		return p.Network.Unseen, p.Network.UnseenToAll
	case p.State == snapshot.Frozen:
		return placeBetweenCores, false
	default:
		return "", false
	}
}

// mayBeInUnseenTransport reports whether what an operation waits for could be there.
func (n *networkJudge) mayBeInUnseenTransport(p *process, op operation, toAll bool) bool {
	peer := n.rank(op.PeerWorld)
	switch {
	case op.Kind == mpi.Send && isUnmatchedMessage(n.join.Partner(op.comm, op.Operation)):
		// Evidence: the message has arrived, and waits for a receive.
		return false
	case peer == p:
		return false
	case !n.singlePass && n.hasEnded(op.PeerWorld):
		// Evidence: only the kernel's sockets outlive their process, and those have been read.
		return false
	case peer == nil || peer.Host == "":
		return toAll || n.severalHosts
	default:
		return toAll || (p.Host != "" && p.Host != peer.Host)
	}
}

// awaitsEndedRank reports whether a thread may wait for the last message of a rank, which no counter shows any more.
func (n *networkJudge) awaitsEndedRank(t *thread) bool {
	if !n.anyEnded {
		return false
	}
	isInferred := t.unproven && len(t.awaits) == 0
	return isInferred || slices.ContainsFunc(t.awaits, func(op operation) bool {
		return !op.PeerWorld.IsNumber() || n.hasEnded(op.PeerWorld)
	})
}

// lowerToDoubt makes a stall of a deadlock that depends on what cannot be seen. Its knots and culprits stay.
func (c *conclusion) lowerToDoubt(doubt grounds) {
	c.grounds = doubt
	c.unchanged = 0
	for t := range c.threads {
		if t.State == Deadlocked {
			t.State = Blocked
		}
	}
}
