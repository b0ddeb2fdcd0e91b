package diagnose

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// polls reports whether the thread does nothing but test for something again and again. A thread at work tests its
// requests only now and then.
func (t *thread) polls() bool {
	return t.isMostPasses(t.timesPolling())
}

// timesPolling counts the signs that a thread tests for something. One that sleeps between its tests is caught inside
// MPI only now and then.
func (t *thread) timesPolling() int {
	times := t.countPasses(func(was *snapshot.Thread) bool {
		return was.Call != nil && was.Call.State == mpi.CallPolling
	})
	p := t.process
	isFirstThread := t == &p.threads[0]
	if isFirstThread && p.probesInVain() {
		times += len(p.earlier)
	}
	return times
}

// probesInVain reports whether a process that is outside MPI has probed between the passes, and found nothing. Such a
// probe still takes a place in the order of receives.
func (p *process) probesInVain() bool {
	if len(p.earlier) == 0 || p.inMPI() || p.progressed() {
		return false
	}
	return receivesPosted(p.earlier[0]) != receivesPosted(p.sample())
}

func receivesPosted(sample *snapshot.Process) mpi.Value {
	var sum mpi.Value
	comms := sample.Communicators()
	for i := range comms {
		sum += comms[i].Posted
	}
	return sum
}
