package diagnose

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// rootMismatch is a collective whose deadlocked members name different roots.
type rootMismatch struct {
	collective *collective
	// groups are at least two, the smallest first. Members that have left are in none, because their roots are gone.
	groups []rootGroup
}

// rootGroup is the threads that name one root.
type rootGroup struct {
	root    mpi.Value
	threads []*thread
}

// findRootMismatch may give nil.
func (c *conclusion) findRootMismatch() *rootMismatch {
	for _, candidate := range c.graph.collectives {
		groups := groupByRoot(candidate)
		// If a member is plainly absent, different roots may belong to successive calls.
		if len(groups) > 1 && !c.lacksAMemberPlainly(candidate) {
			return &rootMismatch{collective: candidate, groups: groups}
		}
	}
	return nil
}

func groupByRoot(c *collective) []rootGroup {
	if c.comm == nil || c.comm.Remote != snapshot.NoGroup {
		// The two sides of an intercommunicator name the root differently by design.
		return nil
	}
	byRoot := map[mpi.Value][]*thread{}
	for _, t := range c.waiting {
		if root := t.root(); t.State == Deadlocked && root.IsNumber() {
			byRoot[root] = append(byRoot[root], t)
		}
	}
	var groups []rootGroup
	for root, threads := range byRoot {
		groups = append(groups, rootGroup{root: root, threads: threads})
	}
	slices.SortFunc(groups, func(a, b rootGroup) int {
		return cmp.Or(cmp.Compare(len(a.threads), len(b.threads)), cmp.Compare(a.root, b.root))
	})
	return groups
}

// lacksAMemberPlainly reports whether an absent member shows no sign of having passed through a collective: it is
// neither gone, nor in a later one.
func (j *job) lacksAMemberPlainly(c *collective) bool {
	return slices.ContainsFunc(c.waitsFor, func(rank mpi.Value) bool {
		p := j.rank(rank)
		return p == nil || (!p.gone() && p.rivalOf(c) == nil)
	})
}

// minority returns the threads of all but the largest group, or of all groups if two tie for that.
func (m *rootMismatch) minority() []*thread {
	groups := m.groups
	last := len(groups) - 1
	if len(groups[last].threads) > len(groups[last-1].threads) {
		groups = groups[:last]
	}
	var threads []*thread
	for _, group := range groups {
		threads = append(threads, group.threads...)
	}
	return threads
}
