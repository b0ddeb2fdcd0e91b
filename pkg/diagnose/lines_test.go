package diagnose_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// callLibrary puts the main thread into a library that a line of the user's has called.
func (p *proc) callLibrary(function string, line int) {
	p.setStack(snapshot.Stack{
		Site: snapshot.Site{Function: "inside"},
		User: &snapshot.UserLine{
			Site: snapshot.Site{Function: "main", File: "/src/main.c", Line: line},
			Call: snapshot.LibraryCall{Compiled: function},
		},
	})
}

// callMPI4Py puts the main thread into a method of mpi4py.
func (p *proc) callMPI4Py(line int) {
	p.setStack(snapshot.Stack{
		Site:   snapshot.Site{Function: "<module>", File: "/src/solve.py", Line: line},
		Frames: []snapshot.Frame{{Module: "/usr/lib/python3/dist-packages/mpi4py/MPI.so"}},
	})
}

// reductionBesideBarrier has ranks 0 and 1 in different steps of a reduction, and rank 2 in a barrier.
func reductionBesideBarrier(t *testing.T) *sketch {
	job := countedJob(t, 3)
	job.rank(0).blockInReceive(2)
	job.rank(1).blockInCollective("MPI_Bcast", 0)
	job.rank(2).blockInCollective("MPI_Barrier", 1)
	return job
}

func TestRanksAtOneLineAreOneGroup(t *testing.T) {
	job := reductionBesideBarrier(t)
	job.rank(0).callMPI4Py(10)
	job.rank(1).callMPI4Py(10)
	job.rank(2).callMPI4Py(8)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(2), diagnose.CollectiveMismatch, diagnose.Cycle)
	expectHeadline(t, report,
		"Rank 2 is in MPI_Barrier at solve.py:8, while ranks [0-1] wait in one call at solve.py:10")

	want := &diagnose.JointWait{In: "MPI_Bcast, MPI_Recv", WaitsFor: []mpi.Value{2}}
	if diff := cmp.Diff(want, report.Processes[1].Threads[0].Joint); diff != "" {
		t.Errorf("the wait of rank 1 (-want +got):\n%s", diff)
	}
}

func TestDirectCallsThatShareALineAreNoGroup(t *testing.T) {
	report := reductionBesideBarrier(t).afterPasses(2)
	if joint := report.Processes[1].Threads[0].Joint; joint != nil {
		t.Errorf("rank 1 shares the wait %+v", joint)
	}
}

func TestGroupsOfOneSizeShareTheBlame(t *testing.T) {
	job := countedJob(t, 4)
	for rank, p := range job.procs {
		p.blockInReceive(mpi.Value((rank + 1) % 4))
		p.callLibrary("exchange", 10+rank/2)
	}
	expect(t, job.afterPasses(2), confirmedDeadlock(0, 1, 2, 3), diagnose.CollectiveMismatch, diagnose.Cycle)
}

func TestPlainMessagesOfMPI4PyAreNoCollective(t *testing.T) {
	job := countedJob(t, 3)
	for rank, p := range job.procs {
		p.blockInReceive(mpi.Value((rank + 1) % 3))
		p.callMPI4Py(10 + rank/2)
	}
	expect(t, job.afterPasses(2), confirmedDeadlock(0, 1, 2), diagnose.Cycle)
}
