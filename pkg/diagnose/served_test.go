package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// servedJob has a window that works by messages, in which rank 0 makes a call on a target. Rank 1 is in MPI_Finalize,
// rank 2 waits for rank 0, and any other computes.
func servedJob(t *testing.T, size int, call string, target mpi.Value) *sketch {
	job := uncountedJob(t, size)
	for _, p := range job.procs {
		p.MPI.Info.Activity = 1
		p.addCommunicator("3", "").Window = &mpi.Window{Known: true, Service: &mpi.WindowService{}}
	}
	job.rank(0).enterUnseen(call).Arguments.Root = target
	job.rank(1).enterFinalize()
	job.rank(2).blockInReceive(0)
	return job
}

func (p *proc) window() *mpi.Window { return p.comm().Window }

func (p *proc) service() *mpi.WindowService { return p.window().Service }

// grant records a lock as ch4 does: its kind only at the target.
func (p *proc) grant(holder int, kind mpi.LockKind) {
	p.service().Holders++
	p.service().Granted = kind
	theirs := p.job.rank(holder).window()
	theirs.Locks = append(theirs.Locks, mpi.WindowLock{Target: p.Rank})
}

func TestAQueuedRequestForALockWaitsForEveryHolder(t *testing.T) {
	queuedBehind := func(holder int) *sketch {
		job := servedJob(t, 4, "MPI_Win_lock", 2)
		job.rank(2).grant(holder, mpi.Shared)
		job.rank(2).service().Queued = []mpi.Value{0}
		return job
	}
	report := queuedBehind(1).afterPasses(4)
	expect(t, report, unconfirmedDeadlock(1), diagnose.PeerGone)
	expectDoing(t, report.Processes[0], "rank 1 to unlock the window (shared lock on rank 2)")
	expect(t, queuedBehind(1).fromCores(), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, queuedBehind(3).afterPasses(4), stalled(3), diagnose.SlowRank)
}

func TestALockIsADeadlockWhileOtherRanksTalk(t *testing.T) {
	job := servedJob(t, 4, "MPI_Win_lock", 2)
	job.rank(2).grant(1, mpi.Exclusive)
	job.rank(2).service().Queued = []mpi.Value{0}
	job.takePasses(3)
	job.rank(3).MPI.Info.Activity++
	expect(t, job.afterPasses(1), unconfirmedDeadlock(1), diagnose.PeerGone)
}

func TestAnUnlockIsBlamedOnATargetOutsideMPI(t *testing.T) {
	job := windowJob(t, 4)
	job.rank(0).enterUnseen("MPI_Win_unlock").Arguments.Root = 3
	expect(t, job.afterPasses(4), stalled(3), diagnose.SlowRank)
}

func TestARequestThatItsTargetHasNotSeenWaitsOnlyForALockThatExcludesIt(t *testing.T) {
	lock := func(wanted, held mpi.LockKind) *diagnose.Report {
		job := servedJob(t, 4, "MPI_Win_lock", 3)
		job.rank(0).Threads[0].Call.Arguments.Lock = wanted
		job.rank(3).grant(1, held)
		return job.afterPasses(4)
	}
	expect(t, lock(mpi.Shared, mpi.Exclusive), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, lock(mpi.Exclusive, mpi.Shared), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, lock("", mpi.Exclusive), stalled(3), diagnose.SlowRank)

	report := lock(mpi.Shared, mpi.Shared)
	expect(t, report, stalled(3), diagnose.SlowRank)
	expectDoing(t, report.Processes[0], "rank 3 to call MPI, which serves the window only then")
}

func TestAFlushWaitsForALockOnlyIfItsOwnOperationsDo(t *testing.T) {
	flush := func(call string, target mpi.Value, outstanding ...mpi.Value) *diagnose.Report {
		job := servedJob(t, 4, call, target)
		job.rank(0).service().Outstanding = outstanding
		job.rank(2).grant(1, mpi.Exclusive)
		job.rank(2).service().Queued = []mpi.Value{0}
		return job.afterPasses(4)
	}
	expect(t, flush("MPI_Win_flush", 2, 2, 3), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, flush("MPI_Win_flush_all", mpi.Any, 2, 3), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, flush("MPI_Win_flush", 3, 2, 3), stalled(3), diagnose.SlowRank)
	expect(t, flush("MPI_Win_flush", mpi.Unknown, 2, 3), stalled(3), diagnose.SlowRank)
	// The queued request is another thread's.
	expect(t, flush("MPI_Win_flush_all", mpi.Any, 3), stalled(3), diagnose.SlowRank)
}

