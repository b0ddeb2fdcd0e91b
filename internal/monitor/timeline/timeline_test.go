package timeline_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/internal/render/rendertest"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

// record takes one pass each second from 0, and ends a second after the last.
func record(passes ...*snapshot.Snapshot) trace.Reader {
	recorder := timeline.New("for a test")
	for second, pass := range passes {
		recorder.RecordPass(float64(second), pass)
	}
	recorder.End(float64(len(passes)))
	return recorder
}

// spanWriter pairs events.
type spanWriter struct {
	*trace.Pairer
}

func (w spanWriter) Write(event *trace.Event) error {
	w.Add(event)
	return nil
}

// spansOf describes the spans of one type, sorted. It fails the test if the trace is invalid.
func spansOf(t *testing.T, reader trace.Reader, typeName string) []string {
	t.Helper()
	var spans []string
	collect := func(span *trace.Span) {
		if span.Type.Name == typeName {
			spans = append(spans, describe(span))
		}
	}
	report := func(problem trace.Problem) {
		if problem.Severity == trace.Invalid {
			t.Error(problem)
		}
	}
	if err := trace.Copy(t.Context(), spanWriter{Pairer: trace.NewPairer(collect, report)}, reader); err != nil {
		t.Fatal(err)
	}
	slices.Sort(spans)
	return spans
}

func describe(span *trace.Span) string {
	times := fmt.Sprintf("%g-%g", span.Start, span.End)
	switch span.Type.Kind {
	case trace.DefineLinkType:
		text := fmt.Sprintf("%s>%s %s", nameOf(span.From), nameOf(span.To), times)
		for _, field := range span.Extra {
			text += " " + field.Name + "=" + field.Value
		}
		return text
	case trace.DefineVariableType:
		return fmt.Sprintf("%s %s %g", span.Container.Name, times, span.Number)
	case trace.DefineContainerType:
		return span.Container.Name + " " + times
	default:
		return span.Container.Name + " " + times + " " + span.Value
	}
}

func nameOf(container *trace.Container) string {
	if container == nil {
		return "?"
	}
	return container.Name
}

func TestAStateLastsUntilAPassShowsAnotherOrFailsToReadIt(t *testing.T) {
	computing := rendertest.Job(1)
	computing.Latest()[0].Threads[0].Call = nil
	unreadable := rendertest.Job(1)
	unreadable.Latest()[0].State = snapshot.Unreadable
	reader := record(rendertest.Job(1), rendertest.Job(1), computing, unreadable)
	want := []string{"rank-0.main 0-2 MPI_Recv", "rank-0.main 2-3 outside MPI", "rank-0.main 3-4 not read"}
	rendertest.Equal(t, want, spansOf(t, reader, "MPI call"))
}

func TestTheSameCallFromAnotherLineIsAnotherState(t *testing.T) {
	moved := rendertest.Job(1)
	moved.Stacks[0].Site.Line++
	want := []string{"rank-0.main 0-1 MPI_Recv", "rank-0.main 1-2 MPI_Recv"}
	rendertest.Equal(t, want, spansOf(t, record(rendertest.Job(1), moved), "MPI call"))
}

func TestThreadsEndWithThePassThatLacksThemAndHelpersAreLeftOut(t *testing.T) {
	threaded := rendertest.Job(1)
	process := &threaded.Latest()[0]
	process.Threads = append(process.Threads, snapshot.Thread{ID: 7}, snapshot.Thread{ID: 8, Helper: true})
	exited := rendertest.Job(1)
	exited.Latest()[0].State = snapshot.Exited
	reader := record(threaded, rendertest.Job(1), exited)
	rendertest.Equal(t, []string{"rank-0.main 0-2", "rank-0.tid-7 0-1"}, spansOf(t, reader, "thread"))
}

func TestAProgramWithOnlyOpenMPHasNoStatesOfMPI(t *testing.T) {
	s := rendertest.Job(1)
	s.Latest()[0] = snapshot.Process{
		Rank:    mpi.Unknown,
		PID:     100,
		Threads: []snapshot.Thread{{ID: 100}},
		OpenMP:  rendertest.Team(ompd.Barrier),
	}
	rendertest.Equal(t, []string{"pid-100.main 0-1 barrier"}, spansOf(t, record(s), "OpenMP state"))
	rendertest.Equal(t, nil, spansOf(t, record(s), "MPI call"))
}

func TestDepthsCountOnlyTheApplicationsOpenOperations(t *testing.T) {
	s := rendertest.Job(1)
	world := rendertest.World(s, 0)
	world.Sends.Items = slices.Repeat([]mpi.Operation{rendertest.Pending(mpi.Send, 0, 1)}, 3)
	world.Sends.Items[0].Internal = true
	world.Sends.Items[1].Status = mpi.Complete
	world.Unexpected.Outcome = &snapshot.Outcome{State: snapshot.Unsupported}
	want := timeline.QueueDepths{Sends: 1, Receives: 0, Unexpected: timeline.UnknownDepth}
	rendertest.Equal(t, want, timeline.DepthsOf(&s.Latest()[0]))
	rendertest.Equal(t, []string{"rank-0 0-2 1"}, spansOf(t, record(s, s), "pending sends"))
	rendertest.Equal(t, nil, spansOf(t, record(s), "unexpected messages"))
}

