package diagnose

import (
	"slices"
	"time"

	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// A bystander is a thread that sleeps beside a blocked one, and that nobody waits for in particular: a heartbeat, a
// logger, a pool with a time limit. It could act, so it lowers the verdict. It must not take the blame.

// findBystanders needs a reduced graph.
func (j *job) findBystanders() []*thread {
	var found []*thread
	for i := range j.processes {
		p := &j.processes[i]
		if len(p.threads) == 1 || !p.hasThread((*thread).awaitsSomeoneKnown) {
			continue
		}
		awaited := p.awaitedThreads()
		for n := range p.threads {
			if t := &p.threads[n]; !awaited[t.ID] && t.standsBy() {
				found = append(found, t)
			}
		}
	}
	return found
}

// awaitsSomeoneKnown reports a thread that is blocked on other ranks, or on certain threads.
func (t *thread) awaitsSomeoneKnown() bool {
	if t.node.runnable {
		return false
	}
	if t.awaitsProcess() {
		return t.isMain() || t.isStuckOnObject()
	}
	if t.local {
		return len(t.WaitsForThreads) > 0 || t.barrier != nil
	}
	return t.Call != nil && !t.finalizing
}

func (p *process) awaitedThreads() map[int]bool {
	awaited := map[int]bool{}
	for i := range p.threads {
		for _, id := range p.threads[i].WaitsForThreads {
			awaited[id] = true
		}
	}
	return awaited
}

func (t *thread) standsBy() bool {
	isFreeOrIdle := t.node.sink == sinkWorking || t.node.sink == notASink
	switch {
	case t.Call != nil, !isFreeOrIdle, t.awaitsSomeoneKnown(), t.openMPWait().WaitsInProcess(), t.isInTeam():
		return false
	default:
		return !t.getsOn() && !t.isStuckOnObject()
	}
}

// isInTeam reports a member of a parallel region, which has a share of the program's work to do.
func (t *thread) isInTeam() bool {
	return t.omp != nil && t.omp.Region != 0 && len(t.process.OpenMP.Region(t.omp.Region).Members) > 1
}

// isStuckOnObject reports a wait that is a likely cause of a hang. To wait for input is what a listener is for, but not
// the main thread.
func (t *thread) isStuckOnObject() bool {
	if t.Activity == target.InIO {
		return true
	}
	if t.System == nil {
		return false
	}
	mainAwaitsInput := t.isMain() && !t.System.Timed
	return slices.ContainsFunc(t.System.Objects, func(object snapshot.Object) bool {
		return mainAwaitsInput || object.Writes || !givesEvents(object.Kind)
	})
}

func givesEvents(kind snapshot.ObjectKind) bool {
	return kind != snapshot.FileObject && kind != snapshot.FileLockObject && kind != snapshot.ChildObject
}

func (t *thread) isMain() bool {
	return t.ID == t.process.sample().Threads[0].ID
}

// longestNap bounds the sleeps of a loop that keeps house.
const longestNap = time.Minute

// sleepsLong reports one plain sleep of minutes, or of unknown length. That thread is more likely late than idle.
func (t *thread) sleepsLong() bool {
	if t.System == nil {
		return t.Wait == nil
	}
	return t.sleepsForSetTime() && (t.System.Limit == 0 || t.System.Limit > longestNap)
}

// spareBystanders lets the blame for a stall fall on them only if it finds nobody else.
func spareBystanders(bystanders []*thread) {
	for _, t := range bystanders {
		t.node.lastResort = t.node.lastResort || (!t.isMain() && !t.sleepsLong())
		if t.awaitsProcess() {
			t.node.markSink(sinkWorking)
		}
	}
}

// concludeDoubt reports whether the job would be deadlocked without some bystanders. If so, the graph stays without
// them, and its knots explain the stall.
func (c *conclusion) concludeDoubt(bystanders []*thread) bool {
	if len(bystanders) == 0 || len(c.network.links) > 0 {
		return false
	}
	ownNeeds := setAside(bystanders)
	c.graph.reduce()
	waiters := slices.Concat(c.blocked, c.graph.processWaiters)
	stuck := having(waiters, func(t *thread) bool { return !t.node.releasable && t.awaitsSomeoneKnown() })
	knots := slices.DeleteFunc(withoutIdleThreads(findKnots(nodesOf(stuck))), func(k knot) bool {
		if slices.ContainsFunc(k.threads, (*thread).awaitsAnyThread) {
			// That thread may well be waiting for the bystander.
			return true
		}
		return k.goneProcess() == nil && !slices.ContainsFunc(k.threads, (*thread).awaitsSomeoneKnown)
	})
	actors := bystandersOf(knots, stuck, bystanders)
	if len(knots) == 0 || len(actors) == 0 {
		for n, needs := range ownNeeds {
			n.needs = needs
		}
		c.graph.reduce()
		return false
	}

	c.grounds = deadlockUnlessThreadsAct
	c.deadlocked = stuck
	c.knots = knots
	c.bystanders = actors
	c.findSinks(having(c.blocked, func(t *thread) bool { return t.node.releasable }))
	if sleepers := having(actors, (*thread).sleepsLong); len(sleepers) > 0 {
		c.blameThreads(sleepers)
	} else {
		c.blameKnots()
	}
	return true
}

// setAside takes bystanders out of the conditions that any thread of their processes can meet. It returns what those
// needed before.
func setAside(bystanders []*thread) map[*node][]*node {
	isBystander := map[*node]bool{}
	conditions := map[*node][]*node{}
	for _, t := range bystanders {
		isBystander[t.node] = true
		for _, condition := range t.conditionsOnAnyThread() {
			conditions[condition] = condition.needs
		}
	}
	for condition, needs := range conditions {
		condition.needs = slices.DeleteFunc(slices.Clone(needs), func(need *node) bool { return isBystander[need] })
	}
	return conditions
}

// conditionsOnAnyThread lists the nodes that a thread can meet just by being one of its process.
func (t *thread) conditionsOnAnyThread() []*node {
	p := t.process
	var conditions []*node
	// Unless another thread is in MPI or waits for a process, the rank's next call may well be this one's to make.
	if p.inMPI() || p.threads[0].awaitsProcess() {
		conditions = append(conditions, p.sender)
	}
	if p.shared != nil && p.shared.anyThread != nil {
		conditions = append(conditions, p.shared.anyThread)
	}
	// To cancel a listener when the work is done is an ordinary plan.
	if p.canceller != nil && !t.sleepsLong() {
		conditions = append(conditions, p.canceller)
	}
	return conditions
}

// bystandersOf keeps those that could end some knots, and can act. For a rank that is gone, they are beside its
// waiters.
func bystandersOf(knots []knot, stuck, bystanders []*thread) []*thread {
	involved := map[*process]bool{}
	for _, k := range knots {
		members := k.threads
		if k.goneProcess() != nil {
			members = stuck
		}
		for _, t := range members {
			involved[t.process] = true
		}
	}
	return having(bystanders, func(t *thread) bool { return involved[t.process] && t.node.releasable })
}
