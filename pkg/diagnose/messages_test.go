package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// receiveFromEachOther makes ranks 0 and 1 receive before they send.
func receiveFromEachOther(job *sketch) *sketch {
	job.rank(0).blockInReceive(1)
	job.rank(1).blockInReceive(0)
	return job
}

func TestRanksThatReceiveFromEachOtherAreDeadlocked(t *testing.T) {
	report := receiveFromEachOther(countedJob(t, 2)).afterPasses(2)
	expect(t, report, confirmedDeadlock(0, 1), diagnose.Cycle)
	expectHeadline(t, report, "Ranks [0-1] wait for each other: "+
		"rank 0 waits in MPI_Recv at main.c:41 for tag 7 from rank 1")
	expectDoing(t, report.Processes[0], "tag 7 from rank 1 on MPI_COMM_WORLD")
	if report.Unchanged != passInterval {
		t.Errorf("it was unchanged for %v, want %v", report.Unchanged, passInterval)
	}
}

func TestAVictimOfACycleIsNoCulprit(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 3))
	job.rank(2).blockInReceive(0)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(0, 1), diagnose.Cycle)
	if state := report.Processes[2].Threads[0].State; state != diagnose.Deadlocked {
		t.Errorf("the victim is %s", state)
	}
}

func TestEveryCycleIsBlamedAndOneIsToldBriefly(t *testing.T) {
	job := countedJob(t, 5)
	for rank := range 4 {
		job.rank(rank).blockInReceive(mpi.Value((rank + 1) % 4))
	}
	job.rank(4).blockInReceive(4)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(0, 1, 2, 3, 4), diagnose.Cycle)
	expectHeadline(t, report, "from rank 3; and so on (one of 2 such cycles).")
}

func TestAPostedReceiveIsNoWait(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInReceive(1)
	job.rank(1).receive(0, 7)
	expect(t, job.afterPasses(2), stalled(1), diagnose.SlowRank)
}

func TestWaitallNeedsEveryPeerAndWaitanyOnlyOne(t *testing.T) {
	diagnoseWait := func(name string, anyOne bool) *diagnose.Report {
		job := countedJob(t, 3)
		waiter := job.rank(0)
		waiter.block(name, waiter.receive(1, 7), waiter.receive(2, 7)).Awaits.Any = anyOne
		job.rank(1).blockInReceive(0)
		return job.afterPasses(2)
	}
	all := diagnoseWait("MPI_Waitall", false)
	expect(t, all, confirmedDeadlock(0, 1), diagnose.Cycle)
	expectDoing(t, all.Processes[0], "tag 7 from rank 1 on MPI_COMM_WORLD, and 1 more")

	one := diagnoseWait("MPI_Waitany", true)
	expect(t, one, stalled(2), diagnose.SlowRank)
	expectDoing(t, one.Processes[0], "tag 7 from rank 1 on MPI_COMM_WORLD, or 1 more")
}

func TestAnAwaitedRequestIsFoundAmongMany(t *testing.T) {
	job := countedJob(t, 3)
	for range 100 {
		job.rank(0).receive(2, 7)
	}
	expect(t, receiveFromEachOther(job).afterPasses(2), confirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestAReceiveFromAnySourceCanBeEndedByAnyMember(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInReceive(mpi.Any)
	job.rank(1).blockInReceive(mpi.Any)
	expect(t, job.afterPasses(2), stalled(2), diagnose.SlowRank)
}

func TestAReceiveFromAnySourceIsInVainOnceAllOthersAreGone(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInReceive(mpi.Any)
	job.rank(1).exit()
	job.rank(2).enterFinalize()
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(1, 2), diagnose.PeerGone)
	expectHeadline(t, report, "from any rank on MPI_COMM_WORLD, but rank 1 has exited")
}

func TestARankThatIsGoneTakesTheBlame(t *testing.T) {
	ways := map[string]func(*proc){
		"has exited":            (*proc).exit,
		"is in MPI_Finalize":    (*proc).enterFinalize,
		"has left MPI_Finalize": func(p *proc) { p.MPI.Info.Phase = mpi.Finalized },
	}
	for predicate, leave := range ways {
		t.Run(predicate, func(t *testing.T) {
			job := countedJob(t, 2)
			job.rank(0).blockInReceive(1)
			leave(job.rank(1))
			report := job.afterPasses(2)
			expect(t, report, confirmedDeadlock(1), diagnose.PeerGone)
			expectHeadline(t, report, "but rank 1 "+predicate)
		})
	}
}

func TestFinalizeWaitsForTheRanksThatHaveNotEnteredIt(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).enterFinalize()
	expect(t, job.afterPasses(2), stalled(1), diagnose.SlowRank)

	job.rank(1).enterFinalize()
	expect(t, job.afterPasses(2), running())
}

