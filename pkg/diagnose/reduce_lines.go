package diagnose

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// A library makes one collective of its own out of many MPI calls, as mpi4py does for objects. Ranks that it holds for
// one line of the user's have done the same, whichever of those calls each has come to.

// lineGroup is the threads that wait in MPI for one line of the user's code.
type lineGroup struct {
	threads []*thread
	// ranks are those of the threads, sorted.
	ranks []int
	// inLibrary says that the line has called a library, which has called MPI.
	inLibrary bool
}

// groupByLine gives each of some threads that waits in MPI its group. It does nothing if none is in a library.
func (j *job) groupByLine(threads []*thread) []*lineGroup {
	inLibrary := map[int]bool{}
	for _, t := range threads {
		if _, known := inLibrary[t.Stack]; !known {
			inLibrary[t.Stack] = t.LibraryCall != nil || slices.ContainsFunc(j.stackOf(t).Frames, isOfMPI4Py)
		}
	}
	if !slices.ContainsFunc(threads, func(t *thread) bool { return inLibrary[t.Stack] }) {
		return nil
	}

	var groups []*lineGroup
	byLine := map[snapshot.UserLine]*lineGroup{}
	for _, t := range threads {
		if t.Call == nil || t.local || t.Site == (snapshot.Site{}) {
			continue
		}
		line := j.stackOf(t).UserLine()
		if byLine[line] == nil {
			byLine[line] = &lineGroup{inLibrary: inLibrary[t.Stack]}
			groups = append(groups, byLine[line])
		}
		t.line = byLine[line]
		t.line.threads = append(t.line.threads, t)
	}
	for _, group := range groups {
		group.ranks = ranksOf(group.threads)
	}
	return groups
}

func isOfMPI4Py(frame snapshot.Frame) bool {
	return strings.Contains(frame.Module, "/mpi4py/")
}

// isSpread reports a group of several ranks that a library has in different calls, or on different communicators.
func (g *lineGroup) isSpread() bool {
	first := g.threads[0]
	differs := func(t *thread) bool { return t.Call.Name != first.Call.Name || t.collective != first.collective }
	return g.inLibrary && len(g.ranks) > 1 && slices.ContainsFunc(g.threads, differs)
}

// hidesCollective reports a group whose MPI calls do not show that its ranks take one step together.
func (g *lineGroup) hidesCollective() bool {
	first := g.threads[0]
	isLibrarysExchange := first.LibraryCall != nil || first.mayReduceObjects()
	isExchange := g.inLibrary && isLibrarysExchange && first.collective == nil && len(g.ranks) > 1
	return isExchange || g.isSpread() || g.meetsOtherLine()
}

// meetsOtherLine reports a library's collective that all ranks have entered, some for another line. Calls that were
// never meant for each other have then been matched.
func (g *lineGroup) meetsOtherLine() bool {
	first := g.threads[0]
	if first.LibraryCall == nil || first.collective == nil || len(first.collective.absent) > 0 {
		return false
	}
	return slices.ContainsFunc(first.collective.waiting, func(t *thread) bool { return t.line != g })
}

// mayReduceObjects is for a thread in mpi4py, which reduces and scans objects by plain messages on a communicator of
// its own. Any other call of mpi4py's is the MPI call that it seems.
func (t *thread) mayReduceObjects() bool {
	isPlain := slices.Contains([]string{"MPI_Send", "MPI_Recv", "MPI_Sendrecv"}, calls.Plain(t.Call.Name))
	return isPlain && len(t.awaits) > 0 && t.awaits[0].comm.Name != "MPI_COMM_WORLD"
}

// linesOf lists the groups of a knot's threads, the largest first. It gives nil unless they explain more than its
// MPI calls do.
func linesOf(k knot) []*lineGroup {
	var groups []*lineGroup
	seen := map[*lineGroup]bool{}
	for _, t := range k.threads {
		if t.line != nil && !seen[t.line] {
			seen[t.line] = true
			groups = append(groups, t.line)
		}
	}
	if len(groups) < 2 || !slices.ContainsFunc(groups, (*lineGroup).hidesCollective) {
		return nil
	}
	// Threads of one rank at two lines are no choice between those lines.
	var ranks []int
	for _, group := range groups {
		ranks = append(ranks, group.ranks...)
	}
	if count := len(ranks); len(rankset.Sorted(ranks)) < count {
		return nil
	}
	slices.SortStableFunc(groups, func(a, b *lineGroup) int { return len(b.ranks) - len(a.ranks) })
	return groups
}

// oddOnesOut picks the threads outside the largest of some groups, or all on a tie.
func oddOnesOut(groups []*lineGroup) []*thread {
	if len(groups[0].ranks) > len(groups[1].ranks) {
		groups = groups[1:]
	}
	var odd []*thread
	for _, group := range groups {
		odd = append(odd, group.threads...)
	}
	return odd
}
