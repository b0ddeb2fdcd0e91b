package diagnose_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// sleepInLoop puts the main thread into the sleep of a loop that only makes some tests.
func (p *proc) sleepInLoop(tests ...mpi.Test) {
	p.Threads[0].Activity = target.Sleeping
	p.Threads[0].Poll = &mpi.Poll{Tests: tests, Work: mpi.NoWork, Sleeps: true}
}

// spinInLoop has the main thread caught inside a test.
func (p *proc) spinInLoop(work mpi.LoopWork, test mpi.Test) {
	p.enter(test.Call, mpi.CallPolling)
	p.Threads[0].Poll = &mpi.Poll{Tests: []mpi.Test{test}, Work: work}
}

func (p *proc) pollFor(source mpi.Value) {
	p.sleepInLoop(testOf(p.receive(source, 7)))
}

func testOf(tested ...*mpi.Operation) mpi.Test {
	test := unreadTest("MPI_Test")
	test.Awaits = &mpi.Awaited{}
	for _, op := range tested {
		test.Awaits.Requests = append(test.Awaits.Requests, op.Request)
	}
	return test
}

func unreadTest(call string) mpi.Test {
	return mpi.Test{Call: call, Source: mpi.Unknown, Tag: mpi.Unknown}
}

func probeOf(source mpi.Value) mpi.Test {
	return mpi.Test{Call: "MPI_Iprobe", Communicator: "0", Source: source, Tag: 7}
}

func expectPoller(t *testing.T, report *diagnose.Report, rank int, doing string, waitsFor ...mpi.Value) {
	t.Helper()
	thread := report.Processes[rank].Threads[0]
	if thread.Doing != doing || !slices.Equal(thread.WaitsFor, waitsFor) {
		t.Errorf("rank %d %s, and waits for %v", rank, thread.Doing, thread.WaitsFor)
	}
}

func TestTheBlamePassesThroughPollersAndBlockedRanks(t *testing.T) {
	for name, sketchJob := range map[string]func(*testing.T, int) *sketch{"counted": countedJob, "not": uncountedJob} {
		t.Run(name, func(t *testing.T) {
			job := sketchJob(t, 5)
			job.rank(0).pollFor(1)
			job.rank(0).receive(4, 0)
			job.rank(1).blockInReceive(2).Sequence = 1
			job.rank(2).spinInLoop(mpi.NoWork, probeOf(3))
			report := job.afterPasses(6)
			expect(t, report, stalled(3), diagnose.SlowRank, diagnose.Polling)
			expectPoller(t, report, 0, "polls with MPI_Test for a message from rank 1, tag 7", 1)
			expectPoller(t, report, 2, "polls with MPI_Iprobe for a message from rank 3, tag 7", 3)
		})
	}
}

func TestACircleWithAPollerIsAStallOfItsPollers(t *testing.T) {
	circle := func() *sketch {
		job := countedJob(t, 3)
		job.rank(0).pollFor(1)
		job.rank(1).blockInReceive(0)
		job.rank(2).pollFor(1)
		return job
	}
	expect(t, circle().fromCores(), stalled(0), diagnose.Polling)
	report := circle().afterPasses(6)
	expect(t, report, stalled(0), diagnose.Polling)
	if summary := report.Findings[0].Summary; !strings.Contains(summary, "circle: rank 0 polls with MPI_Test") {
		t.Error(summary)
	}
}

func TestPollingForARankThatIsGoneIsNoDeadlock(t *testing.T) {
	for _, source := range []mpi.Value{1, mpi.Any} {
		job := countedJob(t, 2)
		job.rank(0).sleepInLoop(probeOf(source))
		job.rank(1).exit()
		expect(t, job.afterPasses(6), stalled(1), diagnose.PeerGone, diagnose.Polling)
	}
}

func TestATestWithoutArgumentsIsForWhatIsPending(t *testing.T) {
	job := countedJob(t, 4)
	job.rank(0).receive(1, 7)
	job.rank(0).send(2, 8)
	job.rank(0).sleepInLoop(unreadTest("MPI_Testany"))
	report := job.afterPasses(6)
	expect(t, report, stalled(1, 2), diagnose.SlowRank, diagnose.Polling)
	const doing = "polls with MPI_Testany for rank 2 to receive a message, tag 8, or 1 more (inferred)"
	expectPoller(t, report, 0, doing, 1, 2)
}

