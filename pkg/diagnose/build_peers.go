package diagnose

import (
	"cmp"
	"slices"
	"sync"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// A wait for another process gets its edge wherever its peer is known, so that the blame passes on and a circle is
// seen. Whatever else could end it is kept beside the graph as an escape, and reduce_peers.go weighs those.

// escape is a way in which a thread could go on although its needs are never met.
type escape struct {
	thread    *thread
	condition *node
	// unless completes "this is a deadlock, unless ...".
	unless string
	// farFetched says that it takes a process which nobody has seen.
	farFetched bool
}

// connectProcessWait makes a thread wait for any of its peers.
func (b *builder) connectProcessWait(t *thread) {
	wait := t.onProcess
	var releasers []*node
	for _, p := range wait.peers {
		// A descriptor or a lock belongs to the whole process, and any of its threads can exit.
		releasers = append(releasers, b.anyThreadOf(p))
		p.noteWaiter(t)
	}
	if wait.hasUnreadPeer {
		releasers = append(releasers, b.blameAsLastResort(t))
	}
	t.node.needs = []*node{b.anyOf(releasers)}
	b.processWaiters = append(b.processWaiters, t)
}

// blameAsLastResort is a sink that ends the chain at a thread, if it ends nowhere else.
func (g *graph) blameAsLastResort(t *thread) *node {
	return g.add(node{runnable: true, sink: sinkWorking, thread: t, process: t.process, lastResort: true})
}

// noteWaiter tells a child of a thread that waits for it.
func (p *process) noteWaiter(t *thread) {
	waiting := t.process
	if !p.isChild() || p == waiting {
		return
	}
	p.kin.result.AwaitedBy = append(p.kin.result.AwaitedBy, t.Thread)
	// Only a waiter that is on a chain already can lengthen it, so no chain is a circle.
	isOnChain := !waiting.isChild() || waiting.kin.awaitedBy != nil
	if p.kin.awaitedBy == nil && isOnChain {
		p.kin.awaitedBy = t
	}
}

// addEscapes needs all threads to be connected.
func (b *builder) addEscapes() {
	anyThreadOfProgram := sync.OnceValue(func() *node {
		return b.anyThreadAmong(slices.Collect(b.processesAndChildren))
	})
	for _, t := range b.processWaiters {
		if unless := b.doubtAboutWait(t); unless != "" {
			b.addEscape(t, b.blameAsLastResort(t), unless)
		}
		p := t.process
		b.addEscape(t, b.anyThreadOf(p), "another thread of "+p.name()+" ends the wait")
		if !p.owner().Rank.IsNumber() {
			b.addEscape(t, anyThreadOfProgram(), "another process of the program ends the wait")
		}
	}
	b.addEscapesOfChildren()
	b.addEscapesOfForks()
}

func (b *builder) addEscape(t *thread, condition *node, unless string) {
	b.escapes = append(b.escapes, escape{thread: t, condition: condition, unless: unless})
}

func (b *builder) anyThreadAmong(processes []*process) *node {
	var needs []*node
	for _, p := range processes {
		needs = append(needs, b.anyThreadOf(p))
	}
	return b.anyOf(needs)
}

// doubtAboutWait says what could end a wait although no thread of its process or its peers acts, or gives "".
//
// Evidence: the call has no time limit, all its objects are known, and so is every process that could end the wait on
// each. The thread has not woken since before the last pass began, so all such waits are of one time.
func (b *builder) doubtAboutWait(t *thread) string {
	call := t.System
	switch {
	case call.Timed:
		return "the time limit of " + t.name() + " runs out"
	case !allPeersAreKnown(call):
		return doubtAboutPeers(call)
	case !call.Complete || t.Call != nil:
		return "the call of " + t.name() + " ends in a way that cannot be seen"
	case b.singlePass || !t.Undisturbed:
		return t.name() + " is about to go on: it was not seen to sleep without a break"
	}
	unless := t.process.doubtAboutStandstill()
	for _, p := range t.onProcess.peers {
		unless = cmp.Or(unless, p.doubtAboutStandstill())
	}
	return unless
}

// doubtAboutPeers takes a call with an object whose peers are not all known.
func doubtAboutPeers(call *snapshot.SystemCall) string {
	i := slices.IndexFunc(call.Objects, func(object snapshot.Object) bool { return !object.PeersComplete })
	object := &call.Objects[i]
	switch {
	case object.Kind == snapshot.PipeObject && object.Path != "":
		return "another process opens " + object.Path
	case object.Kind == snapshot.FileLockObject:
		return "a process that cannot be seen releases the lock"
	case object.Kind == snapshot.ChildObject:
		return "a signal ends the wait"
	case object.Kind == snapshot.SocketObject:
		return "a time limit on the socket, or a process that cannot be seen, ends the wait"
	default:
		return "a process that cannot be seen ends the wait"
	}
}

// doubtAboutStandstill says how a process could act or end while all its threads are blocked, or gives "".
//
// Evidence: it has no handler that could run, MPI runs none of its code, and it is not in MPI_Finalize, which a library
// may let it leave early. Nor can it set a timer, unless it is a rank: the death of one ends the job and not its wait.
func (p *process) doubtAboutStandstill() string {
	switch {
	case p.canBeInterrupted():
		return "a signal handler or a callback of " + p.name() + " acts"
	case p.Abilities.SetsTimers && !p.Rank.IsNumber():
		return "an alarm ends " + p.name()
	case p.Abilities.HooksIntoProgress && p.inMPI():
		return p.name() + " acts in " + phraseProgressHook
	case p.hasThread(func(t *thread) bool { return t.finalizing }):
		return p.name() + " leaves MPI_Finalize early"
	default:
		return ""
	}
}
