package mpicall

import (
	"testing"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/mpi"
)

func TestOnlyTheSystemCallsOfAWaitLeaveACallToItsJudge(t *testing.T) {
	blockedRead := arch.Syscall{Kind: arch.Receive, Slept: true}
	cases := []struct {
		name    string
		call    string
		syscall arch.Syscall
		want    mpi.CallState
	}{
		{"yield", "PMPI_Recv", arch.Syscall{Kind: arch.Yield}, mpi.CallUnknown},
		{"sleep in epoll", "PMPI_Recv", arch.Syscall{Kind: arch.Poll, Slept: true}, mpi.CallUnknown},
		{"poll of a socket", "PMPI_Recv", arch.Syscall{Kind: arch.Receive}, mpi.CallUnknown},
		{"wait for the launcher", "PMPI_Finalize", blockedRead, mpi.CallUnknown},
		{"blocked read", "PMPI_Wait", blockedRead, mpi.CallInKernel},
		{"read that has just ended", "PMPI_File_read_all", arch.Syscall{Kind: arch.Receive}, mpi.CallInKernel},
		{"any other", "PMPI_Finalize", arch.Syscall{Kind: arch.OtherSyscall}, mpi.CallInKernel},
	}
	for _, c := range cases {
		trace := traceOf(c.call, "main")
		trace.Syscall = c.syscall
		if got := Read(newImage(t), tracesOf(trace), nil).List[0].State; got != c.want {
			t.Errorf("%s: the call is %s, want %s", c.name, got, c.want)
		}
	}
}
