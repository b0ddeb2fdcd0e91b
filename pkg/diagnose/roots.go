package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// dispute is a collective whose members name different roots.
type dispute struct {
	*meeting
	byRoot map[mpi.Value][]*thread
}

// findDispute returns nil if a member is plainly absent: then different roots may belong to successive calls.
func (a *analysis) findDispute() *dispute {
	for _, m := range a.meetings {
		d := &dispute{m, map[mpi.Value][]*thread{}}
		for _, t := range m.waiting {
			if arguments := t.Call.Arguments; t.State == Deadlocked && arguments != nil && arguments.Root.IsNumber() && m.comm.Remote < 0 {
				d.byRoot[arguments.Root] = append(d.byRoot[arguments.Root], t)
			}
		}
		if len(d.byRoot) > 1 && !slices.ContainsFunc(m.absent, func(rank int) bool {
			p := a.rank(mpi.Value(rank))
			return p == nil || !p.gone() && p.rivalMeeting(m) == nil
		}) {
			return d
		}
	}
	return nil
}

// explainDispute blames all but the largest party, or all on a tie. Members that
// have left count for no party, because their roots are gone.
func (a *analysis) explainDispute(d *dispute) {
	roots := slices.Sorted(maps.Keys(d.byRoot))
	slices.SortStableFunc(roots, func(x, y mpi.Value) int { return len(d.byRoot[x]) - len(d.byRoot[y]) })
	largest := len(d.byRoot[roots[len(roots)-1]])
	tie := len(d.byRoot[roots[len(roots)-2]]) == largest
	var parties []string
	for i, root := range roots {
		if threads := d.byRoot[root]; tie || len(threads) < largest {
			for _, t := range threads {
				a.blameThread(t)
			}
		}
		if i < 2 || i == len(roots)-1 {
			parties = append(parties, fmt.Sprintf("%s root %v", subject(d.byRoot[root], "names", "name"), root))
		}
	}
	a.find(CollectiveMismatch, fmt.Sprintf("the ranks disagree on the root of %s%s: %s", d.name(), d.waiting[0].at(), strings.Join(parties, ", ")),
		"Every member must pass the same root.")
}