func TestALockThatNoHolderListsIsBlamedOnlyIfItsTargetTakesMessagesIn(t *testing.T) {
	lockOn := func(target int) *sketch {
		job := servedJob(t, 4, "MPI_Win_lock", mpi.Value(target))
		*job.rank(target).service() = mpi.WindowService{Holders: 1, Granted: mpi.Shared, Queued: []mpi.Value{0}}
		job.rank(1).service().MayHoldAny = true
		return job
	}
	expect(t, lockOn(2).afterPasses(4), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, lockOn(3).afterPasses(4), stalled(3), diagnose.SlowRank)
	expect(t, lockOn(2).fromCores(), unknown(), diagnose.Incomplete)

	grantedUnseen := lockOn(2)
	grantedUnseen.rank(3).service().Outstanding = []mpi.Value{2}
	expect(t, grantedUnseen.afterPasses(4), stalled(3), diagnose.SlowRank)

	unread := lockOn(2)
	unread.rank(3).comm().Window = nil
	expect(t, unread.afterPasses(4), stalled(3), diagnose.SlowRank)
}

func TestAServedAccessEpochWaitsForATargetThatIsNotExposedToIt(t *testing.T) {
	start := func(exposed bool, posts int) *diagnose.Report {
		job := servedJob(t, 3, "MPI_Win_start", mpi.Any)
		job.rank(0).window().Access = onlyRank(1)
		job.rank(0).service().Posts = posts
		job.rank(1).window().Exposure = onlyRank(0)
		job.rank(1).service().Exposed = exposed
		return job.afterPasses(4)
	}
	expect(t, start(false, 0), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, start(true, 0), unknown(), diagnose.Incomplete)
	expect(t, start(false, 1), unknown(), diagnose.Incomplete)
}

func TestAPostThatMayBeOnItsWayIsNoDeadlockInCores(t *testing.T) {
	complete := func(exposed bool) *sketch {
		job := servedJob(t, 3, "MPI_Win_complete", mpi.Any)
		job.rank(0).service().Unposted = []mpi.Value{1}
		job.rank(1).service().Exposed = exposed
		return job
	}
	expect(t, complete(true).afterPasses(4), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, complete(false).fromCores(), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, complete(true).fromCores(), unknown(), diagnose.Incomplete)
}

func TestAServedExposureWaitsForTheOriginsThatHaveItsPost(t *testing.T) {
	wait := func(size int) *sketch {
		job := servedJob(t, size, "MPI_Win_wait", mpi.Any)
		job.rank(0).window().Exposure = onlyRank(1)
		job.rank(0).service().Exposed = true
		return job
	}
	started := wait(4)
	started.rank(1).service().Owed = []mpi.Value{0}
	expect(t, started.afterPasses(4), unconfirmedDeadlock(1), diagnose.PeerGone)

	invited := wait(4)
	invited.rank(1).service().Posts = 1
	expect(t, invited.afterPasses(4), unconfirmedDeadlock(1), diagnose.PeerGone)

	byAnother := wait(4)
	byAnother.rank(1).service().Posts = 1
	byAnother.rank(2).window().Exposure = onlyRank(1)
	expect(t, byAnother.afterPasses(4), stalled(3), diagnose.SlowRank)

	// Rank 1 may have completed, and its message lack the room that rank 3's messages take.
	expect(t, wait(4).afterPasses(4), stalled(3), diagnose.SlowRank)
	expect(t, wait(3).afterPasses(4), unconfirmedDeadlock(1), diagnose.PeerGone)
	expect(t, wait(3).fromCores(), unknown(), diagnose.Incomplete)
}

func TestAWindowWithImpossibleRanksIsInNoDeadlock(t *testing.T) {
	for _, call := range []string{"MPI_Win_lock", "MPI_Win_start", "MPI_Win_wait", "MPI_Win_complete"} {
		job := servedJob(t, 3, call, 99)
		absurd := []mpi.Value{-7, 99}
		*job.rank(0).service() = mpi.WindowService{
			Exposed: true, Queued: absurd, Outstanding: absurd, Unposted: absurd, Owed: absurd,
		}
		job.rank(0).window().Access = onlyRank(99)
		job.rank(0).window().Exposure = onlyRank(99)
		if verdict := job.afterPasses(4).Verdict; verdict == diagnose.Deadlock {
			t.Errorf("%s gave %v", call, verdict)
		}
	}
}
