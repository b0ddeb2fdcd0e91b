package diagnose

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/catalog/waits"
)

// allowCancellation takes a reduced graph, and lets the threads that can act end the waits that nothing else would.
//
// It comes second, and is taken back where it frees nobody, so that the mere ability to cancel changes neither the
// culprits of a stall nor the knots of a deadlock.
//
// Evidence, where a wait stays deadlocked: no module of the program imports a function that could cancel it, or all
// threads that could call one are deadlocked too.
func (g *graph) allowCancellation(j *job) {
	ownNeeds := map[*thread][]*node{}
	for p := range j.processesAndChildren {
		cancellable := p.cancellableThreads()
		if len(cancellable) == 0 {
			continue
		}
		canceller := g.add(node{anyOf: true})
		p.canceller = canceller
		for n := range p.threads {
			canceller.needs = append(canceller.needs, p.threads[n].node)
		}
		for _, t := range cancellable {
			ownNeeds[t] = t.node.needs
			t.node.needs = []*node{g.anyOf([]*node{g.allOf(t.node.needs), canceller})}
		}
	}
	if len(ownNeeds) == 0 {
		return
	}

	g.reduce()
	for t, needs := range ownNeeds {
		t.onlyCancellationFrees = t.node.releasable
		if !t.node.releasable {
			t.node.needs = needs
		}
	}
}

// cancellableThreads lists those that are not released so far, and whose wait another thread could end.
func (p *process) cancellableThreads() []*thread {
	if !p.Abilities.CancelsRequests && !p.Abilities.CancelsThreads {
		return nil
	}
	// MPI_Cancel is an MPI call, which must be allowed beside the one that waits.
	cancelsRequests := p.Abilities.CancelsRequests && !p.oneCallKeepsOthersOut()
	var cancellable []*thread
	for i := range p.threads {
		t := &p.threads[i]
		if t.node.releasable || t.finalizing {
			continue
		}
		byRequest := cancelsRequests && t.awaitsOwnRequests()
		byThread := p.Abilities.CancelsThreads && (p.Abilities.CancelsAnywhere || t.isAtCancellationPoint())
		if byRequest || byThread {
			cancellable = append(cancellable, t)
		}
	}
	return cancellable
}

// awaitsOwnRequests reports whether the program has the handles of what a thread waits for. It has none for the request
// of a blocking call. A call without a name may be any.
func (t *thread) awaitsOwnRequests() bool {
	return t.waitsInMPI() && (t.innerCall().Class == calls.Wait || t.Call.Inner == "")
}

// isAtCancellationPoint counts every MPI call, because its wait may poll or sleep. Locks and barriers are none.
func (t *thread) isAtCancellationPoint() bool {
	return t.waitsInMPI() || t.localWait().Release == waits.ByThreadExit || t.localWait().OfPython
}
