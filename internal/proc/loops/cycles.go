package loops

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/target"
)

// cycles returns the strongly connected components of a part of the graph, but for those that have no edge.
func (g Graph) cycles(within Set) []Set {
	search := cycleSearch{graph: g, within: within, order: make(map[target.Address]int, len(within))}
	for at := range within {
		if search.order[at] == 0 {
			search.visit(at)
		}
	}
	return search.found
}

// cycleSearch is Tarjan's algorithm.
type cycleSearch struct {
	graph  Graph
	within Set
	// order numbers the instructions as they are entered, from 1.
	order map[target.Address]int
	open  []target.Address
	found []Set
}

// closed is the order of an instruction whose component is complete.
const closed = 1 << 30

// visit returns the lowest order of an open instruction that can be reached.
func (s *cycleSearch) visit(at target.Address) int {
	own := len(s.order) + 1
	s.order[at] = own
	first := len(s.open)
	s.open = append(s.open, at)

	lowest := own
	for _, next := range s.graph[at] {
		switch {
		case !s.within[next]:
		case s.order[next] == 0:
			lowest = min(lowest, s.visit(next))
		default:
			lowest = min(lowest, s.order[next])
		}
	}
	if lowest == own {
		s.closeFrom(first)
	}
	return lowest
}

func (s *cycleSearch) closeFrom(first int) {
	component := s.open[first:]
	s.open = s.open[:first]
	for _, at := range component {
		s.order[at] = closed
	}
	root := component[0]
	if len(component) == 1 && !slices.Contains(s.graph[root], root) {
		return
	}
	members := make(Set, len(component))
	for _, at := range component {
		members[at] = true
	}
	s.found = append(s.found, members)
}
