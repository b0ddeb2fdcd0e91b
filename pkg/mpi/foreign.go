package mpi

import "sort"

// ForeignRun says that the members of a [Group] from local rank Local on are the ranks Rank, Rank+Stride and so on of
// another world.
type ForeignRun struct {
	Local, Count int
	// World is that world's [Info.World].
	World        string
	Rank, Stride int
}

// AppendForeign adds a member of another world.
func (g *Group) AppendForeign(world string, rank int) {
	local := g.Size()
	g.Append(Unknown)
	if len(g.Foreign) > 0 {
		last := &g.Foreign[len(g.Foreign)-1]
		follows := last.World == world && last.Local+last.Count == local
		if follows && last.Count == 1 {
			last.Stride = rank - last.Rank
		}
		if follows && last.Rank+last.Count*last.Stride == rank {
			last.Count++
			return
		}
	}
	g.Foreign = append(g.Foreign, ForeignRun{Local: local, Count: 1, World: world, Rank: rank})
}

// ForeignMember translates a local rank. The world is empty unless that member is known to be of another.
func (g *Group) ForeignMember(local Value) (world string, rank int) {
	if g == nil {
		return "", 0
	}
	next := sort.Search(len(g.Foreign), func(i int) bool { return Value(g.Foreign[i].Local) > local })
	if next == 0 {
		return "", 0
	}
	run := g.Foreign[next-1]
	steps := int(local) - run.Local
	if steps >= run.Count {
		return "", 0
	}
	return run.World, run.Rank + steps*run.Stride
}
