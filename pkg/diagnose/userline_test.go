package diagnose_test

import (
	"strings"
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func TestARankThatMovesInsideOneLibraryCallIsNotDeadlocked(t *testing.T) {
	job := receiveFromEachOther(uncountedJob(t, 2))
	line := &snapshot.UserLine{Site: snapshot.Site{Function: "main"}, Call: snapshot.LibraryCall{Compiled: "solve"}}
	job.rank(0).setStack(snapshot.Stack{Site: snapshot.Site{Function: "scatter"}, User: line})
	job.takePasses(3)
	job.rank(0).setStack(snapshot.Stack{Site: snapshot.Site{Function: "gather"}, User: line})
	if verdict := job.afterPasses(1).Verdict; verdict == diagnose.Deadlock {
		t.Errorf("the verdict is %s", verdict)
	}
	expect(t, job.afterPasses(4), unconfirmedDeadlock(0, 1), diagnose.Cycle)
}

func TestTheAdviceNamesTheLibraryCallThatIsCollective(t *testing.T) {
	job := countedJob(t, 2)
	job.rank(0).blockInCollective("MPI_Allreduce", 1)
	job.rank(0).callLibrary("MatAssemblyBegin", 14)
	job.rank(1).blockInReceive(0)
	report := job.afterPasses(2)
	expectHeadline(t, report, "that rank 0 is waiting in, via MatAssemblyBegin at main.c:14")
	if advice := report.Findings[0].Advice; !strings.HasPrefix(advice, "MatAssemblyBegin is collective") {
		t.Errorf("the advice is %q", advice)
	}
}

func TestOneCollectiveThatTwoLibraryCallsHaveEnteredBlamesTheOddLine(t *testing.T) {
	job := countedJob(t, 3)
	job.rank(0).blockInCollective("MPI_Allreduce", 1)
	job.rank(1).blockInCollective("MPI_Allreduce", 0)
	job.rank(2).blockInCollective("MPI_Allreduce", 1)
	job.rank(0).callLibrary("KSPSolve", 14)
	job.rank(1).callLibrary("PetscFinalize", 30)
	job.rank(2).callLibrary("KSPSolve", 14)
	report := job.afterPasses(2)
	expect(t, report, confirmedDeadlock(1), diagnose.CollectiveMismatch, diagnose.Cycle)
	expectHeadline(t, report,
		"Rank 1 is in PetscFinalize at main.c:30, while ranks [0,2] wait in KSPSolve at main.c:14")
}
