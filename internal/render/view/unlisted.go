package view

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// unlistedWait is for a process whose queues look empty. It says which call shows that something is pending all the
// same, as a list of problems.
func unlistedWait(process *snapshot.Process) []string {
	for i := range process.Threads {
		if call := process.Threads[i].Call; call != nil && awaitsUnlisted(call) {
			return []string{"in " + call.Inner + ": no queue shows what that waits for"}
		}
	}
	return nil
}

func awaitsUnlisted(call *mpi.Call) bool {
	switch calls.Lookup(call.Inner).Class {
	case calls.Transfer, calls.Probe:
		return true
	case calls.Wait:
		return call.State == mpi.CallUnknown || call.Awaits.Others > 0
	default:
		return false
	}
}
