// Package rendertest builds the small snapshots, verdicts and traces that the tests of the output formats share.
package rendertest

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

// Job gives ranks with the pids 100, 101 and so on, all on node1. Each has one thread, in MPI_Recv at ring.c:5,
// and MPI_COMM_WORLD with empty queues.
func Job(size int) *snapshot.Snapshot {
	var world mpi.Group
	processes := make([]snapshot.Process, size)
	for rank := range size {
		world.Append(mpi.Value(rank))
		processes[rank] = newRank(rank, size)
	}
	site := snapshot.Site{Function: "main", File: "/src/ring.c", Line: 5}
	frames := []snapshot.Frame{
		{Site: snapshot.Site{Function: "PMPI_Recv"}, Module: "/lib/libmpi.so", Offset: 0x10, InMPI: true},
		{Site: site, Module: "/bin/ring", Offset: 0x20, Application: true},
	}
	return &snapshot.Snapshot{
		Stacks: []snapshot.Stack{{Site: site, Frames: frames}},
		Groups: []mpi.Group{world},
		Passes: []snapshot.Pass{{Processes: processes}},
	}
}

func newRank(rank, size int) snapshot.Process {
	complete := snapshot.Outcome{State: snapshot.Complete}
	world := snapshot.Communicator{
		ID:         "0",
		Name:       "MPI_COMM_WORLD",
		Rank:       rank,
		Remote:     snapshot.NoGroup,
		Sends:      snapshot.Queue{Outcome: &complete},
		Receives:   snapshot.Queue{Outcome: &complete},
		Unexpected: snapshot.Queue{Outcome: &complete},
	}
	pid := 100 + rank
	return snapshot.Process{
		Rank:    mpi.Value(rank),
		JobSize: size,
		PID:     pid,
		Host:    "node1",
		State:   snapshot.Live,
		Threads: []snapshot.Thread{{ID: pid, Call: &mpi.Call{Name: "MPI_Recv"}}},
		MPI: &snapshot.MPI{
			Info:          mpi.Info{Implementation: "Open MPI", Version: "5.0"},
			Outcome:       complete,
			Communicators: []snapshot.Communicator{world},
		},
	}
}

// World gives one rank's MPI_COMM_WORLD in a [Job].
func World(s *snapshot.Snapshot, rank int) *snapshot.Communicator {
	return &s.Latest()[rank].MPI.Communicators[0]
}

// Pending gives an operation of 8 bytes.
func Pending(kind mpi.Kind, peer, tag mpi.Value) mpi.Operation {
	return mpi.Operation{
		Envelope: mpi.Envelope{Peer: peer, PeerWorld: peer, Tag: tag, Bytes: 8},
		Kind:     kind,
		Status:   mpi.Pending,
		Count:    mpi.Unknown,
		Sequence: mpi.Unknown,
	}
}

// Deadlock gives a verdict in which each rank of a [Job] waits for one peer. It names no culprit.
// It is written out here, so that no test of a format depends on the rules of diagnosis.
func Deadlock(s *snapshot.Snapshot, peerOf func(rank int) mpi.Value) *diagnose.Report {
	report := &diagnose.Report{
		Verdict:  diagnose.Deadlock,
		Evidence: "Confirmed.",
		Findings: []diagnose.Finding{{Kind: diagnose.Cycle, Summary: "They wait.", Advice: "Send first."}},
	}
	for rank := range s.Latest() {
		process := &s.Latest()[rank]
		thread := diagnose.Thread{
			Thread:   &process.Threads[0],
			Number:   mpi.Unknown,
			In:       "MPI_Recv",
			Site:     s.Stacks[0].Site,
			State:    diagnose.Deadlocked,
			WaitsFor: []mpi.Value{peerOf(rank)},
		}
		judged := diagnose.Process{Process: process, Threads: []diagnose.Thread{thread}}
		report.Processes = append(report.Processes, judged)
	}
	return report
}

