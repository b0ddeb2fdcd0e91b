package profile

// This file finds the ranks that the others wait for.
//
// It compares shares of time, and not the ranks of one pass. Those are not read at one instant, and a step of the job
// may be shorter than the time between two of them. A rank is slow if it waits much less than those that wait for it.
// A rank that only passes a delay on waits as much as they do.

import (
	"cmp"
	"math"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Slowness is some ranks that are late for the same function.
type Slowness struct {
	Ranks []*Rank
	// Excess is zero if no function stands out.
	Excess
	// Waiting is the share of time that they wait, and OthersWaiting that of the ranks which wait for them.
	Waiting, OthersWaiting float64
}

// waiters adds up the ranks that wait for something, each weighted by the share of its time that it does so.
type waiters struct {
	weight, waiting float64
	// variance is that of waiting, as a sum of samples.
	variance float64
}

func (w *waiters) add(other waiters) {
	w.weight += other.weight
	w.waiting += other.waiting
	w.variance += other.variance
}

func (w waiters) without(other waiters) waiters {
	return waiters{
		weight:   w.weight - other.weight,
		waiting:  w.waiting - other.waiting,
		variance: w.variance - other.variance,
	}
}

// variance is that of its share of waiting. It is above 0 even if all looks agree.
func (r *Rank) variance() float64 {
	share := float64(r.Waiting+1) / float64(r.Looks+2)
	return share * (1 - share) / float64(r.Looks)
}

// asWaiter takes the part of its waiting that is for one thing.
func (r *Rank) asWaiter(part float64) waiters {
	weight := part * r.WaitingShare()
	return waiters{weight: weight, waiting: weight * r.WaitingShare(), variance: weight * weight * r.variance()}
}

// awaitedGroup is some ranks of a world, and all who wait for them.
type awaitedGroup struct {
	world int
	// ranks is nil for the whole world.
	ranks   *mpi.Group
	all     waiters
	byRanks map[*Rank]waiters
}

type groupKey struct {
	world int
	ranks string
}

func findSlow(profile *snapshot.Profile, ranks []*Rank) []*Slowness {
	ranks = slices.DeleteFunc(slices.Clone(ranks), func(r *Rank) bool { return !r.Process.Rank.IsNumber() })
	byWorld := map[int][]*Rank{}
	for _, rank := range ranks {
		world, _ := snapshot.SplitRank(rank.Process.Rank)
		byWorld[world] = append(byWorld[world], rank)
	}
	for _, group := range awaitedGroups(ranks) {
		for _, member := range group.members(byWorld[group.world]) {
			member.waiters.add(group.all.without(group.byRanks[member]))
		}
	}
	// Among many ranks, some differ by chance.
	deviations := max(3.5, 1.5+math.Sqrt(2*math.Log(float64(len(ranks)+1))))
	var slow, others []*Rank
	for _, rank := range ranks {
		if rank.weighLateness(deviations) {
			slow = append(slow, rank)
		} else {
			others = append(others, rank)
		}
	}
	return groupByFunction(profile, slow, others)
}

// awaitedGroups takes a rank that was never seen to wait for anyone in particular as waiting for its world.
func awaitedGroups(ranks []*Rank) []*awaitedGroup {
	var groups []*awaitedGroup
	byKey := map[groupKey]*awaitedGroup{}
	for _, rank := range ranks {
		world, _ := snapshot.SplitRank(rank.Process.Rank)
		add := func(key string, members *mpi.Group, part float64) {
			group := byKey[groupKey{world: world, ranks: key}]
			if group == nil {
				group = &awaitedGroup{world: world, ranks: members, byRanks: map[*Rank]waiters{}}
				byKey[groupKey{world: world, ranks: key}] = group
				groups = append(groups, group)
			}
			group.byRanks[rank] = rank.asWaiter(part)
			group.all.add(rank.asWaiter(part))
		}
		if rank.AwaitingLooks <= 0 {
			add("", nil, 1)
			continue
		}
		for i := range rank.Awaited {
			entry := &rank.Awaited[i]
			add(keyOf(&entry.Ranks), &entry.Ranks, float64(entry.Count)/float64(rank.AwaitingLooks))
		}
	}
	return groups
}

// members takes the sorted ranks of the group's world.
func (g *awaitedGroup) members(world []*Rank) []*Rank {
	if g.ranks == nil {
		return world
	}
	if g.ranks.Size() > len(world) {
		return slices.DeleteFunc(slices.Clone(world), func(r *Rank) bool { return !g.ranks.Contains(r.ownRank()) })
	}
	var members []*Rank
	for _, number := range g.ranks.Members() {
		i, found := slices.BinarySearchFunc(world, number, func(r *Rank, n mpi.Value) int {
			return cmp.Compare(r.ownRank(), n)
		})
		if found {
			members = append(members, world[i])
		}
	}
	return members
}

func (r *Rank) ownRank() mpi.Value {
	_, own := snapshot.SplitRank(r.Process.Rank)
	return own
}

// weighLateness reports whether that is large, and more than some standard deviations.
func (r *Rank) weighLateness(deviations float64) bool {
	const leastWeight, leastLateness = 0.05, 0.1
	w := r.waiters
	if w.weight < leastWeight {
		return false
	}
	r.Lateness = max(w.waiting/w.weight-r.WaitingShare(), 0)
	noise := math.Sqrt(r.variance() + max(w.variance, 0)/(w.weight*w.weight))
	return r.Lateness >= leastLateness && r.Lateness >= deviations*noise
}

// groupByFunction leaves out the ranks that are less than half as late as the latest.
func groupByFunction(profile *snapshot.Profile, slow, others []*Rank) []*Slowness {
	if len(slow) == 0 {
		return nil
	}
	latest := slices.MaxFunc(slow, func(a, b *Rank) int { return cmp.Compare(a.Lateness, b.Lateness) }).Lateness
	functions := newFunctionTable(profile)
	usual := functions.sharesOf(others)
	var groups []*Slowness
	for _, rank := range slow {
		if rank.Lateness < latest/2 {
			continue
		}
		function := functions.excessOf([]*Rank{rank}, usual).Site.Function
		i := slices.IndexFunc(groups, func(group *Slowness) bool { return group.Site.Function == function })
		if i < 0 {
			i = len(groups)
			groups = append(groups, &Slowness{Excess: Excess{Site: snapshot.Site{Function: function}}})
		}
		groups[i].Ranks = append(groups[i].Ranks, rank)
	}
	for _, group := range groups {
		group.Excess = functions.excessOf(group.Ranks, usual)
		for _, rank := range group.Ranks {
			group.Waiting += rank.WaitingShare() / float64(len(group.Ranks))
			group.OthersWaiting += (rank.WaitingShare() + rank.Lateness) / float64(len(group.Ranks))
		}
	}
	slices.SortStableFunc(groups, func(a, b *Slowness) int {
		return cmp.Compare(b.OthersWaiting-b.Waiting, a.OthersWaiting-a.Waiting)
	})
	return groups
}
