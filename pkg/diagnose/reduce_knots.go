package diagnose

import "slices"

// knot is a set of nodes that are not releasable, that all wait for each other, and that wait for nothing else that is
// stuck. Every deadlock has one at its heart, and the deadlocked threads outside the knots are only victims.
type knot struct {
	nodes []*node
	// threads are those of the nodes, sorted.
	threads []*thread
}

// knotSearch is Tarjan's algorithm for strongly connected components, over the nodes that are not releasable. It has
// no recursion, because a ring can have a million members.
type knotSearch struct {
	entered int32
	// path stands for the call stack of the recursive algorithm.
	path []searchStep
	// open has the nodes that were entered and have no component yet.
	open  []*node
	knots []knot
}

type searchStep struct {
	node *node
	// nextNeed indexes the node's needs.
	nextNeed int
}

// findKnots returns the knots that some nodes of a reduced graph lead to. None of those nodes may be releasable.
func findKnots(from []*node) []knot {
	// A chain of waits has about two nodes for each thread. Room that is not used costs no memory.
	search := knotSearch{path: make([]searchStep, 0, 2*len(from)), open: make([]*node, 0, 2*len(from))}
	for _, root := range from {
		if root.order == 0 {
			search.enter(root)
		}
		for len(search.path) > 0 {
			search.advance()
		}
	}
	return search.knots
}

func (s *knotSearch) enter(n *node) {
	s.entered++
	n.order = s.entered
	n.lowLink = s.entered
	s.open = append(s.open, n)
	s.path = append(s.path, searchStep{node: n})
}

// advance follows one edge of the last node of the path, or leaves that node if it has no more.
func (s *knotSearch) advance() {
	step := &s.path[len(s.path)-1]
	n := step.node
	if step.nextNeed == len(n.blamedNeeds()) {
		s.leave(n)
		return
	}
	need := n.needs[step.nextNeed]
	step.nextNeed++
	switch {
	case need.releasable:
		// The edge is no part of a deadlock.
	case need.order == 0:
		s.enter(need)
	case need.component == nil:
		n.lowLink = min(n.lowLink, need.order)
	}
}

func (s *knotSearch) leave(n *node) {
	s.path = s.path[:len(s.path)-1]
	if len(s.path) > 0 {
		parent := s.path[len(s.path)-1].node
		parent.lowLink = min(parent.lowLink, n.lowLink)
	}
	if n.lowLink == n.order {
		s.closeComponent(n)
	}
}

// closeComponent takes the component of a root off the open nodes, and records it if it is a knot.
func (s *knotSearch) closeComponent(root *node) {
	first := len(s.open) - 1
	for s.open[first] != root {
		first--
	}
	members := s.open[first:]
	s.open = s.open[:first]
	for _, n := range members {
		n.component = root
	}
	if !slices.ContainsFunc(members, waitsOutsideItsComponent) {
		s.knots = append(s.knots, knot{nodes: slices.Clone(members), threads: threadsAt(members)})
	}
}

func waitsOutsideItsComponent(n *node) bool {
	return slices.ContainsFunc(n.blamedNeeds(), func(need *node) bool {
		return !need.releasable && need.component != n.component
	})
}
