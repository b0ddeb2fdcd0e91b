package diagnose_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// check tests a property some times for each of the hundred runs that rapid makes.
func check(t *testing.T, property func(*rapid.T)) {
	rounds := testjob.Rounds(30, 1000)
	if testing.Short() {
		rounds = 5
	}
	rapid.Check(t, func(t *rapid.T) {
		for range rounds {
			property(t)
		}
	})
}

// wander lets ranks and the network take up to some random steps.
func wander(t *rapid.T, w *world, most int) {
	size := len(w.ranks)
	// Each draw stands for a pair of ranks, and for whether the first runs or its packet to the second arrives.
	for _, draw := range rapid.SliceOfN(rapid.IntRange(0, 2*size*size-1), 0, most).Draw(t, "schedule") {
		pair := draw / 2
		if draw%2 == 0 {
			w.step(pair % size)
		} else {
			w.deliver(pair%size, pair/size)
		}
	}
}

func settle(t *rapid.T, w *world) {
	w.settle(func(size int) int { return rapid.IntRange(0, size-1).Draw(t, "first") })
}

func addPass(t *rapid.T, b *snapshot.Builder, samples []snapshot.Process) {
	if err := b.AddPass(samples); err != nil {
		t.Fatal(err)
	}
}

// captureWhileRunning reads the ranks one after another, in any order, while they go on. One may be missing. It also
// returns the statement at which each was last seen.
func captureWhileRunning(t *rapid.T, w *world) (*snapshot.Snapshot, []int) {
	var b snapshot.Builder
	var readable []int
	missing := rapid.IntRange(0, 4*len(w.ranks)).Draw(t, "missing")
	for n := range w.ranks {
		if n != missing {
			readable = append(readable, n)
		}
	}
	seenAt := make([]int, len(w.ranks))
	for range rapid.IntRange(2, 6).Draw(t, "passes") {
		var samples []snapshot.Process
		for _, n := range rapid.Permutation(readable).Draw(t, "order") {
			wander(t, w, 12)
			w.step(n)
			samples = append(samples, w.sample(n, &b))
			seenAt[n] = w.ranks[n].next
		}
		addPass(t, &b, samples)
	}
	return b.Snapshot(), seenAt
}

func TestADeadlockIsSaidOnlyOfRanksThatNeverGoOn(t *testing.T) {
	deadlocks := 0
	finishedRuns := 0
	check(t, func(t *rapid.T) {
		w := newWorld(drawPrograms(t))
		for range rapid.IntRange(0, 6).Draw(t, "head start") {
			wander(t, w, 60)
		}
		captured, seenAt := captureWhileRunning(t, w)
		report := diagnose.Explain(captured)
		wander(t, w, 40)
		settle(t, w)

		finished := !slices.ContainsFunc(w.ranks, func(r *rank) bool { return !r.finalizing() })
		switch {
		case finished && report.Verdict == diagnose.Deadlock:
			t.Fatalf("the run finished after %+v", report.Findings)
		case finished:
			finishedRuns++
		case report.Verdict == diagnose.Deadlock:
			deadlocks++
			checkNoDeadlockedRankWentOn(t, w, report, seenAt)
		}
	})
	t.Logf("%d deadlocks were said, and %d runs finished", deadlocks, finishedRuns)
	enough := 100
	if testing.Short() {
		enough = 10
	}
	if min(deadlocks, finishedRuns) < enough {
		t.Error("the programs are too much alike to show anything")
	}
}

func checkNoDeadlockedRankWentOn(t *rapid.T, w *world, report *diagnose.Report, seenAt []int) {
	for _, p := range report.Processes {
		if p.Threads[0].State == diagnose.Deadlocked && w.ranks[p.Rank].hasReturnedFrom(seenAt[p.Rank]) {
			t.Fatalf("rank %d went on after %+v", p.Rank, report.Findings)
		}
	}
}

func TestEveryRunThatHasComeToRestIsADeadlock(t *testing.T) {
	check(t, func(t *rapid.T) {
		w := newWorld(drawPrograms(t))
		wander(t, w, 60)
		report := diagnose.Explain(captureAtRest(t, w))
		explained := report.Confirmed && len(report.Culprits) > 0 && len(report.Findings) > 0
		for _, p := range report.Processes {
			stuck := !w.ranks[p.Rank].finalizing()
			if stuck && (p.Threads[0].State != diagnose.Deadlocked || !explained) {
				t.Fatalf("rank %d is %s in %+v", p.Rank, p.Threads[0].State, report)
			}
		}
	})
}

func captureAtRest(t *rapid.T, w *world) *snapshot.Snapshot {
	var b snapshot.Builder
	for range 2 {
		settle(t, w)
		var samples []snapshot.Process
		for n := range w.ranks {
			samples = append(samples, w.sample(n, &b))
		}
		addPass(t, &b, samples)
	}
	return b.Snapshot()
}
