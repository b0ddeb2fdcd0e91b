package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// enterOffloaded puts the main thread into a collective of a component with its own transport.
func (p *proc) enterOffloaded(name string) {
	p.enterUnseen(name).OwnTransport = "coll/ucc"
}

// offloadedAlltoall has rank 0 in an MPI_Alltoall, and rank 1 in a receive from it. The counts are the component's.
func offloadedAlltoall(t *testing.T, countOfRank0, countOfRank1 mpi.Value) *sketch {
	job := countedJob(t, 2)
	job.rank(0).enterOffloaded("MPI_Alltoall")
	job.rank(0).world().Offloaded = countOfRank0
	job.rank(1).blockInReceive(0)
	job.rank(1).world().Offloaded = countOfRank1
	return job
}

func TestOnlyItsOwnCountProvesARankAbsentFromAnOffloadedCollective(t *testing.T) {
	findings := []diagnose.Kind{diagnose.CollectiveAbsent, diagnose.Cycle}
	expect(t, offloadedAlltoall(t, 5, 4).afterPasses(4), unconfirmedDeadlock(1), findings...)
	expect(t, offloadedAlltoall(t, 1, 1<<32).afterPasses(4), unconfirmedDeadlock(1), findings...)

	// Rank 1 has left, or may have, and its data is on the way.
	for _, counts := range [][2]mpi.Value{{5, 5}, {5, 6}, {0, 0}, {5, 0}} {
		report := offloadedAlltoall(t, counts[0], counts[1]).afterPasses(4)
		expect(t, report, unknown(), diagnose.Incomplete)
		expectHeadline(t, report, "coll/ucc may carry it out by a transport of its own")
	}
}

func TestTwoOffloadedCallsWithOneCountAreAMismatch(t *testing.T) {
	job := offloadedAlltoall(t, 5, 5)
	job.rank(1).enterOffloaded("MPI_Barrier")
	findings := []diagnose.Kind{diagnose.CollectiveMismatch, diagnose.CollectiveAbsent, diagnose.Cycle}
	expect(t, job.afterPasses(4), unconfirmedDeadlock(0, 1), findings...)
}

func TestARisingCountOfOffloadedCollectivesIsProgress(t *testing.T) {
	job := offloadedAlltoall(t, 5, 4)
	job.takePasses(3)
	job.rank(0).world().Offloaded++
	job.rank(1).world().Offloaded++
	expect(t, job.afterPasses(1), running())
}

func TestTheRequestsOfAnUnknownComponentProveNothing(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInCollective("MPI_Barrier", 1).OwnTransport = "coll/new"
	job.rank(1).blockInReceive(0)
	expect(t, job.afterPasses(4), unknown(), diagnose.Incomplete)
}

func TestAnUnseenReductionIsStalledBehindItsLateMember(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).enterUnseen("MPI_Reduce")
	job.rank(1).enterFinalize()
	expect(t, job.afterPasses(4), stalled(2), diagnose.SlowRank)
}

func TestTheCountTellsALateMemberFromOneThatHasLeft(t *testing.T) {
	waits := map[string]func(*proc){
		"blocking":    func(p *proc) { p.enterOffloaded("MPI_Reduce") },
		"nonblocking": func(p *proc) { p.block("MPI_Wait").Awaits = mpi.Awaited{Others: 1, Remote: 1} },
	}
	for name, wait := range waits {
		t.Run(name, func(t *testing.T) {
			job := countedJob(t, 3)
			wait(job.rank(0))
			for rank, count := range []mpi.Value{5, 5, 4} {
				job.rank(rank).world().Offloaded = count
			}
			expect(t, job.afterPasses(4), stalled(2), diagnose.SlowRank)
		})
	}
}

