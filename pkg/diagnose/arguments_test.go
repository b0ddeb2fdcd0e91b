package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// enterWith is a call of which only some arguments are known.
func (p *proc) enterWith(name string, transfers ...mpi.Transfer) *mpi.Inference {
	inference := &mpi.Inference{Transfers: transfers, CountsRounds: true}
	p.enter(name, mpi.CallUnknown).Inferred = inference
	return inference
}

func from(source, tag mpi.Value) mpi.Transfer {
	return mpi.Transfer{Call: "MPI_Recv", Kind: mpi.Receive, OnWorld: mpi.Yes, Peer: source, Tag: tag}
}

func to(destination, tag mpi.Value) mpi.Transfer {
	return mpi.Transfer{Call: "MPI_Send", Kind: mpi.Send, OnWorld: mpi.Yes, Peer: destination, Tag: tag}
}

func (p *proc) enterCollective(name string, onWorld mpi.Answer, root mpi.Value) {
	p.enterWith(name, mpi.Transfer{Call: name, OnWorld: onWorld, Peer: root, Tag: mpi.Unknown})
}

// pairOfReceives has ranks 0 and 1 wait for each other. Any others compute.
func pairOfReceives(t *testing.T, size int) *sketch {
	job := unreadJob(t, size)
	job.rank(0).enterWith("MPI_Recv", from(1, 7))
	job.rank(1).enterWith("MPI_Recv", from(0, 7))
	return job
}

func TestACycleOfArgumentsIsADeadlockOnceItHasStoodStill(t *testing.T) {
	job := pairOfReceives(t, 3)
	expect(t, job.afterPasses(3), unknown(), diagnose.Incomplete)
	report := job.afterPasses(1)
	expect(t, report, unconfirmedDeadlock(0, 1), diagnose.Cycle)
	expectDoing(t, report.Processes[0], "tag 7 from rank 1 on MPI_COMM_WORLD (inferred)")

	expect(t, pairOfReceives(t, 2).fromCores(), stalled(0, 1), diagnose.Cycle)
}

