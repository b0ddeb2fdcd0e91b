package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

func TestOnePassOfALiveJobProvesNothing(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	expect(t, job.afterPasses(1), unknown(), diagnose.Incomplete)
}

func TestARequestThatWasUsedAgainIsProgress(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	job.takePasses(1)
	job.rank(0).world().Receives.Items[0].Sequence++
	expect(t, job.afterPasses(1), running())
}

func TestARankThatGotNoProcessorMayYetMove(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	job.rank(1).starved = true
	expect(t, job.afterPasses(2), unknown(), diagnose.Incomplete)
}

func TestOnlyProofSettlesAVerdict(t *testing.T) {
	if !receiveFromEachOther(countedJob(t, 2)).afterPasses(2).Settled() {
		t.Error("a confirmed deadlock is not settled")
	}
	if receiveFromEachOther(uncountedJob(t, 2)).afterPasses(4).Settled() {
		t.Error("a deadlock that is not confirmed is settled")
	}

	job := countedJob(t, 2)
	if job.afterPasses(2).Settled() {
		t.Error("a job in which nothing waits, and nothing moves, is settled")
	}
	job.rank(0).sendEagerly(1, 7)
	report := job.afterPasses(1)
	report.Evidence = "Any other sentence."
	if !report.Settled() {
		t.Error("a job in which a message moved is not settled")
	}
}

func TestCoresConfirmADeadlockOnlyIfNothingCanBeInFlight(t *testing.T) {
	expect(t, receiveFromEachOther(countedJob(t, 2)).fromCores(), confirmedDeadlock(0, 1), diagnose.Cycle)
	expect(t, receiveFromEachOther(uncountedJob(t, 2)).fromCores(), unconfirmedDeadlock(0, 1), diagnose.Cycle)

	job := receiveFromEachOther(countedJob(t, 2))
	job.rank(1).sendInFlight(0, 7)
	expect(t, job.fromCores(), unknown(), diagnose.Incomplete)
}

func TestCoresCannotShowWhatAPeerSentOnACommunicatorThatItFreed(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).addCommunicator("3", "")
	job.rank(0).blockInReceive(1)
	job.rank(1).enterFinalize()
	expect(t, job.fromCores(), unknown(), diagnose.Incomplete)
}

