package view_test

import (
	"testing"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func ranks(t *testing.T, text string) rankset.Set {
	t.Helper()
	set, err := rankset.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestNamesCannotMoveTheCursorOrReorderText(t *testing.T) {
	rendertest.Equal(t, "\ufffd[2Jgröße\ufffd\ufffd", view.Printable("\x1b[2Jgröße\n\u202e"))
}

func TestTheHeadlineCountsWhatWasReadAndNamesTheRuntimes(t *testing.T) {
	s := rendertest.Job(3)
	rendertest.Equal(t, "3 ranks on 1 node, Open MPI 5.0.", view.Headline(s))

	processes := s.Latest()
	processes[0].OpenMP = rendertest.Team(ompd.Working)
	processes[1].MPI.Info.Transport = "ob1"
	processes[2].Host = "node2"
	processes[2].State = snapshot.Unreadable
	rendertest.Equal(t, "2 of 3 ranks on 2 nodes, Open MPI 5.0 (ob1) and libomp.", view.Headline(s))
	rendertest.Equal(t, "Missing: rank 2.", view.MissingNote(s))
}

func TestAProcessWithoutMPIIsKnownByItsPID(t *testing.T) {
	s := &snapshot.Snapshot{Passes: []snapshot.Pass{{Processes: []snapshot.Process{{Rank: mpi.Unknown, PID: 42}}}}}
	rendertest.Equal(t, "1 process, no MPI.", view.Headline(s))
	rendertest.Equal(t, "pid 42", view.Members(view.Options{}.Listed(s)).String())
	rendertest.Equal(t, 0, len(view.Options{Ranks: ranks(t, "0")}.Listed(s)))
}

func TestEachWarningStandsOnceAndTheRestAreCounted(t *testing.T) {
	s := rendertest.Job(2)
	s.Latest()[0].Problems = []string{"a", "b"}
	s.Latest()[1].Problems = []string{"a", "c", "d"}
	want := []string{"ranks [0-1]: a", "rank 0: b", "there are 2 more warnings"}
	rendertest.Equal(t, want, view.Warnings(s, 2))
}

func TestTheLargestActivityComesFirstWithItsQueuesAddedUp(t *testing.T) {
	s := rendertest.Job(3)
	s.Latest()[0].State = snapshot.Stopped
	for rank := range 3 {
		rendertest.World(s, rank).Receives.Items = []mpi.Operation{rendertest.Pending(mpi.Receive, 0, 1)}
	}
	groups := view.GroupByActivity(s, view.Options{})
	if len(groups) != 2 {
		t.Fatalf("got %d groups, want 2", len(groups))
	}
	rendertest.Equal(t, []string{"MPI_Recv", "(stopped)"}, []string{groups[0].Activity, groups[1].Activity})
	rendertest.Equal(t, timeline.QueueDepths{Receives: 2}, groups[0].Depths)
}
