package diagnose_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func TestARankThatSkipsACollectiveIsTheCulprit(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInCollective("MPI_Allreduce", 1)
	job.rank(1).enterFinalize()
	job.rank(2).blockInCollective("MPI_Allreduce", 0)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(1), diagnose.CollectiveAbsent, diagnose.PeerGone)
	expectHeadline(t, report, "Rank 1 never entered the MPI_Allreduce on MPI_COMM_WORLD "+
		"that ranks [0,2] are waiting in at main.c:41; it is in MPI_Finalize at main.c:41.")

	first := report.Processes[0].Threads[0]
	second := report.Processes[2].Threads[0]
	if !second.Collective || !slices.Equal(second.WaitsFor, []mpi.Value{1}) {
		t.Fatalf("rank 2 does not wait for the absent rank 1: %+v", second)
	}
	// A report on a million ranks stays small only if the list is shared.
	if &first.WaitsFor[0] != &second.WaitsFor[0] {
		t.Error("the waiters do not share their list")
	}
}

// twoAbsentRanks has ranks 0 and 1 in a collective, whose steps show only rank 2 of the two that are missing from it.
func twoAbsentRanks(t *testing.T, callOfRank0, callOfRank1 string) *diagnose.Report {
	job := countedJob(t, 4)
	job.rank(0).blockInCollective(callOfRank0, 2)
	job.rank(1).blockInCollective(callOfRank1, 0)
	job.rank(2).enterFinalize()
	job.rank(3).enterFinalize()
	return job.afterPasses(2)
}

func TestOnlyACollectiveThatSynchronizesNeedsEveryMember(t *testing.T) {
	findings := []diagnose.Kind{diagnose.CollectiveAbsent, diagnose.PeerGone}
	expect(t, twoAbsentRanks(t, "MPI_Allreduce", "MPI_Allreduce"), confirmedDeadlock(2, 3), findings...)
	// Rank 3 may have left the broadcast already.
	expect(t, twoAbsentRanks(t, "MPI_Bcast", "MPI_Bcast"), confirmedDeadlock(2), findings...)
}

func TestALargeCountCallIsTheSameCollectiveAsThePlainOne(t *testing.T) {
	findings := []diagnose.Kind{diagnose.CollectiveAbsent, diagnose.PeerGone}
	report := twoAbsentRanks(t, "MPI_Allreduce_c", "MPI_Allreduce_c")
	expect(t, report, confirmedDeadlock(2, 3), findings...)
	expectHeadline(t, report, "never entered the MPI_Allreduce_c on MPI_COMM_WORLD")

	expect(t, twoAbsentRanks(t, "MPI_Allreduce", "MPI_Allreduce_c"), confirmedDeadlock(2, 3), findings...)
}

// largeCountCalls are the blocking calls on a communicator that have a _c form in MPI 4.1, and two on a file.
const largeCountCalls = `
	Send Bsend Ssend Rsend Recv Mrecv Sendrecv Sendrecv_replace Buffer_detach
	Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv Alltoallw
	Reduce Allreduce Reduce_scatter Reduce_scatter_block Scan Exscan
	Neighbor_allgather Neighbor_allgatherv Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw
	Win_create Win_allocate Win_allocate_shared File_read_all File_write_all`

func TestEveryLargeCountCallIsJudgedLikeItsPlainCall(t *testing.T) {
	hangs := map[string]func(call string) *diagnose.Report{
		"its steps are seen": func(call string) *diagnose.Report {
			return twoAbsentRanks(t, call, call)
		},
		"only its arguments are seen": func(call string) *diagnose.Report {
			job := countedJob(t, 2)
			job.rank(0).enterUnseen(call)
			job.rank(1).enterFinalize()
			return job.afterPasses(4)
		},
		"only its name is seen": func(call string) *diagnose.Report {
			job := unreadJob(t, 2)
			job.rank(0).enter(call, mpi.CallUnknown)
			job.rank(1).enterFinalize()
			return job.afterPasses(4)
		},
	}
	for name, hang := range hangs {
		for stem := range strings.FieldsSeq(largeCountCalls) {
			t.Run(name+"/"+stem, func(t *testing.T) {
				plain := hang("MPI_" + stem)
				expect(t, hang("MPI_"+stem+"_c"), outcomeOf(plain), kindsOf(plain)...)
			})
		}
	}
}

