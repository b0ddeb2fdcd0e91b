package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// describeAsOne gives the threads of a group one wait: for whomever any of them waits for outside it.
func (g *lineGroup) describeAsOne() {
	var calls []string
	var outside []mpi.Value
	seen := map[*mpi.Value]bool{}
	for _, t := range g.threads {
		if !slices.Contains(calls, t.In) {
			calls = append(calls, t.In)
		}
		// The members of a collective share one list, which can be long.
		if len(t.WaitsFor) > 0 && !seen[&t.WaitsFor[0]] {
			seen[&t.WaitsFor[0]] = true
			outside = append(outside, t.WaitsFor...)
		}
	}
	outside = slices.DeleteFunc(outside, g.hasRank)
	if len(outside) == 0 {
		// They wait for each other, and only their own calls can explain that.
		return
	}
	slices.Sort(outside)
	slices.Sort(calls)
	joint := &JointWait{In: strings.Join(calls, ", "), WaitsFor: slices.Compact(outside)}
	for _, t := range g.threads {
		t.Joint = joint
	}
}

func (g *lineGroup) hasRank(rank mpi.Value) bool {
	_, found := slices.BinarySearch(g.ranks, int(rank))
	return found
}

// oddLines gives the groups of the first knot that they explain, or nil.
func (w *writer) oddLines() []*lineGroup {
	for _, k := range w.knots {
		if groups := linesOf(k); groups != nil {
			return groups
		}
	}
	return nil
}

// explainLines sets the smallest of some groups against the largest.
func (w *writer) explainLines(groups []*lineGroup) {
	most := groups[0]
	odd := groups[len(groups)-1]
	summary := fmt.Sprintf("%s %s, while %s %s",
		subject(odd.threads, "is", "are"), odd.where(), subject(most.threads, "waits", "wait"), most.where())
	if len(groups) > 2 {
		summary += ", and other ranks are elsewhere"
	}
	w.addFinding(CollectiveMismatch, summary,
		"A call of a library is often collective. Every rank must make such calls in the same order.")
}

func (g *lineGroup) where() string {
	first := g.threads[0]
	switch {
	case first.LibraryCall != nil:
		return "in " + first.LibraryCall.String() + first.atSite()
	case g.hidesCollective():
		return "in one call" + first.atSite()
	default:
		return first.where()
	}
}