func TestSendsThatNobodyReceivesNeedBuffering(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).block("MPI_Send", job.rank(0).send(1, 7))
	job.rank(1).block("MPI_Send", job.rank(1).send(0, 7))
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(0, 1), diagnose.NeedsBuffering, diagnose.Cycle)
	expectHeadline(t, report, "it did not buffer these 8 bytes")
	expectDoing(t, report.Processes[0], "rank 1 to receive tag 7 on MPI_COMM_WORLD")
}

func TestAMessageWithAnotherTagIsNamed(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	job.rank(1).sendEagerly(0, 8)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(0, 1), diagnose.TagMismatch, diagnose.Cycle)
	expectHeadline(t, report, "for tag 7 from rank 1, but a message from rank 1 with tag 8 is waiting")
}

func TestAPostedReceiveWithAnotherTagIsNamed(t *testing.T) {
	job := countedJob(t, 2)
	send := job.rank(0).send(1, 7)
	send.Mode = mpi.Synchronous
	job.rank(0).block("MPI_Ssend", send)
	job.rank(1).receive(0, 8)
	job.rank(1).enterFinalize()
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(1), diagnose.TagMismatch, diagnose.PeerGone)
	expectHeadline(t, report, "but rank 1 has posted its receive for tag 8")
}

func TestAMessageOnAnotherCommunicatorIsNamed(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	job.rank(0).addCommunicator("3", "copy")
	job.rank(1).addCommunicator("3", "copy")
	job.rank(1).sendEagerly(0, 7)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(0, 1), diagnose.CommunicatorMismatch, diagnose.Cycle)
	expectHeadline(t, report, `on MPI_COMM_WORLD, but that message came on "copy"`)
}

func TestAMessageInFlightIsNoDeadlock(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	job.rank(1).sendInFlight(0, 7)
	report := job.afterPasses(2)
	expect(t, report, stalled(0), diagnose.Transport)
	expectHeadline(t, report, "A message between rank 0 and rank 1 is on its way and does not arrive.")
}

func TestAMatchedReceiveIsBlamedOnASenderOutsideMPI(t *testing.T) {
	job := countedJob(t, 3)
	receive := job.rank(0).blockInReceive(mpi.Any)
	receive.Status = mpi.Matched
	receive.Actual = &mpi.Envelope{Peer: 2, PeerWorld: 2}
	expect(t, job.afterPasses(2), stalled(2), diagnose.SlowRank)
}

func TestAWaitForACompleteRequestIsAboutToEnd(t *testing.T) {
	job := receiveFromEachOther(countedJob(t, 2))
	job.rank(0).world().Receives.Items[0].Status = mpi.Complete
	expect(t, job.afterPasses(2), running())
}

func TestASendToAnExitedRankIsStuckOnlyIfItNeedsAnAnswer(t *testing.T) {
	diagnoseSend := func(mode mpi.Mode) *diagnose.Report {
		job := countedJob(t, 2)
		send := job.rank(0).sendInFlight(1, 7)
		send.Mode = mode
		job.rank(0).block("MPI_Wait", send)
		job.rank(1).exit()
		return job.afterPasses(2)
	}
	expect(t, diagnoseSend(mpi.Synchronous), confirmedDeadlock(1), diagnose.PeerGone)
	expect(t, diagnoseSend(mpi.Standard), stalled(0), diagnose.Transport)
}

func TestASynchronousSendWaitsForItsReceiverToEnterMPI(t *testing.T) {
	job := countedJob(t, 2)
	send := job.rank(0).sendInFlight(1, 7)
	send.Mode = mpi.Synchronous
	job.rank(0).block("MPI_Ssend", send)
	job.rank(1).lockMutex(0, "guard", 0)
	expect(t, job.afterPasses(2), confirmedDeadlock(1), diagnose.SelfLock, diagnose.Cycle)
}

func TestASendThatMprobeHasTakenWaitsForItsReceiver(t *testing.T) {
	job := countedJob(t, 2)
	send := job.rank(0).sendInFlight(1, 7)
	job.rank(0).block("MPI_Send", send)
	probe := job.rank(1).receive(0, 7)
	probe.Kind = mpi.Probe
	probe.SenderRequest = send.Request
	job.rank(1).channel(0).Received++
	job.rank(1).enterFinalize()
	expect(t, job.afterPasses(2), confirmedDeadlock(1), diagnose.PeerGone)
}

