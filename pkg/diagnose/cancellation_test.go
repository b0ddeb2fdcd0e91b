package diagnose_test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// abandonedListener is a job whose rank 0 waits, in some call, for a rank that has finalized. A second thread computes.
func abandonedListener(t *testing.T, call string, level mpi.ThreadLevel, abilities snapshot.Abilities) *sketch {
	job := countedJob(t, 2)
	listener := job.rank(0)
	listener.block(call, listener.receive(1, 9))
	listener.addThread()
	listener.MPI.Info.ThreadLevel = level
	listener.Abilities = abilities
	job.rank(1).enterFinalize()
	return job
}

func TestAWaitInMPIEndsOnlyByMeansThatFitIt(t *testing.T) {
	requests := snapshot.Abilities{CancelsRequests: true}
	threads := snapshot.Abilities{CancelsThreads: true}
	cases := []struct {
		name      string
		call      string
		level     mpi.ThreadLevel
		abilities snapshot.Abilities
		// means is empty for a deadlock.
		means string
	}{
		{name: "no means", call: "MPI_Wait", level: mpi.ThreadMultiple},
		{name: "request", call: "MPI_Wait", level: mpi.ThreadMultiple, abilities: requests, means: "MPI_Cancel"},
		{name: "no handle", call: "MPI_Recv", level: mpi.ThreadMultiple, abilities: requests},
		{name: "no second call", call: "MPI_Wait", level: mpi.ThreadSerialized, abilities: requests},
		{name: "thread", call: "MPI_Recv", level: mpi.ThreadSerialized, abilities: threads, means: "pthread_cancel"},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			report := abandonedListener(t, c.call, c.level, c.abilities).afterPasses(2)
			if c.means == "" {
				expect(t, report, confirmedDeadlock(1), diagnose.PeerGone)
				return
			}
			expect(t, report, stalled(0), diagnose.SlowRank)
			expectCulpritThreads(t, report, 101)
			if advice := report.Findings[0].Advice; !strings.Contains(advice, c.means) {
				t.Errorf("the advice %q lacks %s", advice, c.means)
			}
		})
	}
}

func TestOnlyAThreadThatCanActCancels(t *testing.T) {
	job := abandonedListener(t, "MPI_Wait", mpi.ThreadMultiple, snapshot.Abilities{CancelsRequests: true})
	job.rank(0).join(1, 0)
	expect(t, job.afterPasses(2), confirmedDeadlock(1), diagnose.PeerGone)
}

func TestTheAbilityToCancelChangesNoCulpritOfAStall(t *testing.T) {
	job := abandonedListener(t, "MPI_Wait", mpi.ThreadMultiple, snapshot.Abilities{CancelsRequests: true})
	slow := job.rank(1)
	slow.Threads[0].Call = nil
	slow.MPI.Info.Phase = mpi.Running
	expect(t, job.afterPasses(2), stalled(1), diagnose.SlowRank)
}

func TestAJoinIsACancellationPointAndAMutexIsNone(t *testing.T) {
	// Thread 1 waits for thread 0's mutex, and thread 2 computes.
	verdict := func(abilities snapshot.Abilities, block func(*proc)) diagnose.Verdict {
		job, p := threadedProcess(t, 3)
		p.Abilities = abilities
		block(p)
		p.lockMutex(1, "a", 0)
		return job.afterPasses(2).Verdict
	}
	joins := func(p *proc) { p.join(0, 1) }
	locks := func(p *proc) { p.lockMutex(0, "b", 1) }
	deferred := snapshot.Abilities{CancelsThreads: true}
	anywhere := snapshot.Abilities{CancelsThreads: true, CancelsAnywhere: true}
	cases := map[string]struct{ got, want diagnose.Verdict }{
		"join without means": {got: verdict(snapshot.Abilities{}, joins), want: diagnose.Deadlock},
		"join":               {got: verdict(deferred, joins), want: diagnose.Stalled},
		"mutex":              {got: verdict(deferred, locks), want: diagnose.Deadlock},
		"asynchronous mutex": {got: verdict(anywhere, locks), want: diagnose.Stalled},
	}
	for name, c := range cases {
		if c.got != c.want {
			t.Errorf("%s is %s, want %s", name, c.got, c.want)
		}
	}
}

func TestAHookInProgressCanSendWhileItsRankWaits(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInReceive(1)
	job.rank(1).blockInReceive(0)
	job.rank(1).Abilities.HooksIntoProgress = true
	report := job.afterPasses(2)
	expect(t, report, stalled(1), diagnose.SlowRank)
	expectHeadline(t, report, "a function of the program that MPI runs whenever it waits")
}
