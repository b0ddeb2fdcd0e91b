package diagnose

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// polls reports whether the thread does nothing but test for something again and again. A thread at work tests its
// requests only now and then.
func (t *thread) polls() bool {
	poll := t.latestPoll()
	if poll == nil {
		return t.isMostPasses(t.timesPolling())
	}
	times := t.countPasses(isInPoll)
	switch {
	case !t.runsOwnCode() && t.Call.State != mpi.CallPolling:
		return false
	case poll.Work == mpi.NoWork || poll.Work == "":
		return t.isMostPasses(times)
	case t.isMostPasses(t.countPasses(sleepsInPoll)):
		// Whatever else the loop does takes no time.
		return true
	default:
		// A test that yields is where a thread on a crowded node is found, even if it spends its own time elsewhere.
		return poll.Work == mpi.PossibleWork && times > len(t.process.earlier)
	}
}

// isInPoll leaves out a wait without a time limit, from which the loop does not come back by itself.
func isInPoll(was *snapshot.Thread) bool {
	if was.Poll == nil {
		return false
	}
	waitsOnObject := was.System != nil && len(was.System.Objects) > 0 && !was.System.Timed
	return was.Call != nil || !waitsOnObject
}

func sleepsInPoll(was *snapshot.Thread) bool {
	return isInPoll(was) && was.Poll.Sleeps
}

// latestPoll prefers one that is of a whole loop. It gives nil if no pass has any.
func (t *thread) latestPoll() *mpi.Poll {
	var latest *mpi.Poll
	for was := range t.history {
		if was.Poll != nil && (latest == nil || latest.Work == "" || was.Poll.Work != "") {
			latest = was.Poll
		}
	}
	return latest
}

// testsWhileWorking reports whether the thread is known to test for something, and to have work besides.
func (t *thread) testsWhileWorking() bool {
	if t.latestPoll() == nil {
		return false
	}
	blocked := t.countPasses(func(was *snapshot.Thread) bool {
		return was.Call != nil && was.Call.State != mpi.CallPolling
	})
	return blocked == 0 && !t.polls()
}

// timesPolling counts the signs that a thread tests for something, if its loop is not known. One that sleeps between
// its tests is caught inside MPI only now and then.
func (t *thread) timesPolling() int {
	times := t.countPasses(func(was *snapshot.Thread) bool {
		return was.Call != nil && was.Call.State == mpi.CallPolling
	})
	if t.probesInVain() {
		times += len(t.process.earlier)
	}
	return times
}

// probesInVain reports whether a process that is outside MPI has probed between the passes, and found nothing. Such a
// probe still takes a place in the order of receives. It is put down to the first thread, unless that is at work or
// another is seen to poll.
func (t *thread) probesInVain() bool {
	p := t.process
	if t != &p.threads[0] || len(p.earlier) == 0 || p.inMPI() {
		return false
	}
	if receivesPosted(p.earlier[0]) == receivesPosted(p.sample()) {
		return false
	}
	seenPolling := p.hasThread(func(other *thread) bool { return other.latestPoll() != nil })
	return !seenPolling && !t.usesCPU() && !p.progressed()
}

func receivesPosted(sample *snapshot.Process) mpi.Value {
	var sum mpi.Value
	comms := sample.Communicators()
	for i := range comms {
		sum += comms[i].Posted
	}
	return sum
}

// pollsBesideWork reports whether another thread of the process computes. Many programs keep one that only listens.
func (t *thread) pollsBesideWork() bool {
	return t.process.hasThread(func(other *thread) bool {
		return other.node.sink == sinkWorking && other.usesCPU() && !other.spins()
	})
}