func TestAnUncountedSendToItselfNeedsAReceive(t *testing.T) {
	job := uncountedJob(t, 1)
	job.rank(0).block("MPI_Send", job.rank(0).sendInFlight(0, 7))
	expect(t, job.afterPasses(4), unconfirmedDeadlock(0), diagnose.NeedsBuffering, diagnose.Cycle)
}

func TestASendWithoutDestinationWaitsForAMemberThatTakesNothingIn(t *testing.T) {
	diagnoseWithPeer := func(arrange func(*proc)) *diagnose.Report {
		job := uncountedJob(t, 2)
		job.rank(0).block("MPI_Send", job.rank(0).sendInFlight(mpi.Unknown, mpi.Unknown))
		arrange(job.rank(1))
		return job.afterPasses(4)
	}
	computes := func(*proc) {}
	expect(t, diagnoseWithPeer(computes), stalled(1), diagnose.SlowRank)

	receives := func(p *proc) { p.blockInReceive(0) }
	expect(t, diagnoseWithPeer(receives), stalled(0), diagnose.Transport)

	report := diagnoseWithPeer((*proc).exit)
	expect(t, report, unconfirmedDeadlock(1), diagnose.PeerGone)
	expectHeadline(t, report, "for an unknown rank to receive a message on MPI_COMM_WORLD, but rank 1 can no longer")
}

func TestAWaitOnAFreedRequestNeverEnds(t *testing.T) {
	job := countedJob(t, 1)
	job.rank(0).block("MPI_Wait").Awaits.Freed = 1
	expect(t, job.afterPasses(2), confirmedDeadlock(0), diagnose.FreedRequest, diagnose.Cycle)
}

func TestAFreedRequestOutsideAWaitProvesNothing(t *testing.T) {
	job := countedJob(t, 1)
	job.rank(0).block("MPI_Send").Awaits.Freed = 1
	expect(t, job.afterPasses(2), unknown(), diagnose.Incomplete)
}

func TestARequestThatIsNoMessageCanComplete(t *testing.T) {
	job := countedJob(t, 1)
	job.rank(0).block("MPI_Wait").Awaits.Others = 1
	report := job.afterPasses(2)
	expect(t, report, stalled(0), diagnose.SlowRank)
	expectHeadline(t, report, "for a request that is no message")
}

func TestAPeerInAnotherJobCanAct(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInReceive(1).PeerWorld = mpi.Unknown
	report := job.afterPasses(2)
	expect(t, report, stalled(), diagnose.SlowRank)
	expectHeadline(t, report, "for a process outside this job")
}

func TestWhatCouldNotBeReadLeavesTheVerdictOpen(t *testing.T) {
	damaged := &snapshot.Outcome{State: snapshot.NotReadable, Reason: "the list has a cycle"}
	damages := map[string]func(*proc){
		"Rank 1 could not be read":         func(p *proc) { p.missing = true },
		"it shows no threads":              func(p *proc) { p.Threads = nil },
		"the list has a cycle":             func(p *proc) { p.world().Receives.Outcome = damaged },
		"a request that could not be read": func(p *proc) { p.world().Receives.Items = nil },
	}
	for reason, damage := range damages {
		t.Run(reason, func(t *testing.T) {
			job := receiveFromEachOther(countedJob(t, 2))
			damage(job.rank(1))
			report := job.afterPasses(2)
			expect(t, report, unknown(), diagnose.Incomplete)
			expectHeadline(t, report, reason)
		})
	}
}

func TestASecondThreadCanSendOnlyUnderThreadMultiple(t *testing.T) {
	diagnoseAt := func(level mpi.ThreadLevel, isHelper bool) *diagnose.Report {
		job := receiveFromEachOther(countedJob(t, 2))
		job.rank(1).MPI.Info.ThreadLevel = level
		job.rank(1).addThread().Helper = isHelper
		return job.afterPasses(2)
	}
	expect(t, diagnoseAt(mpi.ThreadMultiple, false), stalled(1), diagnose.SlowRank)
	expect(t, diagnoseAt(mpi.ThreadSerialized, false), confirmedDeadlock(0, 1), diagnose.Cycle)
	expect(t, diagnoseAt(mpi.ThreadMultiple, true), confirmedDeadlock(0, 1), diagnose.Cycle)
}
