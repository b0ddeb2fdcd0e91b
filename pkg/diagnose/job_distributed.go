package diagnose

// This file compares the passes of a process that uses torch.distributed. None of its requests can be read, so the
// evidence is in its threads' calls, and in how often they wake.

import (
	"time"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// distributedProgressed reports whether a call has ended between the passes, or the back end has done some work.
func (p *process) distributedProgressed() bool {
	if len(p.earlier) == 0 || p.State == snapshot.Exited {
		return false
	}
	return p.backendWorked() || p.hasThread((*thread).leftDistributedCall)
}

func (p *process) backendWorked() bool {
	oldest := p.earlier[0]
	was, is := oldest.Distributed, p.Distributed
	if was == nil || is == nil {
		return false
	}
	// A sample from another node may have begun its count anew.
	for _, sample := range p.earlier {
		if sample.Distributed != nil && sample.Distributed.Steps != is.Steps {
			return true
		}
	}
	elapsed := max(p.Time.Sub(oldest.Time), time.Millisecond)
	return is.CPUTime-was.CPUTime > elapsed/10
}

func (t *thread) leftDistributedCall() bool {
	var before *snapshot.Thread
	for now := range t.history {
		if before != nil && before.Distributed != nil && !isSameDistributedCall(before, now) {
			return true
		}
		before = now
	}
	return false
}

func isSameDistributedCall(was, is *snapshot.Thread) bool {
	if is.Distributed == nil || was.Distributed.Name != is.Distributed.Name {
		return false
	}
	// The thread itself waits for a message, and wakes only when that has come. In other calls it may nap.
	return !calls.OfTorch(is.Distributed.Name).IsPointToPoint() || was.Wakeups == is.Wakeups
}

// distributedWaiters lists the threads whose calls hold up a rank. A listener beside a main thread at work does not.
func (j *job) distributedWaiters(p *process) []*thread {
	if p.Distributed == nil || len(p.threads) == 0 || j.isStoppedAlone(p) {
		return nil
	}
	main := &p.threads[0]
	if main.Distributed != nil {
		return []*thread{main}
	}
	if !main.localWait().WaitsInProcess() {
		return nil
	}
	var waiters []*thread
	for i := range p.threads {
		if t := &p.threads[i]; t.Distributed != nil {
			waiters = append(waiters, t)
		}
	}
	return waiters
}

// hasJustEnteredCall is for a thread in torch.distributed.
func (t *thread) hasJustEnteredCall() bool {
	isInCall := func(was *snapshot.Thread) bool { return was.Distributed != nil }
	return len(t.process.earlier) > 0 && t.countPasses(isInCall) == 1
}

func (t *thread) torchClass() calls.TorchClass { return calls.OfTorch(t.Distributed.Name) }

func (t *thread) isPointToPoint() bool { return t.torchClass().IsPointToPoint() }
