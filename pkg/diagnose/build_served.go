package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// This file has the waits on a window that works by messages. Any of those may be on its way, so a call needs another
// rank only where that rank's own state shows what it has yet to do. Otherwise it waits for an answer, which can come.

// servedWait is the release condition of a call on such a window. It returns nil if it cannot tell.
func (b *builder) servedWait(t *thread, comm *snapshot.Communicator) *node {
	w := b.servedCallOf(t, comm)
	if need := w.provenNeed(); need != nil {
		return need
	}
	return w.awaitAnswer()
}

// staysOnServedWindow reports a thread that has stayed in one call on such a window, whatever other ranks exchange.
//
// Evidence: its process has not moved, and its needs rest on what the other members' states show at one time.
func (j *job) staysOnServedWindow(t *thread, comm *snapshot.Communicator, unchanged int) bool {
	isServed := comm.Window != nil && comm.Window.Service != nil
	return isServed && unchanged+1 >= minUnchangedPasses && j.consistentCut && !t.process.progressed()
}

// servedTest is for a loop of MPI_Win_test, whose thread need not be in the call now.
func (b *builder) servedTest(t *thread, comm *snapshot.Communicator) *node {
	w := b.servedCallOf(t, comm)
	if need := w.awaitOrigins(); need != nil || !w.state.Service.Exposed {
		return need
	}
	return w.awaitAway(w.ranksOf(w.state.Exposure), toCompleteEpoch)
}

// servedCall is one thread's call on a window. All ranks are those of the window.
type servedCall struct {
	*builder
	*servedWindow
	thread *thread
	own    mpi.Value
	state  *mpi.Window
	// jobIsStill says that no message has moved for a while, so that a rank in MPI has taken in all that were sent.
	jobIsStill bool
}

func (b *builder) servedCallOf(t *thread, comm *snapshot.Communicator) servedCall {
	return servedCall{
		builder:      b,
		servedWindow: b.servedWindowOf(comm),
		thread:       t,
		own:          mpi.Value(comm.Rank),
		state:        comm.Window,
		jobIsStill:   !b.singlePass && !b.progressed(),
	}
}

func (w servedCall) provenNeed() *node {
	switch w.thread.innerCall().Epoch {
	case calls.StartAccess:
		return w.awaitPosts()
	case calls.EndExposure:
		return w.awaitOrigins()
	case calls.Lock, calls.LockAll, calls.NoEpoch:
	}
	if len(w.state.Service.Unposted) > 0 {
		// The access epoch was opened without a wait, and this call closes it.
		return w.awaitPosts()
	}
	return w.awaitHolders()
}

// awaitPosts is for an access epoch.
//
// Evidence: a target is not exposed to this rank, and it would be from its post until this rank has completed. Where
// its group is not kept, the post is one that this rank is known to lack, and the job has stood still.
func (w servedCall) awaitPosts() *node {
	var late []mpi.Value
	for _, rank := range w.state.Service.Unposted {
		if theirs := w.stateOf(rank); theirs != nil && (!theirs.Service.Exposed || w.jobIsStill) {
			late = append(late, rank)
		}
	}
	for _, world := range w.state.Access.Members() {
		rank := w.rankOf(world)
		theirs := w.stateOf(rank)
		if theirs != nil && (!theirs.Service.Exposed || !theirs.Exposure.Contains(w.thread.process.Rank)) {
			late = append(late, rank)
		}
	}
	// The posts that it has counted may be enough to let it out.
	if w.state.Access != nil && w.state.Service.Posts >= w.state.Access.Size() {
		return nil
	}
	return w.awaitRanks(late, peerWait{purpose: toPostWindow})
}

// awaitOrigins is for the end of an exposure.
//
// Evidence: an origin's own state has this rank's post, and it completes only by a call. Without such an origin, the
// count is all that is known. That is enough if every rank takes messages in, so that none can be held back.
func (w servedCall) awaitOrigins() *node {
	if !w.state.Service.Exposed {
		return nil
	}
	debtors := slices.Clone(w.debtors[w.own])
	origins := w.ranksOf(w.state.Exposure)
	for _, origin := range origins {
		if w.hasAllPosts(origin) {
			debtors = append(debtors, origin)
		}
	}
	if len(debtors) > 0 || !w.jobIsStill || w.anyRankIsAway() {
		return w.awaitRanks(debtors, peerWait{purpose: toCompleteEpoch})
	}
	return w.awaitRanks(origins, peerWait{purpose: toCompleteEpoch, anyOne: w.state.Completed > 0})
}

func (b *builder) anyRankIsAway() bool {
	if b.served.anyRankIsAway == nil {
		b.served.anyRankIsAway = new(slices.ContainsFunc(b.byRank, b.makesNoProgress))
	}
	return *b.served.anyRankIsAway
}

// awaitAnswer blames the members that the call may need, and that take no messages in now. It proves no deadlock.
func (w servedCall) awaitAnswer() *node {
	epoch := w.thread.innerCall().Epoch
	switch target := w.thread.Call.Arguments.Root; {
	case !w.thread.mostlyIdle():
		return nil
	case target.IsNumber() && w.takesMessages(target):
		return nil
	case target.IsNumber():
		return w.awaitAway([]mpi.Value{target}, toServeWindow)
	case epoch == calls.EndExposure:
		return w.awaitAway(w.ranksOf(w.state.Exposure), toCompleteEpoch)
	case epoch == calls.StartAccess:
		return w.awaitAway(w.ranksOf(w.state.Access), toPostWindow)
	default:
		return w.awaitAway(w.state.Service.Outstanding, toServeWindow)
	}
}

// awaitAway blames those of some likely members that are away, or else any member that is. It may return nil.
func (w servedCall) awaitAway(likely []mpi.Value, wanted purpose) *node {
	away := slices.DeleteFunc(slices.Clone(likely), w.takesMessages)
	if len(away) == 0 {
		away = w.away
	}
	if len(away) == 0 {
		return nil
	}
	return w.mayResolve(w.awaitRanks(away, peerWait{purpose: wanted, anyOne: true}))
}

func (w servedCall) takesMessages(rank mpi.Value) bool {
	return !w.makesNoProgress(w.rank(w.group.WorldRank(rank)))
}

// awaitRanks returns nil for no ranks.
func (w servedCall) awaitRanks(ranks []mpi.Value, wait peerWait) *node {
	if len(ranks) == 0 {
		return nil
	}
	var worlds []mpi.Value
	for _, rank := range ranks {
		worlds = append(worlds, w.group.WorldRank(rank))
	}
	slices.Sort(worlds)
	w.thread.WaitsFor = slices.Compact(worlds)
	w.thread.peerWait = wait
	var needs []*node
	for _, world := range w.thread.WaitsFor {
		needs = append(needs, w.senderOf(world))
	}
	if wait.anyOne {
		return w.anyOf(needs)
	}
	return w.allOf(needs)
}
