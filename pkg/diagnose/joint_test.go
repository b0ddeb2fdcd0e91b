package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func TestACallThatShowsNothingIsBlamedOnALateRankOnlyIfOthersTakePart(t *testing.T) {
	inCall := func(name string) *sketch {
		job := uncountedJob(t, 2)
		job.rank(0).enter(name, mpi.CallUnknown).Idles = true
		return job
	}
	expect(t, inCall("MPI_Win_unlock").afterPasses(4), stalled(1), diagnose.SlowRank)
	expect(t, inCall("MPI_Session_finalize").afterPasses(4), stalled(1), diagnose.SlowRank)
	expect(t, inCall("MPI_Type_commit").afterPasses(4), unknown(), diagnose.Incomplete)
	expect(t, inCall("MPI_Win_unlock").fromCores(), unknown(), diagnose.Incomplete)

	polling := inCall("MPI_Intercomm_create")
	polling.rank(1).enter("MPI_Iprobe", mpi.CallPolling)
	expect(t, polling.afterPasses(4), stalled(1), diagnose.Polling)

	noneIsLate := inCall("MPI_Win_unlock")
	noneIsLate.rank(1).blockInReceive(0)
	noneIsLate.rank(1).addThread()
	noneIsLate.rank(1).join(1, 0)
	expect(t, noneIsLate.afterPasses(4), unknown(), diagnose.Incomplete)
}
