package mpich

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// doubtCallsBehindLock takes back the wait of each thread that may only be kept from looking at its messages.
//
// Evidence: threads take turns at the library's locks, so one that sleeps there waits for its requests as long as
// the holder drives progress. One that runs the application's code, or has other work, may hold a lock and not do so.
func (r *library) doubtCallsBehindLock(set *mpicall.Set) {
	// The library's own progress thread is in no call, but the schedule at which it works shows it.
	hasWork := func(req *request) bool { return req.schedule.ready }
	if !slices.ContainsFunc(set.List, mayHoldUpProgress) && !slices.ContainsFunc(r.requests().collectives, hasWork) {
		return
	}
	for i := range set.List {
		call := &set.List[i]
		if call.State == mpi.CallWaiting && set.Stacks[i].Trace.Syscall.Kind == arch.Futex {
			call.State = mpi.CallBusy
			call.Awaits = mpi.Awaited{}
			set.Certain = false
		}
	}
}

func mayHoldUpProgress(call mpi.Call) bool {
	return call.State != mpi.CallWaiting && call.State != mpi.CallPolling && call.State != mpi.CallUnknown
}
