package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// This file tells a job that is stalled from one that runs, where there is no deadlock and no message has moved.

// sinks are the ends of the chains of waits.
type sinks struct {
	byKind map[sinkKind][]*node
	total  int
}

func (s sinks) has(kind sinkKind) bool {
	return len(s.byKind[kind]) > 0
}

// areAll reports whether every sink is of one of some kinds.
func (s sinks) areAll(kinds ...sinkKind) bool {
	count := 0
	for _, kind := range kinds {
		count += len(s.byKind[kind])
	}
	return count == s.total
}

// threads returns, sorted, the threads that are sinks of a kind.
func (s sinks) threads(kind sinkKind) []*thread {
	return spinnersFirst(mostTellingFirst(threadsAt(s.byKind[kind])))
}

func (c *conclusion) concludeWithoutDeadlock() {
	bystanders := c.findBystanders()
	spareBystanders(bystanders)
	if c.concludeDoubt(bystanders) || c.concludeLikelyCycle() {
		return
	}
	spareBystanders(c.bystandersOfPollers())
	if len(c.blocked) > 0 {
		c.setSinks(c.followPolls(followSpins(withoutLastResorts(sinksBehind(c.blocked)))))
	} else {
		c.setSinks(c.followPolls(c.sinksWithoutWaiters()))
	}

	c.grounds = c.groundsOfSinks()
	if c.grounds.verdict() == Running {
		c.requireMovement()
	}
	if c.grounds.verdict() == Stalled {
		c.blameStall()
	}
}

func (c *conclusion) findSinks(waiters []*thread) {
	c.setSinks(withoutLastResorts(sinksBehind(waiters)))
}

func (c *conclusion) setSinks(found []*node) {
	c.sinks = sinks{byKind: map[sinkKind][]*node{}, total: len(found)}
	for _, n := range found {
		c.sinks.byKind[n.sink] = append(c.sinks.byKind[n.sink], n)
	}
}

func (c *conclusion) groundsOfSinks() grounds {
	anyBlocked := len(c.blocked) > 0
	severalPasses := len(c.snapshot.Passes) > 1
	switch {
	case c.sinks.has(sinkMissing):
		return partNotJudged
	case c.sinks.has(sinkOpaque) && (c.anyThreadChangedCalls() || c.anyWindowChanged()):
		// Calls on a window move no message, so one rank can look the same by chance.
		return callsChange
	case c.sinks.has(sinkOpaque):
		return partNotJudged
	case c.sinks.total == 0 && anyBlocked && severalPasses:
		return c.groundsOfUnprovenCycle()
	case c.sinks.total == 0 && anyBlocked:
		return onePassIsTooFew
	case c.sinks.total == 0:
		return nothingWaits
	case c.waitsMayBeAboutToEnd():
		return onePassIsTooFew
	case !c.consistentCut && c.sinks.has(sinkInFlight):
		return inFlightWithoutConsistentCut
	case c.waitsKeepChanging():
		return waitsChange
	default:
		return waitsEndAtSinks
	}
}

// groundsOfUnprovenCycle is for waits that lead only to each other, and are no deadlock.
func (c *conclusion) groundsOfUnprovenCycle() grounds {
	isUnstarted := func(task ompd.Task) bool { return !task.Started() }
	mayStartTask := func(t *thread) bool {
		return t.process.OpenMP != nil && slices.ContainsFunc(t.process.OpenMP.Tasks, isUnstarted)
	}
	if slices.ContainsFunc(c.blocked, mayStartTask) {
		return onlyQueuedTasks
	}
	return oneWaitMayEnd
}

// waitsMayBeAboutToEnd reports whether it would take a second pass to tell a stall from a job that runs.
func (c *conclusion) waitsMayBeAboutToEnd() bool {
	if c.singlePass {
		return c.sinks.areAll(sinkMoving, sinkInFlight)
	}
	return len(c.snapshot.Passes) == 1
}

func (c *conclusion) waitsKeepChanging() bool {
	if len(c.blocked) > 0 {
		return c.sinks.areAll(sinkMoving)
	}
	return c.sinks.has(sinkMoving) && !c.sinks.has(sinkStopped)
}

// sinksWithoutWaiters lists, for a job in which no thread is known to be blocked, what keeps that from meaning that it
// runs.
func (c *conclusion) sinksWithoutWaiters() []*node {
	var found []*node
	anyUnreadable := false
	for i := range c.processes {
		p := &c.processes[i]
		anyUnreadable = anyUnreadable || p.State == snapshot.Unreadable
		if p.onlySpins() {
			for n := range p.threads {
				found = append(found, p.threads[n].node)
			}
		}
	}
	for t := range c.threads {
		if t.isNotPlainlyWorking() {
			found = append(found, t.node)
		}
	}
	if anyUnreadable || len(c.snapshot.MissingRanks()) > 0 {
		found = append(found, &node{runnable: true, sink: sinkMissing})
	}
	return found
}

// onlySpins reports whether all threads of a process spin, so that none is left to change their variables.
func (p *process) onlySpins() bool {
	return !p.hasThread(func(t *thread) bool { return !t.spinsThroughout() })
}

func (t *thread) isNotPlainlyWorking() bool {
	switch t.node.sink {
	case sinkOpaque, sinkStopped, sinkMoving:
		return true
	case sinkPolling:
		// A thread at work tests its requests now and then.
		return t.polls() && !t.pollsBesideWork()
	default:
		return false
	}
}
