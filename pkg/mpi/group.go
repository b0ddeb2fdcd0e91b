package mpi

import (
	"iter"
	"slices"
	"sort"
)

// Group is an ordered set of processes. Regular groups take a few words
// whatever their size. Readers share groups, so do not change one.
type Group struct {
	Runs []Run
	// Foreign names the members of other worlds, as far as the library does. Runs has them as Unknown.
	Foreign []ForeignRun
}

// Run says that the members from local rank Local on have world ranks World,
// World+Stride and so on. World is Unknown for members of another world.
type Run struct {
	Local, Count int
	World        Value
	Stride       int
}

// at gives the world rank of the run's member i.
func (r Run) at(i int) Value {
	if !r.World.IsNumber() {
		return Unknown
	}
	return r.World + Value(i*r.Stride)
}

func (r Run) contains(world Value) bool {
	steps := 0
	if r.Stride != 0 && r.World.IsNumber() {
		steps = int(world-r.World) / r.Stride
	}
	return steps >= 0 && steps < r.Count && r.at(steps) == world
}

// Append adds a member by its world rank.
func (g *Group) Append(world Value) {
	if len(g.Runs) > 0 {
		last := &g.Runs[len(g.Runs)-1]
		if last.Count == 1 && last.World.IsNumber() && world.IsNumber() {
			// The second member of a run sets its stride.
			last.Stride = int(world - last.World)
		}
		if last.at(last.Count) == world {
			last.Count++
			return
		}
	}
	g.Runs = append(g.Runs, Run{Local: g.Size(), Count: 1, World: world})
}

// Size is the number of members. A nil group has none.
func (g *Group) Size() int {
	if g == nil || len(g.Runs) == 0 {
		return 0
	}
	last := g.Runs[len(g.Runs)-1]
	return last.Local + last.Count
}

// WorldRank translates a local rank. [Any] stays so, and a rank that the group
// lacks gives [Unknown].
func (g *Group) WorldRank(local Value) Value {
	if local == Any {
		return Any
	}
	if local < 0 || local >= Value(g.Size()) {
		return Unknown
	}
	next := sort.Search(len(g.Runs), func(i int) bool { return Value(g.Runs[i].Local) > local })
	run := g.Runs[next-1]
	return run.at(int(local) - run.Local)
}

// Members ranges over local ranks and their world ranks.
func (g *Group) Members() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if g == nil {
			return
		}
		for _, run := range g.Runs {
			for i := range run.Count {
				if !yield(run.Local+i, run.at(i)) {
					return
				}
			}
		}
	}
}

// Contains reports whether a world rank is a member.
func (g *Group) Contains(world Value) bool {
	if g == nil || !world.IsNumber() {
		return false
	}
	return slices.ContainsFunc(g.Runs, func(run Run) bool { return run.contains(world) })
}
