package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/target"
)

// A wait that no counter proves counts only if at least minUnchangedPasses passes in a row are the same, the last
// included, and none of the recentPasses before the last differs.
const (
	minUnchangedPasses = 4
	recentPasses       = 6
)

// connectCall gives a thread inside MPI its release condition.
func (b *builder) connectCall(t *thread) {
	switch waits.OfCall(t.Call).Release {
	case waits.NoWait:
		t.node.markSink(sinkWorking)
	case waits.Polls:
		t.node.markSink(t.sinkInTest())
	case waits.Busy:
		t.node.markSink(sinkMoving)
	case waits.ByRequests:
		if t.requestsExplainWait() && !t.isJudgedByArguments() {
			b.connectRequests(t)
		} else {
			b.connectWithoutRequests(t)
		}
	case waits.ByCallSemantics:
		if t.innerCall().Class == calls.Finalize && t.process.phase() == mpi.Finalizing {
			b.connectFinalize(t)
		} else {
			b.connectWithoutRequests(t)
		}
	default:
		t.markOpaque(reasonUnknownWait)
	}
}

// requestsExplainWait reports whether the requests that a waiting call shows are what it waits for.
func (t *thread) requestsExplainWait() bool {
	// Only the application can pass a freed request. In any other call, the request is a stale one of the library's.
	if t.Call.Awaits.Freed > 0 && t.innerCall().Class != calls.Wait {
		return false
	}
	if t.Call.OwnTransport != "" || t.awaitsOnlyLeftovers() {
		return false
	}
	return len(t.Call.Awaits.Requests) > 0 || !t.innerCall().Synchronizes()
}

// connectRequests makes a thread wait for the requests that its call awaits, if it has stayed in that call.
//
// Evidence: the reader has found these requests at the thread's own wait, and two passes, between which it could run,
// show the same ones with the same sequence numbers. Each request has its own rule.
func (b *builder) connectRequests(t *thread) {
	t.node.needs = []*node{b.completionOfRequests(t, t.process, t.Call.Awaits)}
	switch {
	case !b.stayedInCall(t):
		t.node.markSink(sinkMoving)
	case t.unproven && !b.singlePass:
		b.requireUnchangedPasses(t)
	}
}

// requireUnchangedPasses is for a wait on messages that nothing counts. One may be on its way at any moment, so only
// many equal passes show that none is.
//
// Evidence: enough passes agree, the last is of one time, and a count exists that a loop of calls would have changed.
func (b *builder) requireUnchangedPasses(t *thread) {
	unchanged := t.unchangedPasses()
	switch {
	case t.changedRecently(unchanged) || t.process.progressed():
		t.node.markSink(sinkMoving)
	case !b.consistentCut:
		t.markOpaque(reasonNoConsistentCut + b.adviceOnOneMoment())
	case !t.wouldShowProgress():
		t.markOpaque(reasonNoActivityCount)
	case unchanged+1 < t.process.passesToStandStill():
		t.node.needs[0] = b.mayResolve(t.node.needs[0])
	}
}

// changedRecently takes the thread's number of unchanged passes.
func (t *thread) changedRecently(unchanged int) bool {
	return unchanged < min(len(t.process.earlier), recentPasses)
}

// wouldShowProgress reports whether anything tells one long call from a loop of calls that look the same: a sequence
// number on each awaited request, or the library's count of its activity.
func (t *thread) wouldShowProgress() bool {
	_, unnumbered := t.firstAwaited(func(op operation) bool { return !op.Sequence.IsNumber() })
	return !unnumbered || t.process.MPI.Info.Activity != 0
}

// connectFinalize makes a thread in MPI_Finalize wait for every rank that has not entered it.
//
// Evidence: its innermost call is MPI_Finalize and runs only MPI's code, and the library's phase agrees. The thread
// itself is never called deadlocked, since a library may let it leave early. It only starts no more communication.
func (b *builder) connectFinalize(t *thread) {
	if t.process.IgnoresLauncher() {
		t.node.markSink(sinkMoving)
		return
	}
	w := b.worldOf(t.process)
	if b.allFinalizing[w] == nil {
		var needs []*node
		for _, rank := range b.connectedRanks(w) {
			if p := b.rank(mpi.Value(rank)); p == nil || !p.hasReachedFinalize() {
				needs = append(needs, b.senderOf(mpi.Value(rank)))
			}
		}
		b.allFinalizing[w] = b.add(node{needs: needs})
	}
	t.finalizing = true
	t.node.needs = []*node{b.allFinalizing[w]}
}

// haveAllEnteredFinalize reports that threads wait in MPI_Finalize, and that none of them lacks a rank.
func (g *waitGraph) haveAllEnteredFinalize() bool {
	for _, arrival := range g.allFinalizing {
		if len(arrival.needs) > 0 {
			return false
		}
	}
	return len(g.allFinalizing) > 0
}