func TestTheMinorityInAnotherCollectiveIsTheCulprit(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInCollective("MPI_Allreduce", 2)
	job.rank(1).blockInCollective("MPI_Allreduce", 2)
	job.rank(2).blockInCollective("MPI_Bcast", 0)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(2), diagnose.CollectiveMismatch, diagnose.CollectiveAbsent, diagnose.Cycle)
	expectHeadline(t, report, "Rank 2 is in the MPI_Bcast on MPI_COMM_WORLD at main.c:41, instead of the MPI_Allreduce")
}

func TestOneCallOnTwoCommunicatorsIsAMismatch(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInCollective("MPI_Barrier", 1)
	job.rank(0).addCommunicator("3", "")
	job.rank(1).addCommunicator("3", "")
	job.rank(1).blockInCollective("MPI_Barrier", 0)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(0, 1), diagnose.CollectiveMismatch, diagnose.CollectiveAbsent, diagnose.Cycle)
	expectHeadline(t, report, "Rank 1 is in the MPI_Barrier on communicator 3")
}

func TestMembersThatWaitForEachOtherInOneCollectiveDisagree(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInCollective("MPI_Gatherv", 1)
	job.rank(1).blockInCollective("MPI_Gatherv", 0)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(0, 1), diagnose.CollectiveMismatch, diagnose.Cycle)
	expectHeadline(t, report, "but wait there for each other")
}

func TestRanksThatNameAnotherRootThanMostAreTheCulprits(t *testing.T) {
	broadcastFrom := func(roots ...mpi.Value) *diagnose.Report {
		job := countedJob(t, len(roots))
		for rank, root := range roots {
			job.rank(rank).blockInCollective("MPI_Bcast", root).Arguments.Root = root
		}
		return job.afterPasses(2)
	}
	report := broadcastFrom(2, 2, 0)
	expect(t, report, confirmedDeadlock(2), diagnose.CollectiveMismatch)
	expectHeadline(t, report, "rank 2 names root 0, ranks [0-1] name root 2.")

	expect(t, broadcastFrom(1, 0), confirmedDeadlock(0, 1), diagnose.CollectiveMismatch)
}

func TestDifferentRootsMayBelongToSuccessiveCalls(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInCollective("MPI_Bcast", 2).Arguments.Root = 2
	job.rank(1).blockInCollective("MPI_Bcast", 0).Arguments.Root = 0
	job.rank(2).blockInReceive(0)
	expect(t, job.afterPasses(2), confirmedDeadlock(2), diagnose.CollectiveAbsent, diagnose.Cycle)
}

func TestARankOutsideABarrierMayBeAheadWhileAMessageIsInFlight(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInCollective("MPI_Barrier", 1)
	job.rank(1).sendInFlight(0, stepTag)
	job.rank(1).enterFinalize()
	expect(t, job.afterPasses(2), stalled(0), diagnose.Transport)
}

func TestASendOfABarrierIsAtRestOnlyOnceItsMessageHasArrived(t *testing.T) {
	// Rank 1 computes, and rank 2 is either absent for good or ahead.
	sendStep := func(send func(*proc, mpi.Value, mpi.Value) *mpi.Operation) *diagnose.Report {
		job := countedJob(t, 3)
		job.rank(0).block("MPI_Barrier", send(job.rank(0), 1, stepTag))
		job.rank(2).enterFinalize()
		return job.afterPasses(2)
	}
	expect(t, sendStep((*proc).send), confirmedDeadlock(2), diagnose.CollectiveAbsent, diagnose.PeerGone)
	expect(t, sendStep((*proc).sendInFlight), stalled(1), diagnose.SlowRank)
}

func TestAWildcardStepLacksEveryAbsentMember(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInCollective("MPI_Gather", mpi.Any)
	report := job.afterPasses(2)
	expect(t, report, stalled(1, 2), diagnose.SlowRank)
	if got := report.Processes[0].Threads[0].WaitsFor; !slices.Equal(got, []mpi.Value{1, 2}) {
		t.Errorf("it waits for %v", got)
	}
}

