// Package loops finds the loops in the control flow of a function, be it machine code or an interpreter's.
package loops

import "github.com/rankscope/rankscope/pkg/target"

// Graph has, for each instruction of a function, those that can follow it.
type Graph map[target.Address][]target.Address

// Reversed has, for each instruction, those that it can follow.
func (g Graph) Reversed() Graph {
	predecessors := Graph{}
	for at, successors := range g {
		for _, next := range successors {
			predecessors[next] = append(predecessors[next], at)
		}
	}
	return predecessors
}

// Set is some instructions of a function.
type Set map[target.Address]bool

// Loop is a set of instructions of which each can lead to every other.
type Loop struct {
	Members Set
	// Outer is the loop around this one, or nil.
	Outer *Loop
}

// Nest gives each instruction its innermost loop. It lacks those that are in none.
type Nest map[target.Address]*Loop

// Nest finds all loops of the function that starts at an instruction.
func (g Graph) Nest(entry target.Address) Nest {
	all := make(Set, len(g))
	for at := range g {
		all[at] = true
	}
	search := nestSearch{graph: g, entry: entry, sources: g.Reversed(), nest: Nest{}}
	search.addLoops(all, nil)
	return search.nest
}

type nestSearch struct {
	graph   Graph
	entry   target.Address
	sources Graph
	nest    Nest
}

// addLoops finds the inner loops of each loop as those that are left without the places at which it is entered.
func (s *nestSearch) addLoops(within Set, outer *Loop) {
	for _, members := range s.graph.cycles(within) {
		loop := &Loop{Members: members, Outer: outer}
		body := make(Set, len(members))
		for at := range members {
			s.nest[at] = loop
			if !s.enters(at, members) {
				body[at] = true
			}
		}
		if len(body) < len(members) {
			s.addLoops(body, loop)
		}
	}
}

func (s *nestSearch) enters(at target.Address, members Set) bool {
	for _, source := range s.sources[at] {
		if !members[source] {
			return true
		}
	}
	return at == s.entry
}

// CycleThrough returns the instructions of a set that lie on a cycle within it through one of them. It may give nil.
func (g Graph) CycleThrough(at target.Address, within Set) Set {
	for _, members := range g.cycles(within) {
		if members[at] {
			return members
		}
	}
	return nil
}

// Reachable returns the instructions of a set to which a path within it leads from one of them.
func (g Graph) Reachable(from target.Address, within Set) Set {
	reached := Set{}
	pending := []target.Address{from}
	for len(pending) > 0 {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if within[at] && !reached[at] {
			reached[at] = true
			pending = append(pending, g[at]...)
		}
	}
	return reached
}
