package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/ompd"
)

// barrier is the threads of one team that wait at one kind of barrier.
type barrier struct {
	node *node
	// nodeIfCancellable is nil until a waiter needs it.
	nodeIfCancellable *node

	waiting []*thread
	// absent are the members that have not arrived. awaited has those too that run a task from the barrier.
	absent  []*thread
	awaited []*thread
	// awaitedIDs are for all waiters to share in the report.
	awaitedIDs []int
	// unstarted has a node for each member that has no thread yet.
	unstarted []*node
	// lost counts the members that do not exist, as in the child of a fork.
	lost int
}

type barrierKey struct {
	region ompd.RegionID
	kind   ompd.BarrierKind
}

// barrierWait gives all waiters of a barrier the same node, which keeps the graph linear.
func (b *builder) barrierWait(t *thread) *node {
	shared := t.process.sharedWaits()
	if shared.barriers == nil {
		shared.barriers = map[barrierKey]*barrier{}
	}
	key := barrierKey{region: t.omp.Region, kind: t.omp.Barrier}
	if shared.barriers[key] == nil {
		shared.barriers[key] = b.newBarrier(t.process, key)
	}
	t.barrier = shared.barriers[key]
	t.barrier.waiting = append(t.barrier.waiting, t)
	t.WaitsForThreads = t.barrier.awaitedIDs
	if t.omp.Cancellable {
		return b.passedOrCancelled(t.barrier)
	}
	return t.barrier.node
}

// passedOrCancelled is the condition for a barrier that is a cancellation point.
//
// Evidence: only the implicit task of a member can cancel its region, and so only one that has not arrived.
func (b *builder) passedOrCancelled(at *barrier) *node {
	if at.nodeIfCancellable == nil {
		at.nodeIfCancellable = b.anyOf(slices.Concat(nodesOf(at.absent), at.unstarted, []*node{at.node}))
	}
	return at.nodeIfCancellable
}

// newBarrier makes the condition that a barrier is passed.
//
// Evidence: nobody leaves before each member has arrived, and has finished the task that it runs from there.
func (b *builder) newBarrier(p *process, key barrierKey) *barrier {
	result := &barrier{}
	var needs []*node
	for _, member := range p.OpenMP.Region(key.region).Members {
		t := p.threadByID(member.OSThread)
		switch {
		case member.Lost:
			result.lost++
		case t == nil:
			result.unstarted = append(result.unstarted, b.addSink(sinkMoving, p, ""))
		case !t.hasArrivedAt(key):
			result.absent = append(result.absent, t)
			result.await(t)
			needs = append(needs, t.node)
		case t.omp.State != ompd.Barrier:
			// The member runs a task from the barrier.
			result.await(t)
			needs = append(needs, t.node)
		}
	}
	needs = append(needs, result.unstarted...)

	switch {
	case result.lost > 0:
		// Evidence: the reader has shown that no thread can become that member.
		// The node needs itself, so nothing releases it. It needs the team too, so that the threads that wait are in
		// its knot and take the blame.
		result.node = b.add(node{})
		result.node.needs = []*node{b.anyTeamMember(p, key.region), result.node}
	case len(needs) == 0:
		result.node = b.unseenTask(p, key.region)
	case p.hasQueuedTask(key.region, anyTask):
		// A waiter may yet run the task, which may release a member.
		result.node = b.mayResolve(b.allOf(needs))
	default:
		result.node = b.allOf(needs)
	}
	return result
}

func (b *barrier) await(t *thread) {
	b.awaited = append(b.awaited, t)
	b.awaitedIDs = append(b.awaitedIDs, t.ID)
}

func (t *thread) hasArrivedAt(key barrierKey) bool {
	return t.omp != nil && t.omp.Region == key.region && t.omp.Barrier == key.kind
}

// anyTeamMember is the condition that any member of a region's team can act.
//
// Evidence: the iterations of a loop are shared among the members alone.
func (b *builder) anyTeamMember(p *process, region ompd.RegionID) *node {
	shared := p.sharedWaits()
	if known := shared.anyTeamMember[region]; known != nil {
		return known
	}
	team := b.add(node{anyOf: true})
	for _, member := range p.OpenMP.Region(region).Members {
		if t := p.threadByID(member.OSThread); t != nil {
			team.needs = append(team.needs, t.node)
		} else if !member.Lost {
			team.needs = append(team.needs, b.addSink(sinkMoving, p, ""))
		}
	}
	if shared.anyTeamMember == nil {
		shared.anyTeamMember = map[ompd.RegionID]*node{}
	}
	shared.anyTeamMember[region] = team
	return team
}
