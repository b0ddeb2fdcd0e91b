package dot_test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/render/dot"
	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func graphOf(t *testing.T, s *snapshot.Snapshot, report *diagnose.Report) string {
	t.Helper()
	var out strings.Builder
	if err := dot.Why(&out, s, report, view.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEachRowIsANodeAndEachWaitAnEdge(t *testing.T) {
	s := rendertest.Job(2)
	peers := []mpi.Value{mpi.Any, 0}
	report := rendertest.Deadlock(s, func(rank int) mpi.Value { return peers[rank] })
	report.Processes[0].Threads[0].Culprit = true
	report.Processes[1].Threads[0].State = diagnose.Blocked
	rendertest.Equal(t, `digraph waits {
  labelloc=t; label="DEADLOCK  2 ranks on 1 node, Open MPI 5.0.\nThey wait.";
  node [shape=box, style="rounded,filled", fillcolor=white];
  n0 [label="[0]\nMPI_Recv\nring.c:5 main", color=red, fillcolor=mistyrose, penwidth=2];
  n1 [label="[1]\nMPI_Recv\nring.c:5 main", color=orange];
  "any rank" [shape=ellipse, style=dashed];
  n0 -> "any rank";
  n1 -> n0;
}
`, graphOf(t, s, report))
}

func TestTheTitleIsWrappedAndCannotEndItsQuotes(t *testing.T) {
	s := rendertest.Job(1)
	report := rendertest.Deadlock(s, func(int) mpi.Value { return 0 })
	longWord := strings.Repeat("x", 88)
	report.Findings[0].Summary = longWord + ` "a\`
	want := `\n` + longWord + `\n\"a\\";`
	if got := graphOf(t, s, report); !strings.Contains(got, want) {
		t.Errorf("%s is not in:\n%s", want, got)
	}
}
