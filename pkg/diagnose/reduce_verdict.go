package diagnose

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/snapshot"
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

	// These describe a deadlock. If there is a rootMismatch, it explains more than the knots.
	knots        []knot
	rootMismatch *rootMismatch
	unchanged    time.Duration

	// sinks are where the waits end, if there is no deadlock.
	sinks sinks

	network networkState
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

	// Running.
	messagesMoved
	callsChange
	waitsChange
	nothingWaits

	// Stalled.
	waitsEndAtSinks
	onlyQueuedTasks
	deadlockUnlessInNetwork

	// Unknown.
	partNotJudged
	onePassIsTooFew
	inFlightWithoutConsistentCut
)

func (g grounds) verdict() Verdict {
	switch g {
	case deadlockAmongThreads, nothingInFlight, nothingMovedOrInFlight:
		return Deadlock
	case deadlockWithoutConsistentCut, deadlockInOneUncountedPass, deadlockWithoutCounters:
		return Deadlock
	case messagesMoved, callsChange, waitsChange, nothingWaits:
		return Running
	case waitsEndAtSinks, onlyQueuedTasks, deadlockUnlessInNetwork:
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
	c.classifyThreads()
	switch {
	case len(c.deadlocked) > 0:
		c.concludeDeadlock()
	case c.progressed():
		c.grounds = messagesMoved
	default:
		c.concludeWithoutDeadlock()
	}
	if c.network.unseen != "" {
		c.lowerToDoubt()
	}
	c.culprits = rankset.Sorted(c.culprits)
	return c
}

func (c *conclusion) classifyThreads() {
	var blockedInFinalize []*thread
	c.deadlocked = make([]*thread, 0, len(c.processes))
	for t := range c.threads {
		t.State = c.stateOf(t)
		switch {
		case t.State == Deadlocked && !t.finalizing:
			c.deadlocked = append(c.deadlocked, t)
		case t.State == Blocked && !t.finalizing:
			c.blocked = append(c.blocked, t)
		case t.State == Blocked:
			blockedInFinalize = append(blockedInFinalize, t)
		}
	}
	if len(c.blocked) == 0 {
		c.blocked = blockedInFinalize
	}
}

func (c *conclusion) stateOf(t *thread) State {
	switch {
	case !t.node.releasable:
		return Deadlocked
	case t.node.runnable:
		return Free
	case t.finalizing && len(c.graph.allFinalizing.needs) == 0:
		// Every rank has arrived.
		return Free
	case t.local && t.unchangedPasses() < len(t.process.earlier):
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

	c.rootMismatch = c.findRootMismatch()
	if c.rootMismatch != nil {
		c.blameThreads(c.rootMismatch.minority())
		return
	}
	c.knots = findKnots(nodesOf(c.deadlocked))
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
	case proven && c.singlePass:
		return nothingInFlight
	case proven:
		return nothingMovedOrInFlight
	case c.singlePass:
		return deadlockInOneUncountedPass
	default:
		return deadlockWithoutCounters
	}
}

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
	return threadsAt(s.byKind[kind])
}

func (c *conclusion) concludeWithoutDeadlock() {
	var found []*node
	if len(c.blocked) > 0 {
		found = withoutLastResorts(sinksBehind(c.blocked))
	} else {
		found = c.sinksWithoutWaiters()
	}
	c.sinks = sinks{byKind: map[sinkKind][]*node{}, total: len(found)}
	for _, n := range found {
		c.sinks.byKind[n.sink] = append(c.sinks.byKind[n.sink], n)
	}

	c.grounds = c.groundsOfSinks()
	if c.grounds.verdict() == Stalled {
		c.blameStall()
	}
}

func (c *conclusion) groundsOfSinks() grounds {
	anyBlocked := len(c.blocked) > 0
	severalPasses := len(c.snapshot.Passes) > 1
	switch {
	case c.sinks.has(sinkMissing):
		return partNotJudged
	case c.sinks.has(sinkOpaque) && c.anyThreadChangedCalls():
		// Calls on a window move no message, so one rank can look the same by chance.
		return callsChange
	case c.sinks.has(sinkOpaque):
		return partNotJudged
	case c.sinks.total == 0 && anyBlocked && severalPasses:
		return onlyQueuedTasks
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
	if anyUnreadable || c.hasMissingRank() {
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
		return t.isMostPasses(t.timesPolling())
	default:
		return false
	}
}