func TestWhatCannotBeSeenIsPolledFromAnyRank(t *testing.T) {
	for _, call := range []string{"MPI_Test", "MPI_Iprobe", "MPI_Win_test"} {
		job := unreadJob(t, 2)
		job.rank(0).sleepInLoop(unreadTest(call))
		report := job.afterPasses(6)
		expect(t, report, stalled(1), diagnose.SlowRank, diagnose.Polling)
		expectPoller(t, report, 0, "polls with "+call+" (inferred)")
	}
}

func TestAProbeIsOnTheCommunicatorWhoseCountMoves(t *testing.T) {
	job := countedJob(t, 3)
	for _, p := range job.procs {
		p.addCommunicator("1", "tasks")
	}
	probe := probeOf(2)
	probe.Communicator = ""
	job.rank(0).sleepInLoop(probe)
	job.takePasses(1)
	job.rank(0).comm().Posted += 50
	expectPoller(t, job.afterPasses(2), 0, `polls with MPI_Iprobe for a message from rank 2, tag 7, on "tasks"`, 2)
}

func TestAPolledCollectiveWaitsForItsSteps(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).sleepInLoop(testOf(job.rank(0).startCollective(1, 2)))
	report := job.afterPasses(6)
	expect(t, report, stalled(2), diagnose.SlowRank, diagnose.Polling)
	expectPoller(t, report, 0, "polls with MPI_Test for a nonblocking collective on MPI_COMM_WORLD", 2)
}

func TestALoopWithWorkIsAPollerOnlyIfTheWorkNeverShows(t *testing.T) {
	diagnoseLoop := func(work mpi.LoopWork, caughtAtWork bool) *diagnose.Report {
		job := countedJob(t, 3)
		job.rank(0).blockInReceive(1)
		test := testOf(job.rank(1).receive(2, 7))
		if caughtAtWork {
			job.takePasses(1)
		}
		job.rank(1).spinInLoop(work, test)
		return job.afterPasses(5)
	}
	expect(t, diagnoseLoop(mpi.SteadyWork, false), stalled(1), diagnose.SlowRank)
	expect(t, diagnoseLoop(mpi.PossibleWork, true), stalled(1), diagnose.SlowRank)
	expect(t, diagnoseLoop(mpi.PossibleWork, false), stalled(2), diagnose.SlowRank, diagnose.Polling)
	expect(t, diagnoseLoop(mpi.NoWork, true), stalled(2), diagnose.SlowRank, diagnose.Polling)
}

func TestWithoutALoopTheTestsOfAllPassesCount(t *testing.T) {
	job := countedJob(t, 4)
	poller := job.rank(0)
	first := testOf(poller.receive(1, 7))
	second := testOf(poller.receive(2, 7))
	for _, caught := range []mpi.Test{unreadTest("MPI_Test"), first, second, first, unreadTest("MPI_Test")} {
		poller.spinInLoop("", caught)
		job.takePasses(1)
	}
	expect(t, job.afterPasses(1), stalled(1, 2), diagnose.SlowRank, diagnose.Polling)
}

func TestAThreadThatListensBesideWorkLeavesTheJobRunning(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).sleepInLoop(probeOf(mpi.Any))
	job.rank(0).addThread()
	expect(t, job.afterPasses(6), running())
}

func TestAWaitWithATimeLimitCanBeTheSleepOfALoop(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).pollFor(1)
	job.rank(0).Threads[0].Wait = &snapshot.Wait{Kind: snapshot.Condition, Object: 0x100, Timed: true}
	report := job.afterPasses(6)
	expect(t, report, stalled(1), diagnose.SlowRank, diagnose.Polling)
	expectPoller(t, report, 0, "polls with MPI_Test for a message from rank 1, tag 7", 1)
}

func TestOnlyThePollerSendsWhereOneThreadCallsMPI(t *testing.T) {
	diagnoseLevel := func(level mpi.ThreadLevel) *diagnose.Report {
		job := countedJob(t, 3)
		job.rank(0).blockInReceive(1)
		job.rank(1).pollFor(2)
		job.rank(1).addThread()
		job.rank(1).MPI.Info.ThreadLevel = level
		return job.afterPasses(6)
	}
	expect(t, diagnoseLevel(mpi.ThreadFunneled), stalled(2), diagnose.SlowRank, diagnose.Polling)
	expect(t, diagnoseLevel(mpi.ThreadSerialized), stalled(1, 2), diagnose.SlowRank, diagnose.Polling)
}
