package render

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// waitGraph has a node for each row of the text view.
type waitGraph struct {
	*grouped[situation, whyGroup]
	edges []waitEdge
}

// waitEdge leads to a node or, if other is not empty, to something that has none.
type waitEdge struct {
	from, to int
	other    string
}

func newWaitGraph(s *snapshot.Snapshot, report *diagnose.Report, o Options) waitGraph {
	groups := foldThreads(s, report, o)
	// A wait for a rank ends at the thread that stands for it, and at any other culprit in it.
	ofThread, ofRank := map[*diagnose.Thread]int{}, map[mpi.Value][]int{}
	for n, key := range groups.keys {
		group := groups.values[key]
		for _, t := range group.threads {
			ofThread[t] = n
		}
		for _, member := range group.members {
			if len(group.threads) == 0 || key.culprit {
				ofRank[member.Rank] = append(ofRank[member.Rank], n)
			}
		}
	}
	for i := range report.Processes {
		if n, shown := ofThread[report.Processes[i].Focus()]; shown {
			ofRank[report.Processes[i].Rank] = append(ofRank[report.Processes[i].Rank], n)
		}
	}
	return waitGraph{groups, waitEdges(report, ofThread, ofRank)}
}

func waitEdges(report *diagnose.Report, ofThread map[*diagnose.Thread]int, ofRank map[mpi.Value][]int) []waitEdge {
	type sharedList struct {
		from  int
		ranks *mpi.Value
	}
	edges, drawn := &grouped[waitEdge, bool]{}, map[sharedList]bool{}
	for i := range report.Processes {
		threads, byID := report.Processes[i].Threads, map[int]*diagnose.Thread{}
		for j := range threads {
			byID[threads[j].ID] = &threads[j]
		}
		for j := range threads {
			t := &threads[j]
			from, shown := ofThread[t]
			if !shown {
				continue
			}
			for _, id := range t.WaitsForThreads {
				edges.at(waitEdge{from: from, to: ofThread[byID[id]]})
			}
			if t.State != diagnose.Free && t.Call == nil && len(t.WaitsForThreads) == 0 {
				edges.at(waitEdge{from: from, other: "any thread"})
			}
			// The members of a collective share one list, which can be long.
			if len(t.WaitsFor) == 0 || drawn[sharedList{from, &t.WaitsFor[0]}] {
				continue
			}
			drawn[sharedList{from, &t.WaitsFor[0]}] = true
			for _, rank := range t.WaitsFor {
				for _, to := range ofRank[rank] {
					edges.at(waitEdge{from: from, to: to})
				}
				if rank == mpi.Any {
					edges.at(waitEdge{from: from, other: "any rank"})
				} else if len(ofRank[rank]) == 0 {
					edges.at(waitEdge{from: from, other: "ranks not shown"})
				}
			}
		}
	}
	return edges.keys
}

// others lists what edges lead to besides nodes.
func (g waitGraph) others() (names []string) {
	for _, e := range g.edges {
		if e.other != "" && !slices.Contains(names, e.other) {
			names = append(names, e.other)
		}
	}
	return names
}
