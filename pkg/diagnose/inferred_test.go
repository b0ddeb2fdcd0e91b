package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// unseenBarrier has rank 0 in a barrier whose steps cannot be seen, and rank 1 in MPI_Finalize.
func unseenBarrier(t *testing.T) *sketch {
	job := countedJob(t, 2)
	job.rank(0).enterUnseen("MPI_Barrier")
	job.rank(1).enterFinalize()
	return job
}

func TestACollectiveWithoutStepsTakesFourLivePasses(t *testing.T) {
	expect(t, unseenBarrier(t).afterPasses(4), unconfirmedDeadlock(1), diagnose.CollectiveAbsent, diagnose.PeerGone)
	expect(t, unseenBarrier(t).afterPasses(3), unknown(), diagnose.Incomplete)
	expect(t, unseenBarrier(t).fromCores(), unknown(), diagnose.Incomplete)
}

func TestACallWhoseCallerHasChangedIsAnotherCall(t *testing.T) {
	job := unseenBarrier(t)
	job.takePasses(1)
	job.rank(0).Threads[0].Fingerprint++
	expect(t, job.afterPasses(4), running())
}

func TestACallThatNeverGivesWayIsNotTakenToWait(t *testing.T) {
	job := unseenBarrier(t)
	job.rank(0).Threads[0].Call.Idles = false
	expect(t, job.afterPasses(4), unknown(), diagnose.Incomplete)
}

func TestACollectiveWithoutStepsThatLacksNobodyIsNotJudged(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).enterUnseen("MPI_Barrier")
	job.rank(1).enterUnseen("MPI_Barrier")
	expect(t, job.afterPasses(4), unknown(), diagnose.Incomplete)
}

func TestInitWaitsForTheRanksThatHaveNotEnteredIt(t *testing.T) {
	job := unreadJob(t, 2)
	job.rank(0).enter("MPI_Init_thread", mpi.CallUnknown)
	job.rank(0).MPI.Info.Phase = mpi.Initializing
	job.rank(1).MPI.Info.Phase = mpi.NotInitialized
	report := job.afterPasses(2)
	expect(t, report, stalled(1), diagnose.SlowRank)
	expectDoing(t, report.Processes[0], "the MPI_Init")

	job.rank(1).exit()
	expect(t, job.afterPasses(1), confirmedDeadlock(1), diagnose.CollectiveAbsent, diagnose.PeerGone)
}

func TestInALibraryThatCannotBeReadOnlyTheLastRankIsProvenStuck(t *testing.T) {
	diagnoseWithPeer := func(arrange func(*proc)) *diagnose.Report {
		job := unreadJob(t, 2)
		job.rank(0).enter("MPI_Recv", mpi.CallUnknown)
		arrange(job.rank(1))
		return job.afterPasses(4)
	}
	report := diagnoseWithPeer((*proc).enterFinalize)
	expect(t, report, unconfirmedDeadlock(1), diagnose.PeerGone)
	expectDoing(t, report.Processes[0], "an unknown rank")

	computes := func(*proc) {}
	expect(t, diagnoseWithPeer(computes), stalled(1), diagnose.SlowRank)

	// A healthy loop can look the same.
	receives := func(p *proc) { p.enter("MPI_Recv", mpi.CallUnknown) }
	expect(t, diagnoseWithPeer(receives), unknown(), diagnose.Incomplete)
}

func TestARankThatChangesCallsShowsThatTheJobRuns(t *testing.T) {
	job := unreadJob(t, 2)
	job.rank(0).enter("MPI_Recv", mpi.CallUnknown)
	job.rank(1).enter("MPI_Recv", mpi.CallUnknown)
	job.takePasses(1)
	job.rank(1).enter("MPI_Send", mpi.CallUnknown)
	expect(t, job.afterPasses(1), running())
}

// windowJob has a window on all ranks, and rank 1 in MPI_Finalize.
func windowJob(t *testing.T, size int) *sketch {
	job := countedJob(t, size)
	for _, p := range job.procs {
		p.addCommunicator("3", "").Window = &mpi.Window{Known: true}
	}
	job.rank(1).enterFinalize()
	return job
}

