package diagnose

import (
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// The waits of this file and of build_onesided.go have no request that shows them. They follow from MPI's rules and the
// call's arguments, and no counter proves that the call has not returned.

// peerWait says what a thread wants of the ranks that it is inferred to wait for.
type peerWait struct {
	purpose purpose
	// anyOne says that one of the ranks is enough.
	anyOne bool
	// lock, if not nil, is the one that they hold on a window. Its target is a world rank.
	lock *mpi.WindowLock
}

type purpose uint8

const (
	noPurpose purpose = iota
	toUnlockWindow
	toPostWindow
	toCompleteEpoch
	// toServeWindow is wanted of a target that answers only while it is in MPI.
	toServeWindow
	// toChangeEpoch is all that is known of a window that cannot be read.
	toChangeEpoch
)

// connectWithoutRequests handles a call whose requests do not tell what it waits for.
func (b *builder) connectWithoutRequests(t *thread) {
	unchanged := t.unchangedPasses()
	if !b.singlePass && t.changedRecently(unchanged) {
		t.node.markSink(sinkMoving)
		return
	}
	call := t.innerCall()
	comm := t.communicator()
	stoodStill := b.jobStoodStill(unchanged)
	switch {
	case call.Class == calls.Init:
		b.markInitializing(t, unchanged)
	case call.MeetsOutsider:
		t.awaitInferred(b.waitForOutsider(t, stoodStill))
	case t.isJudgedByArguments():
		b.markByArguments(t, stoodStill)
	case comm == nil && stoodStill:
		t.awaitInferred(b.waitWithoutCommunicator(t))
	case comm == nil:
		t.node.markSink(sinkOpaque)
	case t.isInFence():
		markInferredCollective(t, stoodStill || b.singlePass)
	case call.Class == calls.Collective:
		markInferredCollective(t, stoodStill)
	case comm.Window != nil && (stoodStill || b.singlePass), b.staysOnServedWindow(t, comm, unchanged):
		t.awaitInferred(b.windowWait(t, comm))
	default:
		t.node.markSink(sinkOpaque)
	}
}

// jobStoodStill reports whether a thread's number of unchanged passes, in a job in which no message moved, is enough to
// stand in for counters.
//
// Evidence: the thread ran and stayed in one call, at one time with all others, and no request of the job advanced.
// That says nothing of the network, which allowForNetwork weighs for every wait that is unproven.
func (j *job) jobStoodStill(unchanged int) bool {
	enoughPasses := !j.singlePass && unchanged+1 >= minUnchangedPasses
	return enoughPasses && j.consistentCut && !j.progressed()
}

// awaitInferred gives a thread a need that no counter confirms. It takes nil if none could be inferred.
func (t *thread) awaitInferred(need *node) {
	if need == nil {
		t.node.markSink(sinkOpaque)
		return
	}
	t.unproven = true
	t.node.needs = []*node{need}
}

// markInferredCollective leaves it to connectCollectives to give the thread its needs.
func markInferredCollective(t *thread, stoodStill bool) {
	t.collectiveInferred = stoodStill && t.mostlyIdle()
	if !t.collectiveInferred {
		t.node.markSink(sinkOpaque)
	}
}

// markInitializing leaves it to connectInitialization to give the thread its needs.
func (b *builder) markInitializing(t *thread, unchanged int) {
	seenWaiting := b.singlePass || (unchanged > 0 && t.mostlyIdle())
	t.initializing = seenWaiting && t.process.phase() == mpi.Initializing
	if !t.initializing {
		t.node.markSink(sinkOpaque)
	}
}

// connectInitialization makes a world's ranks in MPI_Init wait for those that have not entered it.
//
// Evidence: an absent rank has exited, or its library says that it has not begun. No message can change that, and the
// waiters were seen to idle in the call.
func (b *builder) connectInitialization(w *world) {
	// MPI_Init_thread takes part in the same collective.
	const name = "MPI_Init"
	c := &collective{key: collectiveKey{call: name}, call: calls.Lookup(name), spelling: name}
	for t := range b.threads {
		if t.initializing && b.worldOf(t.process) == w {
			c.waiting = append(c.waiting, t)
		}
	}
	if len(c.waiting) == 0 {
		return
	}

	var absent []int
	var needs []*node
	for _, rank := range w.ranks.Members() {
		if p := b.rank(rank); p == nil || p.phase() == mpi.NotInitialized {
			absent = append(absent, int(rank))
			needs = append(needs, b.senderOf(rank))
		}
	}
	c.setAbsent(absent)
	arrival := b.allOf(needs)
	for _, t := range c.waiting {
		if len(absent) == 0 {
			t.node.markSink(sinkOpaque)
			continue
		}
		t.collective = c
		t.node.needs = []*node{arrival}
	}
}
