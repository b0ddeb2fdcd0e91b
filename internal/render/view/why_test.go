package view_test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// lines joins the cells of each row.
func lines(rows []view.Row) []string {
	var joined []string
	for _, row := range rows {
		joined = append(joined, strings.TrimRight(strings.Join(row.Cells, "|"), "|"))
	}
	return joined
}

func whyLines(s *snapshot.Snapshot, report *diagnose.Report, o view.Options) []string {
	return lines(view.ThreadRows(view.FoldThreads(s, report, o)))
}

func nextInRing(size int) func(int) mpi.Value {
	return func(rank int) mpi.Value { return mpi.Value((rank + 1) % size) }
}

func TestASmallRingNamesEachPeer(t *testing.T) {
	s := rendertest.Job(2)
	want := []string{"  [0]|MPI_Recv|ring.c:5 main|[1]", "  [1]|MPI_Recv|ring.c:5 main|[0]"}
	rendertest.Equal(t, want, whyLines(s, rendertest.Deadlock(s, nextInRing(2)), view.Options{}))
}

func TestALargeRingFoldsIntoOneRowUnlessAllIsAskedFor(t *testing.T) {
	s := rendertest.Job(20)
	report := rendertest.Deadlock(s, nextInRing(20))
	rendertest.Equal(t, []string{"  [0-19]|MPI_Recv|ring.c:5 main|rank+1"}, whyLines(s, report, view.Options{}))
	rendertest.Equal(t, 20, len(whyLines(s, report, view.Options{All: true})))
}

func TestPeersWithoutAPatternAreGivenUp(t *testing.T) {
	s := rendertest.Job(100)
	report := rendertest.Deadlock(s, func(rank int) mpi.Value { return mpi.Value(99 - rank) })
	rendertest.Equal(t, []string{"  [0-99]|MPI_Recv|ring.c:5 main|various peers"}, whyLines(s, report, view.Options{}))
}

func TestTheCulpritComesFirstWithItsNodeAndPID(t *testing.T) {
	s := rendertest.Job(3)
	report := rendertest.Deadlock(s, func(int) mpi.Value { return 2 })
	culprit := &report.Processes[2].Threads[0]
	culprit.Culprit = true
	culprit.WaitsFor = []mpi.Value{mpi.Any}
	want := []string{"> [2]|MPI_Recv|ring.c:5 main|any|node1, pid 102", "  [0-1]|MPI_Recv|ring.c:5 main|[2]"}
	rendertest.Equal(t, want, whyLines(s, report, view.Options{}))
}

func TestAThreadIsNamedOnlyWhereItsRankHasSeveral(t *testing.T) {
	s := rendertest.Job(1)
	process := &rendertest.Deadlock(s, nextInRing(1)).Processes[0]
	rendertest.Equal(t, "[0]", view.ThreadName(process, &process.Threads[0]))

	process.Threads = append(process.Threads, diagnose.Thread{Thread: &snapshot.Thread{ID: 7}, Number: 3})
	rendertest.Equal(t, "[0] tid 100", view.ThreadName(process, &process.Threads[0]))
	rendertest.Equal(t, "[0] thread 3", view.ThreadName(process, &process.Threads[1]))
}

func TestEdgesEndAtAPlaceholderWhereThereIsNoNode(t *testing.T) {
	s := rendertest.Job(4)
	peers := []mpi.Value{1, mpi.Any, 3, 0}
	report := rendertest.Deadlock(s, func(rank int) mpi.Value { return peers[rank] })
	graph := view.NewWaitGraph(s, report, view.Options{Ranks: ranks(t, "0-2")})
	want := []view.WaitEdge{
		{From: 0, To: 1},
		{From: 1, Placeholder: "any rank"},
		{From: 2, Placeholder: "ranks not shown"},
	}
	rendertest.Equal(t, want, graph.Edges)
	rendertest.Equal(t, []string{"any rank", "ranks not shown"}, graph.Placeholders())
}
