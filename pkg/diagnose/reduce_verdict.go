package diagnose

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/base/rankset"
)

// conclusion is what the reduced graph of a job proves. It holds no sentence.
type conclusion struct {
	*job
	graph   *waitGraph
	grounds grounds
	// culprits are world ranks. The threads carry their own mark.
	culprits []int

	// deadlocked and blocked are the threads in those states, in the order of the snapshot. MPI_Finalize waits for
	// everyone and so points at nobody: its threads are among blocked only if no other is, and never among deadlocked.
	deadlocked []*thread
	blocked    []*thread

	lines []*lineGroup

	// These describe a deadlock. If there is a rootMismatch, it explains more than the knots.
	knots        []knot
	rootMismatch *rootMismatch
	unchanged    time.Duration

	// bystanders are the threads that keep the knots from being a deadlock.
	bystanders []*thread

	// sinks are where the waits end, if there is no deadlock.
	sinks sinks
	// stuckTasks are those of mpi4py.futures that take the blame for a stall.
	stuckTasks []*thread
	// polled is empty unless some of those waits are loops that poll.
	polled pollChains

	distributed distributedStall

	network networkState
	// escape completes "a deadlock, unless ...". It is empty unless every deadlock depends on an escape.
	escape string
}

// grounds is the reason for a verdict. Each belongs to one verdict, and has its own sentence of evidence.
type grounds uint8

const (
	// A confirmed deadlock.
	deadlockAmongThreads grounds = iota
	nothingInFlight
	nothingMovedOrInFlight

	// A deadlock that is not confirmed.
	deadlockWithoutConsistentCut
	deadlockInOneUncountedPass
	deadlockWithoutCounters
	deadlockByArguments

	// Running.
	messagesMoved
	callsChange
	waitsChange
	nothingWaits
	threadsGetOn
	spinsBesideWork

	// Stalled.
	waitsEndAtSinks
	onlyQueuedTasks
	oneWaitMayEnd
	deadlockUnlessInNetwork
	deadlockUnlessThreadsAct
	deadlockUnlessEscape
	deadlockUnlessUnlocked
	nothingMoves
	jobIsStopped
	ranksWaitInDistributed

	// Unknown.
	partNotJudged
	onePassIsTooFew
	noChanceToRun
	inFlightWithoutConsistentCut
)

func (g grounds) verdict() Verdict {
	switch g {
	case deadlockAmongThreads, nothingInFlight, nothingMovedOrInFlight:
		return Deadlock
	case deadlockWithoutConsistentCut, deadlockInOneUncountedPass, deadlockWithoutCounters, deadlockByArguments:
		return Deadlock
	case messagesMoved, callsChange, waitsChange, nothingWaits, threadsGetOn, spinsBesideWork:
		return Running
	case waitsEndAtSinks, onlyQueuedTasks, oneWaitMayEnd, nothingMoves, jobIsStopped, ranksWaitInDistributed:
		return Stalled
	case deadlockUnlessInNetwork, deadlockUnlessThreadsAct:
		return Stalled
	case deadlockUnlessEscape, deadlockUnlessUnlocked:
		return Stalled
	default:
		return Unknown
	}
}

func (g grounds) confirmsDeadlock() bool {
	return g == deadlockAmongThreads || g == nothingInFlight || g == nothingMovedOrInFlight
}

// conclude reads the verdict and the culprits from a reduced graph.
func conclude(j *job, graph *waitGraph) *conclusion {
	c := &conclusion{job: j, graph: graph, network: allowForNetwork(j, graph)}
	c.escape = graph.allowEscapes(j)
	c.classifyThreads()
	c.lines = slices.Concat(c.groupByLine(c.deadlocked), c.groupByLine(c.blocked))
	c.distributed.distributedWaits = j.findDistributedWaits()
	switch {
	case len(c.deadlocked) > 0:
		c.markDistributedWaiters()
		c.concludeDeadlock()
	case c.progressed():
		c.grounds = messagesMoved
		c.blameStoppedRanks()
	case len(c.distributed.waiters) > 0:
		c.concludeDistributed()
	default:
		c.concludeWithoutDeadlock()
	}
	switch {
	case c.escape != "":
		c.lowerToDoubt(deadlockUnlessEscape)
	case c.network.unseen != "" && len(c.deadlocked) > 0:
		c.lowerToDoubt(deadlockUnlessInNetwork)
	}
	if c.grounds.verdict() == Stalled {
		c.blameStuckTasks()
	}
	c.culprits = rankset.Sorted(c.culprits)
	return c
}

func (c *conclusion) classifyThreads() {
	var blockedInFinalize, behindRanks []*thread
	c.deadlocked = make([]*thread, 0, len(c.processes))
	for t := range c.threads {
		t.State = c.stateOf(t)
		switch {
		case t.State == Deadlocked && !t.finalizing:
			c.deadlocked = append(c.deadlocked, t)
		case t.State == Blocked && t.mayBeIdle():
			// Blame passes through it, but does not start there.
		case t.State == Blocked && t.isHeldUpByRank():
			behindRanks = append(behindRanks, t)
		case t.awaitsProcess(), t.process.isChild():
			// To wait for a child at work is no stall. Such waits only pass on the blame.
		case t.State == Blocked && !t.finalizing:
			c.blocked = append(c.blocked, t)
		case t.State == Blocked:
			blockedInFinalize = append(blockedInFinalize, t)
		}
	}
	if len(c.blocked) == 0 {
		c.blocked = slices.Concat(blockedInFinalize, behindRanks)
	}
}

func (c *conclusion) stateOf(t *thread) State {
	switch {
	case !t.node.releasable:
		return Deadlocked
	case t.node.runnable && !t.isKeptByOwner():
		return Free
	case t.finalizing && len(c.graph.allFinalizing[c.worldOf(t.process)].needs) == 0:
		// Every rank has arrived.
		return Free
	case t.local && !t.waitedThroughout():
		// A team that is at work waits now and then.
		return Free
	default:
		return Blocked
	}
}

func (c *conclusion) concludeDeadlock() {
	c.grounds = c.groundsOfDeadlock()
	c.unchanged = c.deadlocked[0].unchangedFor()
	for _, t := range c.deadlocked[1:] {
		c.unchanged = min(c.unchanged, t.unchangedFor())
	}

	c.knots = withoutIdleThreads(findKnots(nodesOf(c.deadlocked)))
	c.blameKnots()
}

func (c *conclusion) blameKnots() {
	c.rootMismatch = c.findRootMismatch()
	if c.rootMismatch != nil {
		c.blameThreads(c.rootMismatch.minority())
		return
	}
	for _, knot := range c.knots {
		c.blameKnot(knot)
	}
}

func (c *conclusion) groundsOfDeadlock() grounds {
	involvesMPI := slices.ContainsFunc(c.deadlocked, (*thread).waitsInMPI)
	proven := !slices.ContainsFunc(c.deadlocked, func(t *thread) bool { return t.unproven })
	switch {
	case !involvesMPI:
		return deadlockAmongThreads
	case !c.consistentCut:
		return deadlockWithoutConsistentCut
	case slices.ContainsFunc(c.deadlocked, func(t *thread) bool { return t.inferred != nil }):
		return deadlockByArguments
	case proven && c.singlePass:
		return nothingInFlight
	case proven, c.transportsConfirm():
		return nothingMovedOrInFlight
	case c.singlePass:
		return deadlockInOneUncountedPass
	default:
		return deadlockWithoutCounters
	}
}
