package diagnose

import "slices"

// node is a condition: a thread can act, a rank can send, a message can arrive.
type node struct {
	// The node holds if it is free, or once all of its needs do, or any of them.
	free, any, holds bool
	// end says why a free node is the end of a chain. Without it, the blame for
	// waiting on a free node passes on to its needs.
	end endKind
	// missing counts the needs that are still to hold.
	missing int32
	needs   []*node
	// thread is set on a thread's own node; process on that of a rank or an end.
	thread  *thread
	process *process
	// blamed, if not nil, is the one among all that could release the node that is likely to.
	blamed *node
	// detail describes an end that has no thread.
	detail string

	// neededBy starts a list in the graph's links.
	neededBy int32
	// order, low and component are the state of the search for components.
	order, low int32
	// component is the first node of its own that the search has met.
	component *node
}

// graph keeps its nodes in blocks, so that they never move.
type graph struct{ blocks [][]node }

func (g *graph) add(n node) *node {
	const blockSize = 1024
	if len(g.blocks) == 0 || len(g.blocks[len(g.blocks)-1]) == blockSize {
		g.blocks = append(g.blocks, make([]node, 0, blockSize))
	}
	block := &g.blocks[len(g.blocks)-1]
	*block = append(*block, n)
	return &(*block)[len(*block)-1]
}

func (g *graph) nodes(yield func(*node) bool) {
	for _, block := range g.blocks {
		for i := range block {
			if !yield(&block[i]) {
				return
			}
		}
	}
}

func (g *graph) allOf(needs ...*node) *node { return g.combine(false, needs) }

func (g *graph) combine(anyOne bool, needs []*node) *node {
	if len(needs) == 1 {
		return needs[0]
	}
	return g.add(node{any: anyOne, needs: needs})
}

// soft is a condition that may come true by itself, but is blamed on another.
func (g *graph) soft(blamed *node) *node { return g.add(node{free: true, needs: []*node{blamed}}) }

// spread finds every node that can come to hold, in time linear in the graph.
func (g *graph) spread() {
	type link struct {
		waiter *node
		next   int32
	}
	var ready []*node
	edges := 0
	for n := range g.nodes {
		if edges, n.missing = edges+len(n.needs), int32(len(n.needs)); n.any {
			n.missing = 1
		}
		if n.holds = n.free || n.missing == 0; n.holds {
			ready = append(ready, n)
		}
	}
	if len(ready) == 0 {
		return
	}
	links := make([]link, 1, edges+1)
	for n := range g.nodes {
		for _, need := range n.needs {
			links, need.neededBy = append(links, link{n, need.neededBy}), int32(len(links))
		}
	}
	for i := 0; i < len(ready); i++ {
		for at := ready[i].neededBy; at != 0; at = links[at].next {
			waiter := links[at].waiter
			if waiter.missing--; waiter.missing == 0 && !waiter.holds {
				waiter.holds, ready = true, append(ready, waiter)
			}
		}
	}
}

// ends follows waits from the given nodes to where the chains stop.
func ends(from []*node) []*node {
	var found []*node
	seen := make(map[*node]bool, len(from))
	for queue := from; len(queue) > 0; queue = queue[1:] {
		n := queue[0]
		if seen[n] {
			continue
		}
		if seen[n] = true; n.end != notAnEnd {
			found = append(found, n)
		} else if n.blamed != nil && n.blamed.holds {
			queue = append(queue, n.blamed)
		} else {
			queue = append(queue, n.needs...)
		}
	}
	return found
}

// component is a set of nodes that never hold and that all wait for each other.
type component struct {
	nodes []*node
}

// knots returns the components that the given nodes lead to and that wait on
// nothing outside themselves. It is Tarjan's algorithm without recursion, since
// a ring can have a million members.
func knots(from []*node) []*component {
	type visit struct {
		*node
		next int
	}
	var result []*component
	var open []*node
	var path []visit
	count := int32(0)
	enter := func(n *node) {
		count++
		n.order, n.low, open, path = count, count, append(open, n), append(path, visit{node: n})
	}
	for _, root := range from {
		if root.order == 0 {
			enter(root)
		}
		for len(path) > 0 {
			v := &path[len(path)-1]
			if v.next < len(v.needs) {
				need := v.needs[v.next]
				if v.next++; !need.holds && need.order == 0 {
					enter(need)
				} else if !need.holds && need.component == nil {
					v.low = min(v.low, need.order)
				}
				continue
			}
			n := v.node
			if path = path[:len(path)-1]; len(path) > 0 {
				path[len(path)-1].low = min(path[len(path)-1].low, n.low)
			}
			if n.low == n.order {
				if c := closeComponent(&open, n); c != nil {
					result = append(result, c)
				}
			}
		}
	}
	return result
}

// closeComponent gives nil if a member also waits for another component.
func closeComponent(open *[]*node, root *node) *component {
	first := len(*open) - 1
	for (*open)[first] != root {
		first--
	}
	c := component{nodes: (*open)[first:]}
	*open = (*open)[:first]
	for _, n := range c.nodes {
		n.component = root
	}
	for _, n := range c.nodes {
		for _, need := range n.needs {
			if !need.holds && need.component != root {
				return nil
			}
		}
	}
	return &component{slices.Clone(c.nodes)}
}
