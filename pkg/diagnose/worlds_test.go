package diagnose_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// spawnedPair is a parent and its child, each a world of one, whose last communicator is between them.
func spawnedPair(t *testing.T) (job *sketch, parent, child *proc) {
	job = countedJob(t, 2)
	parent, child = job.rank(0), job.rank(1)
	for p, name := range map[*proc]string{parent: "parent", child: "child"} {
		p.Rank = 0
		p.JobSize = 1
		p.Kinship = &snapshot.Kinship{World: name, Kin: []string{"parent"}, Spawned: p == child}
		p.MPI.Communicators = nil
		p.addCommunicator("0", "MPI_COMM_WORLD").Counted = true
	}
	parent.linkTo("4", "child")
	child.linkTo("4", "parent")
	return job, parent, child
}

// linkTo adds an intercommunicator to rank 0 of a world, which has no name if the library gives it none.
func (p *proc) linkTo(id, world string) {
	remote := &mpi.Group{}
	if world == "" {
		remote.Append(mpi.Unknown)
	} else {
		remote.AppendForeign(world, 0)
	}
	p.addCommunicator(id, "").Remote = p.job.builder.Group(remote)
}

func (p *proc) receiveFromOtherWorld() {
	p.blockInReceive(0).PeerWorld = mpi.Unknown
}

func (p *proc) disconnect() {
	p.enterUnseen("MPI_Comm_disconnect").InFence = true
}

// expectAcrossWorlds checks the verdict, and the worlds of the culprits.
func expectAcrossWorlds(t *testing.T, report *diagnose.Report, verdict diagnose.Verdict, worlds ...int) {
	t.Helper()
	var got []int
	for _, culprit := range report.United().Culprits {
		world, _ := snapshot.SplitRank(mpi.Value(culprit))
		got = append(got, world)
	}
	if report.Verdict != verdict || !slices.Equal(got, worlds) {
		t.Errorf("got %s in worlds %v, want %s in %v: %+v", report.Verdict, got, verdict, worlds, report.Findings)
	}
}

func TestACycleAcrossWorldsIsToldInEachWorldsOwnRanks(t *testing.T) {
	job, parent, child := spawnedPair(t)
	parent.receiveFromOtherWorld()
	child.receiveFromOtherWorld()
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(0), diagnose.Cycle)
	expectAcrossWorlds(t, report, diagnose.Deadlock, 0, 1)
	expectHeadline(t, report, "Rank 0 of world 0 and rank 0 of world 1 wait for each other")
	for i, process := range report.Processes {
		if process.Process != &job.builder.Snapshot().Latest()[i] {
			t.Errorf("process %d is not the snapshot's", i)
		}
		if diff := cmp.Diff([]mpi.Value{mpi.Unknown}, process.Threads[0].WaitsFor); diff != "" {
			t.Errorf("process %d waits for (-want +got):\n%s", i, diff)
		}
	}
}

func TestACulpritOfALaterWorldIsNotTakenForARankOfTheFirst(t *testing.T) {
	job, parent, _ := spawnedPair(t)
	parent.receiveFromOtherWorld()
	report := job.afterPasses(4)
	expect(t, report, stalled(), diagnose.SlowRank)
	expectAcrossWorlds(t, report, diagnose.Stalled, 1)
}

func TestAMessageInFlightBetweenWorldsIsNoDeadlock(t *testing.T) {
	job, parent, child := spawnedPair(t)
	child.channel(0).Sent++
	parent.receiveFromOtherWorld()
	child.receiveFromOtherWorld()
	expect(t, job.afterPasses(4), stalled(0), diagnose.Transport)
}

func TestAPeerThatIsNotIdentifiedCanStillAct(t *testing.T) {
	for name, world := range map[string]string{"unread": "a third", "unnamed": ""} {
		t.Run(name, func(t *testing.T) {
			job, parent, child := spawnedPair(t)
			parent.linkTo("5", world)
			parent.receiveFromOtherWorld()
			child.receiveFromOtherWorld()
			expectAcrossWorlds(t, job.afterPasses(4), diagnose.Stalled)
		})
	}
}

func TestDisconnectingWaitsForTheMembersThatStillHoldTheCommunicator(t *testing.T) {
	cases := map[string]struct {
		child   func(*proc)
		verdict diagnose.Verdict
		worlds  []int
	}{
		"it waits on it": {(*proc).receiveFromOtherWorld, diagnose.Deadlock, []int{1}},
		"it computes":    {func(*proc) {}, diagnose.Stalled, []int{1}},
		"it has come":    {(*proc).disconnect, diagnose.Unknown, nil},
		"it disconnects another of the same members": {func(p *proc) {
			p.linkTo("5", "parent")
			p.disconnect()
		}, diagnose.Unknown, nil},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			job, parent, child := spawnedPair(t)
			parent.disconnect()
			c.child(child)
			expectAcrossWorlds(t, job.afterPasses(6), c.verdict, c.worlds...)
		})
	}
}

func TestAMemberThatMayHaveDisconnectedAlreadyMakesNoDeadlock(t *testing.T) {
	for name, hasFreedIt := range map[string]bool{"live": true, "cores": false} {
		t.Run(name, func(t *testing.T) {
			job, parent, child := spawnedPair(t)
			parent.disconnect()
			parent.linkTo("5", "child")
			if hasFreedIt {
				child.MPI.Communicators = child.MPI.Communicators[:1]
			}
			child.linkTo("5", "parent")
			child.receiveFromOtherWorld()
			report := job.fromCores
			if hasFreedIt {
				report = func() *diagnose.Report { return job.afterPasses(6) }
			}
			if got := report(); got.Verdict == diagnose.Deadlock {
				t.Errorf("got a deadlock: %+v", got.Findings)
			}
		})
	}
}

func TestAnAcceptWaitsForAProcessThatMayYetStart(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).enter("MPI_Comm_accept", mpi.CallUnknown)
	job.rank(1).blockInCollective("MPI_Comm_accept", 0)
	report := job.afterPasses(6)
	expect(t, report, stalled(0), diagnose.SlowRank)
	expectHeadline(t, report, "a process outside this job")
}

func TestEachWorldHasItsOwnMPIInit(t *testing.T) {
	job, parent, child := spawnedPair(t)
	parent.MPI.Info.Phase = mpi.NotInitialized
	child.MPI.Info.Phase = mpi.Initializing
	child.enter("MPI_Init", mpi.CallUnknown)
	if waitsFor := job.afterPasses(4).United().Processes[1].Threads[0].WaitsFor; len(waitsFor) > 0 {
		t.Errorf("the child waits for %v", waitsFor)
	}
}
