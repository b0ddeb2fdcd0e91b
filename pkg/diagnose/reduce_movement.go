package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// requireMovement takes a job in which nothing is known to be held up. It runs only if something shows that it does.
func (c *conclusion) requireMovement() {
	switch {
	case c.isWhollyStopped():
		c.grounds = jobIsStopped
		c.setSinks(nil)
	case c.grounds == waitsChange:
		c.requireChangedWait()
	case c.grounds == nothingWaits:
		c.requireWork()
	}
}

func (j *job) isWhollyStopped() bool {
	return j.singlePass && len(j.stoppedProcesses()) > 0
}

// requireChangedWait does not take a thread that got no processor for one whose wait has ended.
func (c *conclusion) requireChangedWait() {
	moving := c.sinks.byKind[sinkMoving]
	hasRun := func(n *node) bool { return n.thread == nil || !n.thread.wasStarved() }
	if !slices.ContainsFunc(moving, hasRun) {
		c.grounds = noChanceToRun
	}
}

func (c *conclusion) requireWork() {
	var atWork, mayBeSpinning []*thread
	allPaceThemselves := !c.stoodStillWhenWatched()
	for t := range c.threads {
		allPaceThemselves = allPaceThemselves && (t.pacesItself() || t.awaitsOnlyForks())
		switch {
		case t.computes() && c.mayBeInUnreadOpenMP(t):
			mayBeSpinning = append(mayBeSpinning, t)
		case t.getsOn():
			atWork = append(atWork, t)
		}
	}
	isUnread := c.processOfUnreadOpenMP() != nil
	unseen := c.sendersWithoutThreads()
	switch {
	case len(atWork) == 0 && len(unseen) > 0:
		c.setSinks(unseen)
		c.grounds = partNotJudged
	case len(atWork) > 0 && isUnread:
		c.grounds = threadsGetOn
	case len(atWork) > 0 && len(c.spinners()) > 0:
		c.grounds = spinsBesideWork
	case len(atWork) > 0, allPaceThemselves && !isUnread:
		// It runs.
	case len(mayBeSpinning) > 0:
		for _, t := range mayBeSpinning {
			t.node.markSink(sinkOpaque)
		}
		c.setSinks(nodesOf(mayBeSpinning))
		c.grounds = partNotJudged
	default:
		c.concludeStandstill()
	}
}

// sendersWithoutThreads has a sink for each process whose target gives no threads.
func (j *job) sendersWithoutThreads() []*node {
	var senders []*node
	for i := range j.processes {
		if p := &j.processes[i]; len(p.threads) == 0 && p.sender.sink == sinkOpaque {
			senders = append(senders, p.sender)
		}
	}
	return senders
}

// concludeStandstill is for a job in which no thread is known to wait for another, and none gets on.
func (c *conclusion) concludeStandstill() {
	var sleepers []*thread
	for i := range c.processes {
		sleepers = append(sleepers, c.processes[i].likeliestCauses()...)
	}
	c.setSinks(followSpins(withoutLastResorts(sinksBehind(slices.Concat(sleepers, c.spinners())))))
	c.grounds = nothingMoves

	// One look at a thread shows that it stays only if it sleeps without a time limit.
	mayWake := func(t *thread) bool { return t.System == nil || t.System.Timed }
	if len(c.snapshot.Passes) == 1 && (len(sleepers) == 0 || slices.ContainsFunc(sleepers, mayWake)) {
		c.grounds = onePassIsTooFew
	}
}

// likeliestCauses picks the threads that explain why a process does not get on: those that are stuck on something, or
// else the main thread, with whatever it waits for.
func (p *process) likeliestCauses() []*thread {
	var stuck []*thread
	for i := range p.threads {
		if t := &p.threads[i]; t.isStuckOnObject() {
			stuck = append(stuck, t)
		}
	}
	if len(stuck) > 0 || len(p.threads) == 0 || p.threads[0].finalizing {
		return stuck
	}
	return []*thread{&p.threads[0]}
}

// processOfUnreadOpenMP gives the first process whose OpenMP runtime could not be read, or nil.
func (j *job) processOfUnreadOpenMP() *process {
	for i := range j.processes {
		if p := &j.processes[i]; p.hasUnreadOpenMP() {
			return p
		}
	}
	return nil
}

func (p *process) hasUnreadOpenMP() bool {
	return p.OpenMP != nil && p.OpenMP.State != snapshot.Complete
}