func TestAnArgumentThatMayHaveChangedProvesNothing(t *testing.T) {
	job := pairOfReceives(t, 3)
	job.rank(0).Threads[0].Call.Inferred.Reread = true
	expect(t, job.afterPasses(4), stalled(2), diagnose.SlowRank)

	// It still says whom to blame, once nobody can act.
	job.rank(2).enterWith("MPI_Recv", from(0, 7))
	expect(t, job.afterPasses(7), unconfirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestAMessageMayWaitBehindOthersForARankOutsideMPI(t *testing.T) {
	job := pairOfReceives(t, 3)
	job.rank(0).Abilities.StartsSends = true
	expect(t, job.afterPasses(4), stalled(0, 1), diagnose.Cycle)
	job.rank(2).enterWith("MPI_Recv", from(0, 7))
	expect(t, job.afterPasses(7), unconfirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestAnotherThreadMayLetAMessageThrough(t *testing.T) {
	job := unreadJob(t, 2)
	p := job.rank(0)
	p.MPI.Info.ThreadLevel = mpi.ThreadMultiple
	p.addThread()
	p.enterWith("MPI_Recv", from(1, 7))
	job.rank(1).enterFinalize()
	expect(t, job.afterPasses(4), stalled(0), diagnose.SlowRank)
}

func TestSignsOfLifeOutweighACycleOfArguments(t *testing.T) {
	copying := pairOfReceives(t, 2)
	copying.rank(0).Threads[0].Call.Idles = false
	expect(t, copying.afterPasses(4), running())

	talking := pairOfReceives(t, 2)
	for carried := range uint64(4) {
		talking.rank(0).hold().Carried = 1 + carried
		talking.takePasses(1)
	}
	expect(t, talking.afterPasses(1), running())

	looping := pairOfReceives(t, 2)
	looping.rank(0).Threads[0].Call.Inferred.CountsRounds = false
	expect(t, looping.afterPasses(4), unconfirmedDeadlock(0, 1), diagnose.Cycle)
	looping.rank(1).Threads[0].Call.Inferred.CountsRounds = false
	expect(t, looping.afterPasses(4), stalled(0, 1), diagnose.Cycle)
}

func TestALargeProcessMayBeCopyingUnlessItsMessageIsShort(t *testing.T) {
	large := pairOfReceives(t, 2)
	inference := large.rank(0).Threads[0].Call.Inferred
	inference.Resident = 1 << 30
	expect(t, large.afterPasses(4), stalled(0, 1), diagnose.Cycle)
	inference.Transfers[0].Short = true
	expect(t, large.afterPasses(1), unconfirmedDeadlock(0, 1), diagnose.Cycle)

	growing := pairOfReceives(t, 2)
	growing.takePasses(3)
	growing.rank(0).enterWith("MPI_Recv", from(1, 7)).Resident = 1 << 20
	expect(t, growing.afterPasses(1), stalled(0, 1), diagnose.Cycle)
}

func TestCallsThatMayMatchAreNoDeadlock(t *testing.T) {
	elsewhere := to(1, 7)
	elsewhere.OnWorld = mpi.No
	cases := []struct {
		name          string
		send, receive mpi.Transfer
		want          outcome
		kinds         []diagnose.Kind
	}{
		{"all is known", to(1, 7), from(0, 7), unknown(), []diagnose.Kind{diagnose.Incomplete}},
		{"wildcards", to(1, 7), from(mpi.Any, mpi.Any), unknown(), []diagnose.Kind{diagnose.Incomplete}},
		{"no peer is known", to(mpi.Unknown, 7), from(mpi.Unknown, 7), unknown(), []diagnose.Kind{diagnose.Incomplete}},
		{
			"another tag", to(1, 8), from(0, 7), unconfirmedDeadlock(0, 1),
			[]diagnose.Kind{diagnose.TagMismatch, diagnose.NeedsBuffering, diagnose.Cycle},
		},
		{
			"another communicator", elsewhere, from(0, 7), unconfirmedDeadlock(0, 1),
			[]diagnose.Kind{diagnose.CommunicatorMismatch, diagnose.Cycle},
		},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			job := unreadJob(t, 2)
			job.rank(0).enterWith("MPI_Send", c.send)
			job.rank(1).enterWith("MPI_Recv", c.receive)
			expect(t, job.afterPasses(4), c.want, c.kinds...)
		})
	}
}

func TestAnUnknownPeerIsLikelierToBeBlockedThanGone(t *testing.T) {
	job := unreadJob(t, 3)
	job.rank(0).enterWith("MPI_Waitall")
	job.rank(1).enterFinalize()
	job.rank(2).enterWith("MPI_Recv", from(0, 7))
	expect(t, job.afterPasses(4), unconfirmedDeadlock(0, 2), diagnose.Cycle, diagnose.Incomplete)

	job.rank(0).enterWith("MPI_Waitall", from(1, 7), from(2, 7))
	expect(t, job.afterPasses(7), unconfirmedDeadlock(0, 2), diagnose.Cycle)
}

func TestWhatTheProgramImportsCanEndAnInferredWait(t *testing.T) {
	for _, abilities := range []snapshot.Abilities{{StartsOtherRequests: true}, {JoinsOtherJobs: true}} {
		job := pairOfReceives(t, 2)
		job.rank(0).Abilities = abilities
		expect(t, job.afterPasses(4), unconfirmedDeadlock(0, 1), diagnose.Cycle)
		job.rank(0).enterWith("MPI_Wait")
		expect(t, job.afterPasses(7), stalled(0, 1), diagnose.Cycle)
		// The function has used the same variable for a receive before.
		job.rank(0).enterWith("MPI_Wait", from(1, 7))
		expect(t, job.afterPasses(7), stalled(0, 1), diagnose.Cycle)
	}
}

// Rank 1 has done its part of the reduction, and waits for the root. The root waits for a process that was spawned.
func TestACollectiveMayWaitForAMemberInAnotherJob(t *testing.T) {
	job := uncountedJob(t, 2)
	members := ranksUpTo(2)
	members.Append(mpi.Unknown)
	root := job.rank(0)
	root.addCommunicator("1", "merged").Local = job.builder.Group(members)
	root.enterWith("MPI_Reduce", mpi.Transfer{Call: "MPI_Reduce", Communicator: "1", OnWorld: mpi.No})
	job.rank(1).enterWith("MPI_Recv", from(0, 7))
	if got := job.afterPasses(4).Verdict; got != diagnose.Stalled {
		t.Errorf("the verdict is %s", got)
	}
}

func TestACollectiveIsJudgedByWhoIsInItsCall(t *testing.T) {
	inCollective := func(name string, onWorld mpi.Answer, roots ...mpi.Value) *sketch {
		job := unreadJob(t, 3)
		for rank, root := range roots {
			job.rank(rank).enterCollective(name, onWorld, root)
		}
		return job
	}
	expect(t, inCollective("MPI_Bcast", mpi.Yes, 0, 0, 0).afterPasses(4), unknown(), diagnose.Incomplete)
	expect(t, inCollective("MPI_Bcast", mpi.Yes, 0, 0).afterPasses(4), stalled(2), diagnose.SlowRank)
	expect(t, inCollective("MPI_Bcast", mpi.Yes, 0, 2, 0).afterPasses(4), unconfirmedDeadlock(1),
		diagnose.CollectiveMismatch)

	// Rank 1 can never come, whatever rank 2 does. On another communicator it may be no member.
	barrier := inCollective("MPI_Barrier", mpi.Yes, mpi.Unknown)
	barrier.rank(1).enterFinalize()
	expect(t, barrier.afterPasses(4), unconfirmedDeadlock(1), diagnose.CollectiveAbsent, diagnose.PeerGone)
	barrier.rank(0).enterCollective("MPI_Barrier", mpi.No, mpi.Unknown)
	expect(t, barrier.afterPasses(7), stalled(2), diagnose.SlowRank)
}

func TestAPartialQueueStillNamesThePeer(t *testing.T) {
	job := uncountedJob(t, 3)
	for rank := range 3 {
		p := job.rank(rank)
		p.world().Receives.Outcome = &snapshot.Outcome{State: snapshot.Partial, Reason: "another provider"}
		p.blockInReceive(max(mpi.Value(1-rank), 0))
		p.Threads[0].Call.Idles = true
		p.Threads[0].Call.Inferred = &mpi.Inference{CountsRounds: true}
	}
	expect(t, job.afterPasses(4), unconfirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestTransportsConfirmADeadlockOnlyIfAllTheyHoldIsSeen(t *testing.T) {
	unconfirmed := unconfirmedDeadlock(0, 1)
	cases := map[string]struct {
		change func(p *proc, pass int)
		want   outcome
	}{
		"all is empty":       {func(*proc, int) {}, confirmedDeadlock(0, 1)},
		"a queue is unread":  {func(p *proc, pass int) { p.MPI.Info.Drained = pass != 1 }, unconfirmed},
		"sockets are unread": {func(p *proc, _ int) { p.Network = nil }, unconfirmed},
		"bytes move":         {func(p *proc, pass int) { p.hold().Carried = uint64(1 + pass) }, unconfirmed},
		"it has a card":      {func(p *proc, _ int) { p.Network.Unseen = "a card" }, unconfirmed},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			job := uncountedJob(t, 2)
			for rank := range 2 {
				p := job.rank(rank)
				p.blockInReceive(mpi.Value(1 - rank))
				p.MPI.Info.Activity = 1
				p.MPI.Info.Drained = true
				p.hold().Carried = 1
			}
			for pass := range 3 {
				c.change(job.rank(0), pass)
				job.takePasses(1)
			}
			expect(t, job.afterPasses(1), c.want, diagnose.Cycle)
		})
	}
}