func TestAnUnseenRequestBlamesItsPeersAndElseItsWaiter(t *testing.T) {
	awaitRank1 := func() *sketch {
		job := countedJob(t, 3)
		job.rank(0).block("MPI_Wait").Awaits = mpi.Awaited{Others: 1, Remote: 1, Peers: []mpi.Value{1}}
		return job
	}
	expect(t, awaitRank1().afterPasses(2), stalled(1), diagnose.SlowRank)

	job := awaitRank1()
	job.rank(1).blockInReceive(0)
	report := job.afterPasses(2)
	expect(t, report, stalled(0), diagnose.SlowRank)
	expectHeadline(t, report, "a request whose steps cannot be seen")
}

func TestUnseenWorkCanSendOnlyTheLibrarysOwnMessages(t *testing.T) {
	withUnseenWork := func(block func(*proc)) *diagnose.Report {
		job := countedJob(t, 2)
		block(job.rank(0))
		job.rank(1).blockInReceive(0)
		job.rank(1).MPI.Info.UnseenWork = true
		return job.afterPasses(2)
	}
	awaitStep := func(p *proc) { p.block("MPI_Wait", p.startCollective(2, 1)) }
	expect(t, withUnseenWork(awaitStep), stalled(1), diagnose.SlowRank)

	receive := func(p *proc) { p.blockInReceive(1) }
	expect(t, withUnseenWork(receive), confirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestAReceiveMayBeLeftFromACommunicatorThatAnotherRankStillHolds(t *testing.T) {
	diagnoseReceive := func(unanchored bool) *diagnose.Report {
		job := countedJob(t, 3)
		job.rank(1).blockInReceive(0)
		job.rank(2).addCommunicator("3", "earlier")
		for rank := range 2 {
			job.rank(rank).addCommunicator("3", "later").Local = job.builder.Group(ranksUpTo(2))
		}
		job.rank(0).blockInReceive(1).Unanchored = unanchored
		return job.afterPasses(2)
	}
	expect(t, diagnoseReceive(true), stalled(2), diagnose.SlowRank)
	expect(t, diagnoseReceive(false), confirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestAMemberMayHaveLeftACollectiveThatIsNotAtRest(t *testing.T) {
	// Rank 0 waits in the barrier for rank 1, and rank 2 is either absent for good or ahead.
	states := map[string]func(*proc){
		"in a call without a name": func(p *proc) { p.enter("", mpi.CallPolling) },
		"in a callback's collective": func(p *proc) {
			p.addCommunicator("3", "")
			call := p.blockInCollective("MPI_Bcast", 3)
			call.Name = "MPI_Barrier"
		},
		"also awaiting an unseen step": func(p *proc) {
			awaits := &p.blockInCollective("MPI_Barrier", 3).Awaits
			awaits.Others = 1
			awaits.Remote = 1
		},
	}
	for name, arrange := range states {
		t.Run(name, func(t *testing.T) {
			job := countedJob(t, 4)
			job.rank(0).blockInCollective("MPI_Barrier", 1)
			arrange(job.rank(1))
			job.rank(2).enterFinalize()
			if got := job.afterPasses(2).Verdict; got != diagnose.Stalled {
				t.Errorf("the verdict is %s", got)
			}
		})
	}
}

func TestAReceiveWhoseQueueCannotBeListedIsStalledBehindTheRankOutsideMPI(t *testing.T) {
	diagnoseWithPeer := func(arrange func(*proc)) *diagnose.Report {
		job := uncountedJob(t, 2)
		job.rank(0).world().Receives.Outcome = &snapshot.Outcome{State: snapshot.Unsupported, Reason: "another PML"}
		job.rank(0).enter("MPI_Recv", mpi.CallUnknown)
		arrange(job.rank(1))
		return job.afterPasses(4)
	}
	computes := func(*proc) {}
	expect(t, diagnoseWithPeer(computes), stalled(1), diagnose.SlowRank)
	expect(t, diagnoseWithPeer((*proc).enterFinalize), unconfirmedDeadlock(1), diagnose.PeerGone)
}
