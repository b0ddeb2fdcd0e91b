package diagnose

// reduce marks every node that is releasable, in time linear in the graph. It starts from the nodes that need nothing,
// and tells the waiters of each that one of their needs is met. It can be repeated after a change to the graph.
func (g *graph) reduce() {
	released, edges := g.startReduction()
	if len(released) == 0 {
		return
	}
	links := g.reverseEdges(edges)
	for i := 0; i < len(released); i++ {
		for at := released[i].firstWaiter; at != noLink; at = links[at].next {
			waiter := links[at].waiter
			waiter.unmet--
			if waiter.unmet == 0 && !waiter.releasable {
				waiter.releasable = true
				released = append(released, waiter)
			}
		}
	}
}

// startReduction counts each node's unmet needs. It returns the nodes that are releasable from the start, and the
// number of edges.
func (g *graph) startReduction() (released []*node, edges int) {
	for n := range g.nodes {
		edges += len(n.needs)
		n.firstWaiter = noLink
		n.unmet = int32(len(n.needs))
		if n.anyOf {
			n.unmet = 1
		}
		n.releasable = n.runnable || n.unmet == 0
		if n.releasable {
			released = append(released, n)
		}
	}
	return released, edges
}

// waiterLink is one entry of a node's list of waiters. All lists share one slice, because a slice for each node would
// cost a large job millions of allocations.
type waiterLink struct {
	waiter *node
	next   int32
}

// noLink ends a list of waiters. The entry at this index is not used.
const noLink = 0

// reverseEdges gives each node the list of the nodes that need it.
func (g *graph) reverseEdges(edges int) []waiterLink {
	links := make([]waiterLink, 1, edges+1)
	for waiter := range g.nodes {
		for _, need := range waiter.needs {
			links = append(links, waiterLink{waiter: waiter, next: need.firstWaiter})
			need.firstWaiter = int32(len(links) - 1)
		}
	}
	return links
}

// sinksBehind follows the waits of some threads, in a reduced graph, to where the chains stop.
func sinksBehind(threads []*thread) []*node {
	if sinks := sinksAlong(threads, (*node).blamedNeeds); len(sinks) > 0 {
		return sinks
	}
	// The suspects only wait for each other, so the guess about one of them is wrong.
	return sinksAlong(threads, func(n *node) []*node { return n.needs })
}

func sinksAlong(threads []*thread, needsOf func(*node) []*node) []*node {
	var sinks []*node
	seen := make(map[*node]bool, len(threads))
	queue := nodesOf(threads)
	for len(queue) > 0 {
		n := queue[0]
		queue = queue[1:]
		if seen[n] {
			continue
		}
		seen[n] = true
		switch {
		case n.sink != notASink:
			sinks = append(sinks, n)
			queue = append(queue, n.behindSink()...)
		case n.likelyReleaser != nil && n.likelyReleaser.releasable:
			queue = append(queue, n.likelyReleaser)
		default:
			queue = append(queue, needsOf(n)...)
		}
	}
	return sinks
}

func nodesOf(threads []*thread) []*node {
	nodes := make([]*node, len(threads))
	for i, t := range threads {
		nodes[i] = t.node
	}
	return nodes
}

// threadsAt returns, sorted, the threads whose own nodes are among some.
func threadsAt(nodes []*node) []*thread {
	threads := make([]*thread, 0, len(nodes))
	for _, n := range nodes {
		if n.thread != nil {
			threads = append(threads, n.thread)
		}
	}
	sortThreads(threads)
	return threads
}