func TestAMemberOfANeighborhoodLacksOnlyItsOwnNeighbors(t *testing.T) {
	job := countedJob(t, 4)
	job.rank(0).blockInCollective("MPI_Neighbor_alltoall", 1)
	job.rank(2).blockInCollective("MPI_Neighbor_alltoall", 3)
	if got := job.afterPasses(2).Processes[0].Threads[0].WaitsFor; !slices.Equal(got, []mpi.Value{1}) {
		t.Errorf("it waits for %v", got)
	}
}

func TestANonblockingCollectiveLacksTheRankThatHasNotStartedIt(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).block("MPI_Wait", job.rank(0).startCollective(1, 1))
	job.rank(1).blockInReceive(0)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(1), diagnose.CollectiveAbsent, diagnose.Cycle)
	expectHeadline(t, report, "Rank 1 never entered the nonblocking collective on MPI_COMM_WORLD")
}

func TestACollectiveWhoseOperatorSleepsIsNoSignOfMovement(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).block("MPI_Wait", job.rank(0).startCollective(2, 1))
	held := job.rank(1)
	held.comm().Collectives = []mpi.Collective{{Request: held.newRequest(), Instance: 1}}
	held.enter("MPI_Wait", mpi.CallInCallback)
	held.sleepOnFutex(0, snapshot.Semaphore, "items").Timed = true
	held.addThread()
	held.lockMutex(1, "m", 0)
	if report := job.afterPasses(2); report.Verdict != diagnose.Stalled {
		t.Errorf("the outcome is %+v", outcomeOf(report))
	}
}

func TestTheLibraryOfABlockedRankStillAdvancesItsBackgroundWork(t *testing.T) {
	works := map[string]func(*proc){
		"a nonblocking collective": func(p *proc) { p.startCollective(1, 2) },
		"a chained request":        func(p *proc) { p.receive(2, stepTag).Chained = true },
	}
	for name, start := range works {
		t.Run(name, func(t *testing.T) {
			job := countedJob(t, 3)
			job.rank(0).block("MPI_Wait", job.rank(0).startCollective(1, 1))
			start(job.rank(1))
			job.rank(1).blockInReceive(0)
			expect(t, job.afterPasses(2), stalled(2), diagnose.SlowRank)
		})
	}
}

func TestAStepOnAnIntercommunicatorMayWaitForItsOwnSide(t *testing.T) {
	for name, step := range map[string]mpi.Operation{
		"a receive":                pendingOperation(mpi.Receive, 2, stepTag),
		"a receive without source": pendingOperation(mpi.Receive, mpi.Unknown, stepTag),
		"a send":                   pendingOperation(mpi.Send, mpi.Unknown, stepTag),
	} {
		t.Run(name, func(t *testing.T) {
			job := uncountedJob(t, 3)
			alone := job.builder.Group(ranksUpTo(1))
			pair := job.builder.Group(&mpi.Group{Runs: []mpi.Run{{World: 1, Count: 2, Stride: 1}}})
			for rank, sides := range [][2]int{{alone, pair}, {pair, alone}, {pair, alone}} {
				comm := job.rank(rank).addCommunicator("480", "")
				comm.Rank = max(rank-1, 0)
				comm.Local, comm.Remote = sides[0], sides[1]
			}
			across := job.rank(0).receive(0, stepTag)
			across.PeerWorld = 1
			job.rank(0).block("MPI_Barrier", across)

			leader := job.rank(1)
			step.Peer = mpi.Unknown
			step.Request = leader.newRequest()
			queue := &leader.comm().Receives
			if step.Kind == mpi.Send {
				queue = &leader.comm().Sends
			}
			queue.Items = append(queue.Items, step)
			leader.block("MPI_Barrier", &step)

			report := job.afterPasses(6)
			if report.Verdict != diagnose.Stalled || !slices.Equal(report.Culprits, []int{2}) {
				t.Errorf("the outcome is %+v", outcomeOf(report))
			}
		})
	}
}
