package diagnose_test

import (
	"testing"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

func TestACalloutIsAStallThatNamesTheCode(t *testing.T) {
	const library = "/lib/libsum.so"
	withLine := snapshot.Site{Function: "sum", File: "/src/sum.c", Line: 9}
	cases := []struct {
		state   mpi.CallState
		callout snapshot.Callout
		doing   string
	}{
		{mpi.CallInCallback, snapshot.Callout{Site: withLine, Module: library}, "running sum (sum.c:9), using the CPU"},
		{
			mpi.CallInCallback, snapshot.Callout{Site: snapshot.Site{Function: "sum"}, Module: library},
			"running sum (libsum.so), using the CPU",
		},
		{mpi.CallInCallback, snapshot.Callout{Module: library}, "running code of libsum.so, using the CPU"},
		{mpi.CallInCallback, snapshot.Callout{System: "__sleep"}, "running code that has called sleep, using the CPU"},
		{mpi.CallInCallback, snapshot.Callout{}, "running code that is not known to be MPI's, using the CPU"},
		{mpi.CallInKernel, snapshot.Callout{System: "__GI___libc_open64"}, "in the kernel (open)"},
		{mpi.CallInKernel, snapshot.Callout{}, "in the kernel"},
	}
	for _, c := range cases {
		job := countedJob(t, 2)
		slow := job.rank(0)
		slow.receive(1, 7)
		slow.enter("MPI_Recv", c.state)
		slow.Threads[0].Callout = &c.callout
		job.rank(1).blockInReceive(0)
		report := job.afterPasses(2)
		expect(t, report, stalled(0), diagnose.SlowRank)
		expectDoing(t, report.Processes[0], c.doing)
	}
}
