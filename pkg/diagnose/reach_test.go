package diagnose_test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func TestTheAdviceOnAMissingRankFitsHowTheJobWasRead(t *testing.T) {
	cases := []struct {
		reach snapshot.Reach
		// state is that of rank 0. Rank 1 is missing, or else unreadable.
		state        snapshot.State
		isUnreadable bool
		want         string
	}{
		{reach: snapshot.AnyReach, state: snapshot.Live, want: "use --slurm or --hosts"},
		{reach: snapshot.AnyReach, state: snapshot.Frozen, want: "Give the cores of all ranks"},
		{reach: snapshot.AnyReach, state: snapshot.Live, isUnreadable: true, want: "The warnings say why"},
		{reach: snapshot.OnlyNode, state: snapshot.Live, want: "All ranks were started on this node"},
		{reach: snapshot.NamedNodes, state: snapshot.Live, want: "The nodes that answered"},
		{reach: snapshot.NamedProcesses, state: snapshot.Live, want: "Leave out --only"},
	}
	for _, c := range cases {
		job := receiveFromEachOther(countedJob(t, 2))
		job.rank(0).State = c.state
		job.rank(1).State = snapshot.Unreadable
		job.rank(1).missing = !c.isUnreadable
		job.takePasses(2)
		taken := job.builder.Snapshot()
		taken.Passes[1].Reach = c.reach
		advice := diagnose.Explain(taken).Findings[0].Advice
		if !strings.Contains(advice, c.want) {
			t.Errorf("%+v: the advice is %q", c, advice)
		}
	}
}

func copiesOfRank0(t *testing.T) *sketch {
	job := countedJob(t, 3)
	for _, p := range job.procs {
		p.MPI.Info.Size = 1
	}
	return job
}

func TestCopiesOfRank0DoNotWaitForEachOther(t *testing.T) {
	job := copiesOfRank0(t)
	job.rank(0).enterFinalize()
	job.rank(2).missing = true
	report := job.afterPasses(2)
	expect(t, report, running(), diagnose.WrongLauncher)
	expectHeadline(t, report, "Each of 2 copies of the program is rank 0 of 1")
}

func TestALockCycleInACopyOfRank0ComesFirst(t *testing.T) {
	job := copiesOfRank0(t)
	p := job.rank(1)
	p.addThread()
	p.lockMutex(0, "a", 1)
	p.lockMutex(1, "b", 0)
	report := job.afterPasses(4)
	expect(t, report, confirmedDeadlock(1), diagnose.LockCycle, diagnose.WrongLauncher)
}

func TestOneProcessThatIsRank0Of1IsNotCalledACopy(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(2).MPI.Info.Size = 1
	expectHeadline(t, job.afterPasses(2), "The program of the launcher's rank 2 is rank 0 of 1")
}

func TestRanksOfPyTorchMayEachHaveAnMPIOfTheirOwn(t *testing.T) {
	job := copiesOfRank0(t)
	for _, p := range job.procs {
		p.Distributed = &snapshot.Distributed{}
	}
	expect(t, job.afterPasses(2), running())
}

func TestCopiesAreCountedIfTheirLauncherGivesNoSize(t *testing.T) {
	job := copiesOfRank0(t)
	for _, p := range job.procs {
		p.JobSize = 0
	}
	expectHeadline(t, job.afterPasses(2), "Each of 3 copies")
}
