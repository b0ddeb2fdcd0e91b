package view_test

import (
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func TestLikeOperationsAndLikeRanksShareARow(t *testing.T) {
	s := rendertest.Job(3)
	for rank := 1; rank < 3; rank++ {
		rendertest.World(s, rank).Sends.Items = slices.Repeat([]mpi.Operation{rendertest.Pending(mpi.Send, 0, 7)}, 3)
	}
	summary := view.SummarizeQueues(s, view.Options{}, nil)
	rendertest.Equal(t, []string{"[1-2]|send|MPI_COMM_WORLD|0|7|8|-|pending (3 times)"}, lines(summary.Rows))
	rendertest.Equal(t, []string{"Nothing pending on [0]."}, summary.Notes)
	rendertest.Equal(t, 3, len(view.SummarizeQueues(s, view.Options{All: true}, nil).Rows))
}

func TestAnEntrySaysAllThatIsKnownOfItsOperation(t *testing.T) {
	s := rendertest.Job(2)
	send := rendertest.Pending(mpi.Send, 1, 7)
	send.Peer = 0
	send.Count = 2
	send.Datatype = "MPI_INT"
	send.Mode = mpi.Synchronous
	send.Persistent = true
	send.Awaited = mpi.Inferred
	send.Buffer = 0x1000
	rendertest.World(s, 0).Sends.Items = []mpi.Operation{send}
	want := "[0]|send|MPI_COMM_WORLD|1 (local 0)|7|8|2 x MPI_INT|" +
		"pending, synchronous, persistent, awaited (inferred)|0x1000"
	rendertest.Equal(t, []string{want}, lines(view.SummarizeQueues(s, view.Options{All: true}, nil).Rows))
}

func TestQueuesThatOverflowTheScreenFoldByDistance(t *testing.T) {
	const size = 40
	s := rendertest.Job(size)
	for rank := range size {
		left := mpi.Value((rank + size - 1) % size)
		rendertest.World(s, rank).Receives.Items = []mpi.Operation{rendertest.Pending(mpi.Receive, left, 7)}
	}
	want := []string{"[0-39]|receive|MPI_COMM_WORLD|rank-1|7|8|-|pending"}
	rendertest.Equal(t, want, lines(view.SummarizeQueues(s, view.Options{}, nil).Rows))
}

func TestALongQueueIsCutButKeepsWhatIsAwaited(t *testing.T) {
	s := rendertest.Job(1)
	queue := &rendertest.World(s, 0).Receives
	for tag := range mpi.Value(50) {
		queue.Items = append(queue.Items, rendertest.Pending(mpi.Receive, 0, tag))
	}
	queue.Items[49].Awaited = mpi.Yes
	want := []string{
		"|receive|MPI_COMM_WORLD|0|27|8|-|pending",
		"|receive|MPI_COMM_WORLD|0|49|8|-|pending, awaited",
		"|...||||||21 more: see --all",
	}
	rendertest.Equal(t, want, lines(view.SummarizeQueues(s, view.Options{}, nil).Rows)[27:])
}

func TestChosenRanksComeFirst(t *testing.T) {
	s := rendertest.Job(3)
	for rank := range 3 {
		rendertest.World(s, rank).Sends.Items = []mpi.Operation{rendertest.Pending(mpi.Send, 0, mpi.Value(rank))}
	}
	var order []string
	for _, row := range view.SummarizeQueues(s, view.Options{}, []int{2}).Rows {
		order = append(order, row.Cells[view.RanksColumn])
	}
	rendertest.Equal(t, []string{"[2]", "[0]", "[1]"}, order)
}

func TestTheLibrarysOwnRequestsAreOnlyCountedUnlessAskedFor(t *testing.T) {
	s := rendertest.Job(1)
	receive := rendertest.Pending(mpi.Receive, 0, -12)
	receive.Internal = true
	rendertest.World(s, 0).Receives.Items = []mpi.Operation{receive}
	want := view.QueueSummary{Notes: []string{
		"Nothing pending on [0].",
		"The library has 1 entry of its own, for collectives: see `queues --internal`.",
	}}
	rendertest.Equal(t, want, view.SummarizeQueues(s, view.Options{}, nil))
	rendertest.Equal(t, 1, len(view.SummarizeQueues(s, view.Options{Internal: true}, nil).Rows))
}

func TestAnUnreadableQueueIsNeverCalledEmpty(t *testing.T) {
	s := rendertest.Job(2)
	rendertest.World(s, 0).Sends.Outcome = &snapshot.Outcome{State: snapshot.NotReadable, Reason: "bad link at 0x10"}
	rendertest.World(s, 1).Sends.Outcome = &snapshot.Outcome{State: snapshot.NotReadable, Reason: "bad link at 0x2f"}
	want := view.QueueSummary{Problems: []string{"[0-1] unreadable: bad link"}}
	rendertest.Equal(t, want, view.SummarizeQueues(s, view.Options{}, nil))
}

func TestARankThatIsBlockedInAReceiveIsNeverCalledIdle(t *testing.T) {
	s := rendertest.Job(4)
	for rank, name := range []string{"MPI_Recv", "MPI_Probe", "MPI_Waitall", "MPI_Finalize"} {
		s.Latest()[rank].Threads[0].Call = &mpi.Call{Name: name, Inner: name, State: mpi.CallUnknown}
	}
	want := view.QueueSummary{
		Notes: []string{"Nothing pending on [3]."},
		Problems: []string{
			"[0] in MPI_Recv: no queue shows what that waits for",
			"[1] in MPI_Probe: no queue shows what that waits for",
			"[2] in MPI_Waitall: no queue shows what that waits for",
		},
	}
	rendertest.Equal(t, want, view.SummarizeQueues(s, view.Options{}, nil))
}

func TestACommunicatorIsListedOnce(t *testing.T) {
	rows := view.CommunicatorRows(rendertest.Job(3), view.Options{})
	rendertest.Equal(t, []string{"MPI_COMM_WORLD|0|[0-2]"}, lines(rows))
}