func TestWithoutCountersADeadlockTakesFourPasses(t *testing.T) {
	job := receiveFromEachOther(uncountedJob(t, 2))
	if verdict := job.afterPasses(3).Verdict; verdict == diagnose.Deadlock {
		t.Error("three passes gave a deadlock")
	}
	expect(t, job.afterPasses(1), unconfirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestWithoutCountersAnyActivityIsProgress(t *testing.T) {
	job := receiveFromEachOther(uncountedJob(t, 2))
	job.takePasses(1)
	job.rank(0).MPI.Info.Activity++
	expect(t, job.afterPasses(4), running())
}

func TestALibraryThatShowsNoProgressProvesNoDeadlock(t *testing.T) {
	job := uncountedJob(t, 2)
	job.rank(0).blockInReceive(1).Sequence = mpi.Unknown
	job.rank(1).blockInReceive(0).Sequence = mpi.Unknown
	report := job.afterPasses(4)
	expect(t, report, unknown(), diagnose.Incomplete)
	expectHeadline(t, report, "rankscope layout learn")
}

func TestNodesThatWereReadAtDifferentTimesConfirmNothing(t *testing.T) {
	counted := receiveFromEachOther(countedJob(t, 2))
	expect(t, counted.fromSeparateCaptures(2), unconfirmedDeadlock(0, 1), diagnose.Cycle)

	uncounted := receiveFromEachOther(uncountedJob(t, 2))
	expect(t, uncounted.fromSeparateCaptures(4), unknown(), diagnose.Incomplete)

	inFlight := receiveFromEachOther(countedJob(t, 2))
	inFlight.rank(1).sendInFlight(0, 7)
	expect(t, inFlight.fromSeparateCaptures(2), unknown(), diagnose.Incomplete)
}

func TestAStoppedRankCanStillAct(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	job.rank(1).State = snapshot.Stopped
	report := job.afterPasses(2)
	expect(t, report, stalled(1), diagnose.StoppedRank)
	expectHeadline(t, report, "Rank 1 is stopped by a signal, while rank 0 waits.")
}

func TestACallThatDoesNotWaitCanStillAct(t *testing.T) {
	diagnosePeerIn := func(name string, state mpi.CallState) *diagnose.Report {
		job := countedJob(t, 2)
		job.rank(0).blockInReceive(1)
		job.rank(1).enter(name, state)
		return job.afterPasses(2)
	}
	expect(t, diagnosePeerIn("MPI_Test", mpi.CallPolling), stalled(1), diagnose.Polling)
	expect(t, diagnosePeerIn("MPI_Reduce", mpi.CallInCallback), stalled(1), diagnose.SlowRank)
	expect(t, diagnosePeerIn("MPI_Recv", mpi.CallBusy), running())
}

func TestProbesBetweenThePassesShowPolling(t *testing.T) {
	job := countedJob(t, 1)
	job.rank(0).Threads[0].Activity = target.Sleeping
	job.takePasses(1)
	job.rank(0).world().Posted += 50
	expect(t, job.afterPasses(1), stalled(0), diagnose.Polling)
}

func TestAThreadThatWasOnceSeenTestingIsNotPolling(t *testing.T) {
	job := countedJob(t, 1)
	job.rank(0).enter("MPI_Test", mpi.CallPolling)
	job.takePasses(1)
	job.rank(0).Threads[0].Call = nil
	expect(t, job.afterPasses(3), running())
}

func TestASlowRankIsDescribedByWhatItDoes(t *testing.T) {
	activities := map[target.Activity]string{
		target.Runnable: "using the CPU",
		target.Sleeping: "sleeping",
		target.InIO:     "stuck in I/O",
	}
	for activity, want := range activities {
		job := countedJob(t, 2)
		job.rank(0).blockInReceive(1)
		job.rank(1).Threads[0].Activity = activity
		expectHeadline(t, job.afterPasses(2), "Rank 1 is outside MPI at main.c:41, "+want+", while rank 0 waits.")
	}
}

func TestAThreadWhoseCallsCouldNotBeSeenIsNotTakenToRun(t *testing.T) {
	cases := map[string]func(*proc){
		"a stack that could not be unwound": func(p *proc) {
			p.setStack(snapshot.Stack{Incomplete: "no unwind table"})
		},
		"a static program without symbols": func(p *proc) {
			p.setStack(snapshot.Stack{Frames: []snapshot.Frame{{Application: true}, {Application: true}}})
			p.Threads[0].Activity = target.Sleeping
		},
		"a library without a name": func(p *proc) {
			p.MPI.Info.Implementation = ""
		},
	}
	for name, arrange := range cases {
		t.Run(name, func(t *testing.T) {
			job := unreadJob(t, 1)
			arrange(job.rank(0))
			expect(t, job.afterPasses(2), unknown(), diagnose.Incomplete)
		})
	}
}

func TestAJobWithAMissingRankIsNotTakenToRun(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(1).missing = true
	expect(t, job.afterPasses(2), unknown(), diagnose.Incomplete)
}

func TestAStuckMessageCitesTheFabric(t *testing.T) {
	port := func(device, state string, counters ...fabric.Counter) fabric.Port {
		return fabric.Port{Device: device, Number: 1, State: state, Counters: counters}
	}
	reading := func(symbolErrors uint64) []snapshot.Node {
		ports := []fabric.Port{
			port("mlx5_0", "ACTIVE", fabric.Counter{Name: "symbol_error", Value: symbolErrors}),
			port("mlx5_1", "DOWN", fabric.Counter{Name: "port_xmit_data", Value: 4096}),
			// This one has never had a cable.
			port("mlx5_2", "DOWN", fabric.Counter{Name: "port_xmit_data"}),
		}
		return []snapshot.Node{{Host: "node07", Ports: ports}}
	}
	job := receiveFromEachOther(countedJob(t, 2))
	job.rank(1).sendInFlight(0, 7)
	job.ports = reading(10)
	job.takePasses(1)
	job.ports = reading(15)
	expectHeadline(t, job.afterPasses(1), "does not arrive: the link of mlx5_1 port 1 on node07 is down (DOWN); "+
		"symbol_error of mlx5_0 port 1 on node07 rose by 5.")
}
