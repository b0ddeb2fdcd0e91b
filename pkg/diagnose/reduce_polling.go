package diagnose

import "slices"

// pollChains is where the blame goes that reaches threads which poll.
type pollChains struct {
	// pollers are all that were followed, sorted.
	pollers []*thread
	// circle has some threads of the first circle of waits that has a poller, in their order, and members all of them.
	circle, members []*thread
	// gone are the ranks that are polled for, and will never communicate again.
	gone []*process
}

// followPolls takes the sinks at which the waits stop, and goes on from those that poll. A poller stays a sink only if
// nothing behind it can act: it is in a circle, or what it polls for is not known.
func (c *conclusion) followPolls(found []*node) []*node {
	roots := c.waitingPollers(found)
	if len(roots) == 0 {
		return found
	}
	blame := newBlameGraph(roots)
	ends := slices.DeleteFunc(found, isWaitingPoller)
	ends = append(ends, blame.sinks...)
	ends = append(ends, c.endsWithoutSink(blame)...)

	isEnd := map[*node]bool{}
	var distinct []*node
	for _, n := range ends {
		if !isEnd[n] {
			isEnd[n] = true
			distinct = append(distinct, n)
		}
	}
	c.polled.pollers = threadsAt(blame.pollers)
	c.blocked = append(c.blocked, having(c.polled.pollers, func(t *thread) bool { return !isEnd[t.node] })...)
	return withoutLastResorts(distinct)
}

// bystandersOfPollers are the threads that sleep beside one that polls.
func (j *job) bystandersOfPollers() []*thread {
	var found []*thread
	for i := range j.processes {
		p := &j.processes[i]
		if !p.hasThread(func(t *thread) bool { return isWaitingPoller(t.node) }) {
			continue
		}
		for n := range p.threads {
			if t := &p.threads[n]; t.node.sink == sinkWorking && t.standsBy() {
				found = append(found, t)
			}
		}
	}
	return found
}

func isWaitingPoller(n *node) bool {
	return n.sink == sinkPolling && len(n.needs) > 0
}

// waitingPollers are those that others wait for, and those whose process has nothing else to do.
func (c *conclusion) waitingPollers(found []*node) []*node {
	roots := slices.DeleteFunc(slices.Clone(found), func(n *node) bool { return !isWaitingPoller(n) })
	for t := range c.threads {
		if isWaitingPoller(t.node) && !t.pollsBesideWork() {
			roots = append(roots, t.node)
		}
	}
	return roots
}

// endsWithoutSink finds the knots that pollers lead to, and gives a sink for each of their pollers and gone ranks.
func (c *conclusion) endsWithoutSink(blame *blameGraph) []*node {
	var stuck, ends []*node
	for _, n := range blame.pollers {
		if copied := blame.copies[n]; !copied.releasable {
			stuck = append(stuck, copied)
		}
	}
	for _, k := range findKnots(stuck) {
		if p := k.nodes[0].process; len(k.nodes) == 1 && p != nil && blame.copies[p.sender] == k.nodes[0] {
			c.polled.gone = append(c.polled.gone, p)
			ends = append(ends, &node{runnable: true, sink: sinkPolling, process: p})
			continue
		}
		pollers := having(k.threads, func(t *thread) bool { return isWaitingPoller(t.node) })
		ends = append(ends, nodesOf(pollers)...)
		if len(pollers) > 0 && len(k.nodes) > 1 {
			c.polled.noteCircle(k, blame.copies[pollers[0].node])
		}
	}
	if len(ends) > 0 {
		return ends
	}
	// What they poll for leads nowhere.
	for _, copied := range stuck {
		ends = append(ends, copied.thread.node)
	}
	return ends
}

func (p *pollChains) noteCircle(k knot, from *node) {
	if p.members == nil || compareThreads(k.threads[0], p.members[0]) < 0 {
		p.members = k.threads
		p.circle = followCycle(&thread{node: from}, shownSteps)
	}
}

// blameGraph is a copy of the part of the graph that lies behind some pollers. In it a node is releasable if any path
// leads from it to a sink that explains something.
type blameGraph struct {
	graph
	copies map[*node]*node
	// pollers and sinks are nodes of the original.
	pollers, sinks []*node
}

func newBlameGraph(roots []*node) *blameGraph {
	g := &blameGraph{copies: map[*node]*node{}}
	var pending []*node
	copyOf := func(n *node) *node {
		if g.copies[n] == nil {
			g.copies[n] = g.add(node{anyOf: true, thread: n.thread, process: n.process})
			pending = append(pending, n)
		}
		return g.copies[n]
	}
	for _, root := range roots {
		copyOf(root)
	}
	for i := 0; i < len(pending); i++ {
		copied := g.copies[pending[i]]
		for _, need := range g.visit(pending[i]) {
			if explainsPolling(need) {
				copied.needs = append(copied.needs, copyOf(need))
			}
		}
	}
	g.reduce()
	return g
}

// visit returns the nodes to which the blame passes on.
func (g *blameGraph) visit(n *node) []*node {
	switch {
	case isWaitingPoller(n):
		g.pollers = append(g.pollers, n)
		return n.needs
	case n.sink != notASink:
		g.sinks = append(g.sinks, n)
		g.copies[n].runnable = true
		return nil
	case n.likelyReleaser != nil && n.likelyReleaser.releasable:
		return []*node{n.likelyReleaser}
	default:
		return n.needs
	}
}

// explainsPolling is false for a sink that says less than that a thread polls, such as a queue that cannot be read.
func explainsPolling(n *node) bool {
	return !n.lastResort && (n.sink != sinkOpaque || n.thread != nil)
}

func (c *conclusion) blameGoneRanksOfPollers() {
	for _, p := range c.polled.gone {
		c.blameProcess(p)
		if focus := p.Focus(); focus != nil {
			focus.Culprit = true
		}
	}
}
