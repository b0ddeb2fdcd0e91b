package view

import (
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// WaitGraph is the wait-for graph with like threads folded. It has a node for each row of the verdict's table.
type WaitGraph struct {
	Nodes []*ThreadGroup
	Edges []WaitEdge
}

// WaitEdge says that one node waits for another. From and To index [WaitGraph.Nodes].
type WaitEdge struct {
	From, To int
	// Placeholder, if not empty, replaces To. It names something that has no node, such as "any rank".
	Placeholder string
}

// NewWaitGraph folds a verdict's threads and connects the groups.
func NewWaitGraph(s *snapshot.Snapshot, report *diagnose.Report, o Options) WaitGraph {
	nodes := FoldThreads(s, report, o)
	builder := edgeBuilder{
		nodeOfThread: map[*diagnose.Thread]int{},
		nodesOfRank:  map[mpi.Value][]int{},
		connected:    map[peerList]bool{},
	}
	for node, group := range nodes {
		builder.indexGroup(node, group)
	}
	for i := range report.Processes {
		builder.indexFocus(&report.Processes[i])
	}
	for i := range report.Processes {
		builder.connect(&report.Processes[i])
	}
	builder.connectChildren(report.Children)
	return WaitGraph{Nodes: nodes, Edges: builder.edges.items}
}

// Placeholders lists what edges lead to besides nodes.
func (g WaitGraph) Placeholders() []string {
	var names orderedSet[string]
	for _, edge := range g.Edges {
		if edge.Placeholder != "" {
			names.add(edge.Placeholder)
		}
	}
	return names.items
}

type edgeBuilder struct {
	nodeOfThread map[*diagnose.Thread]int
	// nodesOfRank is where a wait for a rank ends: at the thread that stands for the rank, and at any culprit in it.
	nodesOfRank map[mpi.Value][]int
	// connected has the lists that are done. The members of a collective share one list, which can be long.
	connected map[peerList]bool
	edges     orderedSet[WaitEdge]
}

// peerList identifies a list of ranks that a node waits for by the address of its first element.
type peerList struct {
	node  int
	first *mpi.Value
}

func (b *edgeBuilder) indexGroup(node int, group *ThreadGroup) {
	for _, thread := range group.threads {
		b.nodeOfThread[thread] = node
	}
	if len(group.threads) == 0 || group.Culprit && group.child == "" {
		for _, member := range group.Members {
			b.nodesOfRank[member.Rank] = append(b.nodesOfRank[member.Rank], node)
		}
	}
}

func (b *edgeBuilder) indexFocus(process *diagnose.Process) {
	if node, shown := b.nodeOfThread[process.Focus()]; shown {
		b.nodesOfRank[process.Rank] = append(b.nodesOfRank[process.Rank], node)
	}
}

func (b *edgeBuilder) connect(process *diagnose.Process) {
	threadsByID := map[int]*diagnose.Thread{}
	for i := range process.Threads {
		threadsByID[process.Threads[i].ID] = &process.Threads[i]
	}
	for i := range process.Threads {
		thread := &process.Threads[i]
		from, shown := b.nodeOfThread[thread]
		if !shown {
			continue
		}
		for _, id := range thread.WaitsForThreads {
			b.edges.add(WaitEdge{From: from, To: b.nodeOfThread[threadsByID[id]]})
		}
		waitsInProcess := thread.State != diagnose.Free && thread.Call == nil && thread.System == nil &&
			thread.Distributed == nil
		if waitsInProcess && len(thread.WaitsForThreads) == 0 {
			b.edges.add(WaitEdge{From: from, Placeholder: "any thread"})
		}
		b.connectToRanks(from, thread.WaitsFor)
	}
}

func (b *edgeBuilder) connectToRanks(from int, ranks []mpi.Value) {
	if len(ranks) == 0 {
		return
	}
	list := peerList{node: from, first: &ranks[0]}
	if b.connected[list] {
		return
	}
	b.connected[list] = true
	for _, rank := range ranks {
		nodes := b.nodesOfRank[rank]
		for _, to := range nodes {
			b.edges.add(WaitEdge{From: from, To: to})
		}
		switch {
		case rank == mpi.Any:
			b.edges.add(WaitEdge{From: from, Placeholder: "any rank"})
		case len(nodes) == 0:
			b.edges.add(WaitEdge{From: from, Placeholder: "ranks not shown"})
		}
	}
}
