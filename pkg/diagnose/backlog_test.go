package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func TestAReceiveWhoseMessageIsBackloggedWaitsForTheRankThatTakesNothingIn(t *testing.T) {
	cycle := func(source, destination mpi.Value, backlogged bool) *sketch {
		job := uncountedJob(t, 3)
		job.rank(0).sendInFlight(destination, 7).MayBeBacklogged = backlogged
		job.rank(0).blockInReceive(1)
		job.rank(1).blockInReceive(source)
		return job
	}
	expect(t, cycle(0, 1, true).afterPasses(4), stalled(2), diagnose.SlowRank)
	expect(t, cycle(0, mpi.Unknown, true).afterPasses(4), stalled(2), diagnose.SlowRank)
	expect(t, cycle(0, 2, true).afterPasses(4), unconfirmedDeadlock(0, 1), diagnose.Cycle)
	expect(t, cycle(0, mpi.Unknown, false).afterPasses(4), unconfirmedDeadlock(0, 1), diagnose.Cycle)

	allTakeIn := cycle(0, mpi.Unknown, true)
	allTakeIn.rank(2).blockInReceive(0)
	expect(t, allTakeIn.afterPasses(4), unconfirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestACollectiveDoesNotWaitForTheApplicationsOwnSend(t *testing.T) {
	job := uncountedJob(t, 3)
	for rank := range 2 {
		p := job.rank(rank)
		send := p.send(mpi.Value(1-rank), 7)
		send.Inferred = true
		call := p.enterUnseen("MPI_Barrier")
		call.State = mpi.CallWaiting
		call.Awaits.Requests = append(call.Awaits.Requests, send.Request)
	}
	expect(t, job.afterPasses(4), stalled(2), diagnose.SlowRank)
}

func TestAnotherThreadMayBeTheMemberThatAWindowWaitsFor(t *testing.T) {
	job := windowJob(t, 2)
	job.rank(0).MPI.Info.ThreadLevel = mpi.ThreadMultiple
	job.rank(0).enterUnseen("MPI_Win_lock")
	job.rank(0).comm().Window.Known = false
	job.rank(0).addThread()
	if report := job.afterPasses(4); report.Verdict != diagnose.Stalled {
		t.Errorf("the verdict is %s", report.Verdict)
	}
}

func TestAWindowWhoseMessagesAreInFlightIsInNoDeadlock(t *testing.T) {
	job := windowJob(t, 2)
	job.rank(0).enterUnseen("MPI_Win_lock")
	job.rank(0).comm().Window.Known = false
	job.rank(1).channel(0).Sent++
	expect(t, job.afterPasses(4), unknown(), diagnose.Incomplete)
}
