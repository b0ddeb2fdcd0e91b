package diagnose_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// collective gives a rank's part in a barrier or a broadcast that goes through one rank.
func collective(barrier bool, n, root, size int) []statement {
	gather := statement{call: "MPI_Barrier", wait: 'o'}
	spread := gather
	tag := mpi.Value(-16)
	if !barrier {
		spread.call, tag = "MPI_Bcast", -17
	}
	for peer := range mpi.Value(size) {
		if n == root && int(peer) != root {
			gather.transfers = append(gather.transfers, transfer{kind: mpi.Receive, peer: mpi.Any, tag: tag})
			spread.transfers = append(spread.transfers, transfer{kind: mpi.Send, peer: peer, tag: tag})
		} else if n != root && int(peer) == root {
			gather.transfers, spread.transfers = []transfer{{kind: mpi.Send, peer: peer, tag: tag}}, []transfer{{kind: mpi.Receive, peer: peer, tag: tag}}
		}
	}
	if barrier {
		gather.continues = true
		return []statement{gather, spread}
	}
	return []statement{spread}
}

// drawPrograms writes programs that match, then spoils some, so that many runs finish and many do not.
func drawPrograms(t *rapid.T) [][]statement {
	size := rapid.IntRange(2, 5).Draw(t, "ranks")
	pick := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") }
	steps := make([][][]statement, size)
	for range rapid.IntRange(1, 12).Draw(t, "rounds") {
		from, to, tag := pick(size), pick(size), mpi.Value(pick(2))
		send, receive := transfer{mpi.Send, mpi.Value(to), tag, pick(2) == 0}, transfer{mpi.Receive, mpi.Value(from), tag, false}
		if pick(4) == 0 {
			receive.peer = mpi.Any
		}
		if pick(4) == 0 {
			receive.tag = mpi.Any
		}
		add := func(n int, s ...statement) { steps[n] = append(steps[n], s) }
		switch kind := pick(8); kind {
		case 0, 1:
			for n := range size {
				add(n, collective(kind == 0, n, from*kind, size)...)
			}
		case 2, 3:
			add(from, statement{call: "MPI_Isend", transfers: []transfer{send}})
			add(to, statement{call: "MPI_Irecv", transfers: []transfer{receive}})
			add(pick(size), []statement{{call: "MPI_Waitall", wait: 'a'}, {call: "MPI_Waitany", wait: '1'}}[kind-2])
		default:
			add(from, statement{call: "MPI_Send", transfers: []transfer{send}, wait: 'o'})
			if kind == 4 {
				add(to, statement{call: "MPI_Probe", transfers: []transfer{{mpi.Probe, receive.peer, receive.tag, false}}, wait: 'o'})
			}
			add(to, statement{call: "MPI_Recv", transfers: []transfer{receive}, wait: 'o'})
		}
	}
	programs := make([][]statement, size)
	for n, list := range steps {
		if len(list) > 1 && pick(5) == 0 {
			i, j := pick(len(list)), pick(len(list))
			if list[i], list[j] = list[j], list[i]; i == j {
				list[i] = nil
			}
		}
		programs[n] = slices.Concat(list...)
	}
	return programs
}

// wander lets ranks and the network take random steps.
func wander(t *rapid.T, w *world, most int) {
	size := len(w.ranks)
	for _, n := range rapid.SliceOfN(rapid.IntRange(0, 2*size*size-1), 0, most).Draw(t, "schedule") {
		if n%2 == 0 {
			w.step(n / 2 % size)
		} else {
			w.deliver(n/2%size, n/2/size)
		}
	}
}

func check(t *testing.T, property func(*rapid.T)) {
	rounds := 30
	if testjob.Exhaustive() {
		rounds = 1000
	}
	// rapid runs a property a hundred times.
	rapid.Check(t, func(t *rapid.T) {
		for range rounds {
			property(t)
		}
	})
}

func TestADeadlockIsSaidOnlyOfRanksThatNeverGoOn(t *testing.T) {
	deadlocks, finished := 0, 0
	check(t, func(t *rapid.T) {
		w, b := newWorld(drawPrograms(t)), &snapshot.Builder{}
		for range rapid.IntRange(0, 6).Draw(t, "head start") {
			wander(t, w, 60)
		}
		missing, at := rapid.IntRange(0, 4*len(w.ranks)).Draw(t, "missing"), make([]int, len(w.ranks))
		for range rapid.IntRange(2, 6).Draw(t, "passes") {
			var processes []snapshot.Process
			for _, n := range rapid.Permutation([]int{0, 1, 2, 3, 4}[:len(w.ranks)]).Draw(t, "order") {
				if wander(t, w, 12); n != missing {
					w.step(n)
					processes, at[n] = append(processes, w.look(n, b)), w.ranks[n].next
				}
			}
			if err := b.AddPass(processes); err != nil {
				t.Fatal(err)
			}
		}
		report := diagnose.Explain(b.Snapshot())
		wander(t, w, 40)
		w.settle(func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "first") })
		stuck := slices.ContainsFunc(w.ranks, func(r *rank) bool { return !r.finalizing() })
		if !stuck {
			finished++
		}
		if report.Verdict != diagnose.Deadlock {
			return
		}
		if deadlocks++; !stuck {
			t.Fatalf("the run finished after %+v", report.Findings)
		}
		for _, p := range report.Processes {
			if r := w.ranks[p.Rank]; p.Threads[0].State == diagnose.Deadlocked && r.hasReturnedFrom(at[p.Rank]) {
				t.Fatalf("rank %d went on after %+v", p.Rank, report.Findings)
			}
		}
	})
	if t.Logf("%d deadlocks were said, and %d runs finished", deadlocks, finished); min(deadlocks, finished) < 100 {
		t.Error("the programs are too much alike to show anything")
	}
}

func TestEveryRunThatHasComeToRestIsADeadlock(t *testing.T) {
	check(t, func(t *rapid.T) {
		w, b := newWorld(drawPrograms(t)), &snapshot.Builder{}
		wander(t, w, 60)
		for range 2 {
			w.settle(func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "first") })
			var processes []snapshot.Process
			for n := range w.ranks {
				processes = append(processes, w.look(n, b))
			}
			if err := b.AddPass(processes); err != nil {
				t.Fatal(err)
			}
		}
		report := diagnose.Explain(b.Snapshot())
		for _, p := range report.Processes {
			if !w.ranks[p.Rank].finalizing() && (p.Threads[0].State != diagnose.Deadlocked || !report.Confirmed || len(report.Culprits) == 0 || len(report.Findings) == 0) {
				t.Fatalf("rank %d is %s in %+v", p.Rank, p.Threads[0].State, report)
			}
		}
	})
}