// Team gives one parallel region whose threads have the ids 100, 101 and so on, and are in the given states.
func Team(states ...ompd.State) *snapshot.OpenMP {
	openMP := &snapshot.OpenMP{
		Info:    ompd.Info{Implementation: "libomp", Started: true},
		Outcome: snapshot.Outcome{State: snapshot.Complete},
	}
	team := ompd.Region{ID: 2, Parent: 1, Level: 1, ActiveLevel: 1}
	for number, state := range states {
		thread := ompd.Thread{OSThread: 100 + number, Region: team.ID, Number: number, State: state}
		if state == ompd.Barrier {
			thread.Barrier = ompd.InnerBarrier
		}
		openMP.Threads = append(openMP.Threads, thread)
		team.Members = append(team.Members, ompd.Member{OSThread: thread.OSThread})
	}
	initial := ompd.Region{ID: 1, Members: []ompd.Member{{OSThread: 100}}}
	openMP.Regions = []ompd.Region{initial, team}
	return openMP
}

// Port gives two readings of a port, 2 seconds apart, between which it has sent 3000 bytes and had 4 errors.
func Port() *snapshot.Snapshot {
	reading := func(second int64, sent, errors uint64) snapshot.Pass {
		port := fabric.Port{Device: "mlx5_0", Number: 1, State: "ACTIVE", Counters: []fabric.Counter{
			{Name: "port_xmit_data", Value: sent},
			{Name: "symbol_error", Value: errors},
		}}
		node := snapshot.Node{Host: "node1", Time: time.Unix(second, 0), Ports: []fabric.Port{port}}
		return snapshot.Pass{Nodes: []snapshot.Node{node}}
	}
	return &snapshot.Snapshot{Passes: []snapshot.Pass{reading(10, 1000, 0), reading(12, 4000, 4)}}
}

// WriteTrace writes a trace of 4 seconds, and closes the writer.
//
// Rank a works for 3 seconds with a load of 2, and then waits with a load of 6. Rank b waits throughout.
// A message goes from a to b between 1 and 2. Another leaves b at 4 and never arrives.
func WriteTrace(t *testing.T, w trace.Writer) {
	t.Helper()
	var events traceio.Queue
	root := trace.NewRoot()
	rank := events.Define(trace.DefineContainerType, "rank", root.Type)
	state := events.Define(trace.DefineStateType, "state", rank)
	load := events.Define(trace.DefineVariableType, "load", rank)
	link := events.Define(trace.DefineLinkType, "message", root.Type)
	link.From = rank
	link.To = rank
	a := events.Create(0, "a", rank, root)
	b := events.Create(0, "b", rank, root)
	for _, event := range []trace.Event{
		{Time: 0, Kind: trace.SetState, Type: state, Container: a, Value: "work"},
		{Time: 0, Kind: trace.SetState, Type: state, Container: b, Value: "wait"},
		{Time: 0, Kind: trace.SetVariable, Type: load, Container: a, Number: 2},
		{Time: 1, Kind: trace.StartLink, Type: link, Container: root, Value: "data", Peer: a, Key: "k1"},
		{Time: 2, Kind: trace.EndLink, Type: link, Container: root, Value: "data", Peer: b, Key: "k1"},
		{Time: 3, Kind: trace.SetState, Type: state, Container: a, Value: "wait"},
		{Time: 3, Kind: trace.SetVariable, Type: load, Container: a, Number: 6},
		{Time: 4, Kind: trace.StartLink, Type: link, Container: root, Value: "data", Peer: b, Key: "k2"},
	} {
		events.Add(event)
	}
	if err := trace.Copy(t.Context(), w, &events); err != nil {
		t.Fatal(err)
	}
}

// IgnoreProblem is a [trace.Report].
func IgnoreProblem(trace.Problem) {}

// Equal fails the test, with the difference, unless two values are equal.
func Equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