func TestASumOfDepthsIsUnknownOnlyIfAllAre(t *testing.T) {
	const unknown = timeline.UnknownDepth
	sum := timeline.QueueDepths{Sends: 1, Receives: unknown, Unexpected: unknown}
	sum.Add(timeline.QueueDepths{Sends: unknown, Receives: 2, Unexpected: unknown})
	rendertest.Equal(t, timeline.QueueDepths{Sends: 1, Receives: 2, Unexpected: unknown}, sum)
}

// counted gives a job in which rank 0 has sent some messages to rank 1, which has received some.
func counted(sent, received uint16) *snapshot.Snapshot {
	s := rendertest.Job(2)
	sender := rendertest.World(s, 0)
	sender.Counted = true
	sender.Channels = []mpi.Channel{{Peer: 1, Sent: sent}}
	receiver := rendertest.World(s, 1)
	receiver.Counted = true
	receiver.Channels = []mpi.Channel{{Peer: 0, Received: received}}
	return s
}

func TestCountedMessagesGiveOneArrowFromWhenTheyWereFirstInFlight(t *testing.T) {
	reader := record(counted(5, 5), counted(6, 5), counted(6, 5), counted(6, 6), counted(9, 9))
	rendertest.Equal(t, []string{"rank-0>rank-1 1-3", "rank-0>rank-1 4-4"}, spansOf(t, reader, "message"))
}

func TestAnArrowHasTheEnvelopeOfTheOldestSendInFlight(t *testing.T) {
	inFlight := counted(7, 5)
	sends := []mpi.Operation{rendertest.Pending(mpi.Send, 1, 60), rendertest.Pending(mpi.Send, 1, 70)}
	sends[0].Sequence = 6
	sends[1].Sequence = 7
	rendertest.World(inFlight, 0).Sends.Items = sends
	want := []string{"rank-0>rank-1 0-1 tag=60 bytes=8"}
	rendertest.Equal(t, want, spansOf(t, record(inFlight, counted(7, 7)), "message"))
}

func TestWithoutCountersASendNeedsToBeSeenAtItsReceiver(t *testing.T) {
	s := rendertest.Job(2)
	send := rendertest.Pending(mpi.Send, 1, 7)
	send.Request = 0x100
	rendertest.World(s, 0).Sends.Items = []mpi.Operation{send}
	rendertest.Equal(t, nil, spansOf(t, record(s, rendertest.Job(2)), "message"))

	message := rendertest.Pending(mpi.Message, 0, 7)
	message.SenderRequest = send.Request
	rendertest.World(s, 1).Unexpected.Items = []mpi.Operation{message}
	want := []string{"rank-0>rank-1 0-1 tag=7 bytes=8"}
	rendertest.Equal(t, want, spansOf(t, record(s, rendertest.Job(2)), "message"))
}

func TestRequestsThatStayOpenAreHalvesOfArrows(t *testing.T) {
	s := rendertest.Job(2)
	rendertest.World(s, 0).Sends.Items = []mpi.Operation{rendertest.Pending(mpi.Send, 1, 7)}
	rendertest.World(s, 1).Receives.Items = []mpi.Operation{rendertest.Pending(mpi.Receive, 0, 8)}
	want := []string{"?>rank-1 1-1", "rank-0>? 1-1 tag=7 bytes=8"}
	rendertest.Equal(t, want, spansOf(t, record(rendertest.Job(2), s, s), "message"))
}

func TestPortsGiveGainsAndOnlyDataCountersStartAtZero(t *testing.T) {
	readings := rendertest.Port().Passes
	first := &snapshot.Snapshot{Passes: readings[:1]}
	second := &snapshot.Snapshot{Passes: readings[1:]}
	want := []string{"node1.mlx5_0:1 0-1 0", "node1.mlx5_0:1 1-2 3000"}
	rendertest.Equal(t, want, spansOf(t, record(first, second), "port_xmit_data"))
	rendertest.Equal(t, []string{"node1.mlx5_0:1 1-2 4"}, spansOf(t, record(first, second), "symbol_error"))
}

func TestASnapshotsPassesKeepTheirDistanceInTime(t *testing.T) {
	s := rendertest.Job(1)
	s.Latest()[0].Time = time.Unix(1000, 0)
	later := rendertest.Job(1)
	later.Latest()[0].Time = time.Unix(1002, 500_000_000)
	s.Passes = append(s.Passes, later.Passes...)
	rendertest.Equal(t, []string{"rank-0.main 0-2.5 MPI_Recv"}, spansOf(t, timeline.Of(s), "MPI call"))
	rendertest.Equal(t, 1, len(spansOf(t, timeline.Of(s), "verdict")))
}