func (p *process) hasReachedFinalize() bool {
	return p.State == snapshot.Exited || p.phase() == mpi.Finalizing || p.phase() == mpi.Finalized
}

// completionOfRequests is the condition for a set of a process's requests to complete. The waiter gets a note of what
// stands behind them. It is nil where only the library waits, in the background.
//
// Evidence: only a request that is in a queue, or is a schedule with known steps, gives a need. Any other can complete.
// A freed one is on the library's free list, where nothing but a new use can complete it.
func (b *builder) completionOfRequests(waiter *thread, p *process, awaits mpi.Awaited) *node {
	needs := make([]*node, 0, len(awaits.Requests))
	if waiter != nil {
		waiter.awaits = slices.Grow(waiter.awaits, len(awaits.Requests))
	}
	for _, request := range awaits.Requests {
		needs = append(needs, b.completionOfRequest(waiter, p, request))
	}
	if awaits.Others > 0 {
		needs = append(needs, b.completionOfOthers(p, awaits))
	}
	if awaits.Freed > 0 {
		// Only another thread, by using the request anew, can complete it.
		needs = append(needs, b.anyThreadOf(p))
	}
	switch {
	case len(needs) == 0:
		return b.addSink(sinkMoving, p, "")
	case awaits.Any:
		return b.anyOf(needs)
	default:
		return b.allOf(needs)
	}
}

func (b *builder) completionOfRequest(waiter *thread, p *process, request target.Address) *node {
	if op, found := p.requests.findOperation(p.sample(), request); found {
		if waiter != nil {
			waiter.awaits = append(waiter.awaits, op)
			waiter.unproven = waiter.unproven || !b.canConfirm(op)
		}
		return b.orOnFreedCommunicator(p, op, b.completionOfOperation(p, op))
	}
	started := p.nonblockingCollectives()[request]
	switch {
	case started == nil:
		return b.addSink(sinkOpaque, p, phraseUnreadRequest)
	case waiter == nil:
		return b.backgroundStep(p, started)
	default:
		return b.awaitedStep(waiter, started)
	}
}

// awaitedStep is the condition for a nonblocking collective that a thread waits for to get one step further.
func (b *builder) awaitedStep(waiter *thread, started *nonblockingCollective) *node {
	waiter.started = append(waiter.started, started)
	// A step consists of operations. In a damaged snapshot it could name a collective, and the recursion not end.
	collectives := waiter.process.nonblockingCollectives()
	step := started.Awaits
	step.Requests = slices.DeleteFunc(slices.Clone(step.Requests), func(request target.Address) bool {
		return collectives[request] != nil
	})
	return b.completionOfRequests(waiter, waiter.process, step)
}

// backgroundStep is the condition for a nonblocking collective to get one step further, whoever waits for it.
func (b *builder) backgroundStep(p *process, started *nonblockingCollective) *node {
	if started.nextStep == nil {
		// The node exists before its needs do, because they may lead back to it.
		started.nextStep = b.add(node{})
		started.nextStep.needs = []*node{b.completionOfStep(p, started.Awaits)}
	}
	return started.nextStep
}

// completionOfStep does not take a step that needs no message for one that moves, if no thread drives it on.
func (b *builder) completionOfStep(p *process, step mpi.Awaited) *node {
	awaitsNothing := len(step.Requests) == 0 && step.Others == 0 && step.Freed == 0
	if awaitsNothing && b.makesNoProgress(p) {
		return b.mayResolve(p.sender)
	}
	return b.completionOfRequests(nil, p, step)
}

// backgroundOf is the condition that a process can send a message of the library's own. Nonblocking collectives and
// chained requests advance while the application waits for something else.
func (b *builder) backgroundOf(p *process) *node {
	if p.background != nil {
		return p.background
	}
	// The node exists before its needs do, because they may lead back to it.
	p.background = b.add(node{anyOf: true})
	needs := b.appendUnseenWork([]*node{p.sender}, p)
	if p.MPI != nil && p.MPI.State != snapshot.Complete {
		needs = append(needs, b.addSink(sinkOpaque, p, p.MPI.Reason))
	}
	comms := p.Communicators()
	for i := range comms {
		needs = b.appendBackgroundWork(needs, p, &comms[i])
	}
	p.background.needs = needs
	return p.background
}

func (b *builder) appendBackgroundWork(needs []*node, p *process, comm *snapshot.Communicator) []*node {
	for _, started := range comm.Collectives {
		needs = append(needs, b.backgroundStep(p, p.nonblockingCollectives()[started.Request]))
	}
	for op := range operationsOn(comm) {
		if op.Chained && op.Open() {
			needs = append(needs, b.completionOfOperation(p, op))
		}
	}
	return needs
}