func onlyRank(rank mpi.Value) *mpi.Group {
	return &mpi.Group{Runs: []mpi.Run{{Count: 1, World: rank}}}
}

func TestAWindowLockWaitsOnlyForAConflictingOne(t *testing.T) {
	lock := func(wanted mpi.LockKind, held mpi.WindowLock) *diagnose.Report {
		job := windowJob(t, 2)
		arguments := job.rank(0).enterUnseen("MPI_Win_lock").Arguments
		arguments.Root = 0
		arguments.Lock = wanted
		job.rank(1).comm().Window.Locks = []mpi.WindowLock{held}
		return job.afterPasses(4)
	}
	report := lock(mpi.Shared, mpi.WindowLock{Target: 0, Kind: mpi.Exclusive})
	expect(t, report, unconfirmedDeadlock(1), diagnose.PeerGone)
	expectDoing(t, report.Processes[0], "rank 1 to unlock the window")

	sharedOnAll := mpi.WindowLock{Target: mpi.Any, Kind: mpi.Shared}
	expect(t, lock(mpi.Exclusive, sharedOnAll), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, lock(mpi.Shared, sharedOnAll), unknown(), diagnose.Incomplete)

	onAnotherTarget := mpi.WindowLock{Target: 1, Kind: mpi.Exclusive}
	expect(t, lock(mpi.Exclusive, onAnotherTarget), unknown(), diagnose.Incomplete)

	ofUnknownKind := mpi.WindowLock{Target: 0, Kind: "from-a-later-release"}
	expect(t, lock(mpi.Exclusive, ofUnknownKind), unknown(), diagnose.Incomplete)
}

func TestWinStartWaitsForTheTargetsThatHaveNotPosted(t *testing.T) {
	start := func(exposure *mpi.Group) *diagnose.Report {
		job := windowJob(t, 2)
		job.rank(0).enterUnseen("MPI_Win_start")
		job.rank(0).comm().Window.Access = onlyRank(1)
		job.rank(1).comm().Window.Exposure = exposure
		return job.afterPasses(4)
	}
	report := start(nil)
	expect(t, report, unconfirmedDeadlock(1), diagnose.PeerGone)
	expectDoing(t, report.Processes[0], "rank 1 to call MPI_Win_post")

	expect(t, start(onlyRank(0)), unknown(), diagnose.Incomplete)
}

func TestWinWaitNeedsAllOriginsUntilOneHasCompleted(t *testing.T) {
	wait := func(completed int) *diagnose.Report {
		job := windowJob(t, 3)
		job.rank(0).enterUnseen("MPI_Win_wait")
		window := job.rank(0).comm().Window
		window.Exposure = &mpi.Group{Runs: []mpi.Run{{Count: 2, World: 1, Stride: 1}}}
		window.Completed = completed
		return job.afterPasses(4)
	}
	expect(t, wait(0), unconfirmedDeadlock(1), diagnose.PeerGone)

	report := wait(1)
	expect(t, report, stalled(2), diagnose.SlowRank)
	expectDoing(t, report.Processes[0], "one of ranks [1-2] to call MPI_Win_complete")

	expect(t, wait(2), unknown(), diagnose.Incomplete)
}

func TestAWindowThatCannotBeReadWaitsForAnyMemberAndOnlyLive(t *testing.T) {
	unreadWindow := func() *sketch {
		job := windowJob(t, 2)
		job.rank(0).enterUnseen("MPI_Win_lock")
		job.rank(0).comm().Window.Known = false
		return job
	}
	expect(t, unreadWindow().afterPasses(4), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, unreadWindow().fromCores(), unknown(), diagnose.Incomplete)
}

func TestCallsThatLookTheSameRunIfTheirWindowChanges(t *testing.T) {
	for advances, want := range map[bool]diagnose.Verdict{true: diagnose.Running, false: diagnose.Unknown} {
		job := windowJob(t, 2)
		for _, p := range job.procs {
			p.enterUnseen("MPI_Win_post")
		}
		job.takePasses(3)
		if advances {
			job.rank(1).comm().Window = &mpi.Window{Known: true, Completed: 1}
		}
		if got := job.afterPasses(3).Verdict; got != want {
			t.Errorf("with a window that advances (%v) the verdict is %s", advances, got)
		}
	}
}
