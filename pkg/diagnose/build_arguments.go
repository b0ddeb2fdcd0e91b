package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// This file judges the calls of which only the name and some arguments are known. Such a call may wait for any rank.
// Arguments that are sure narrow that down, and all others only say whom to blame.

// argumentWaits holds what many such threads would otherwise work out anew.
type argumentWaits struct {
	threads []*thread
	// anyRank is the condition that some rank acts. likelyRank is the same for the ranks that are not gone, unless the
	// waiter is the only such rank.
	anyRank, likelyRank *node
	// anyMember is by the index of a group.
	anyMember map[int]*node
	// inCall counts the threads by the plain name of their call.
	inCall map[string]int
	// mayGoRound says that two ranks could be passing messages, and look the same after each.
	mayGoRound bool
	// mayHaveBacklog says that a rank's messages may wait in one line, behind some that another rank does not take.
	mayHaveBacklog bool
	// matched has the threads whose message may have met its other half.
	matched map[*thread]bool
}

// markByArguments leaves it to connectByArguments to give the thread its needs.
func (b *builder) markByArguments(t *thread, stoodStill bool) {
	// Without its place in the job, nothing says which ranks there are.
	isPlaced := t.process.Rank.IsNumber() && t.process.JobSize > 0
	switch {
	case !isPlaced, !stoodStill && !b.singlePass:
		t.node.markSink(sinkOpaque)
	case !t.mostlyIdle():
		t.node.markSink(sinkMoving)
	default:
		t.inferred = b.inferWait(t)
		t.unproven = true
		b.byArguments.threads = append(b.byArguments.threads, t)
	}
}

// connectByArguments needs the senders to be connected.
//
// Evidence: each of these threads has run and stayed in one call, with the same registers and stack, at one time with
// all others. It was not seen to copy, no socket between ranks has carried a byte, and no counter has moved.
// Such a call ends only if another thread of the job acts, but for the doubts of whyNotJudged and addDoubts.
func (b *builder) connectByArguments() {
	waits := &b.byArguments
	if len(waits.threads) == 0 {
		return
	}
	b.surveyArgumentWaits()
	b.groupByCollectiveCall()
	for _, t := range waits.threads {
		need := b.needByArguments(t)
		if len(t.process.threads) > 1 {
			// A transport may hold a message back until another thread has received those before it.
			need = b.add(node{anyOf: true, blamesFirst: true, needs: []*node{need, t.process.sender}})
		}
		if reason, isInDoubt := b.whyNotJudged(t); isInDoubt {
			sink := b.addSink(sinkOpaque, t.process, reason)
			sink.thread = t
			need = b.unlessExplained(sink, need)
		}
		t.node.needs = []*node{need}
		b.addDoubts(t)
	}
}

func (b *builder) surveyArgumentWaits() {
	waits := &b.byArguments
	var all, present []*node
	for rank := range b.ranks {
		all = append(all, b.senderOf(rank))
		if !b.isGone(rank) {
			present = append(present, b.senderOf(rank))
		}
	}
	waits.anyRank = b.add(node{anyOf: true, needs: all})
	waits.likelyRank = waits.anyRank
	if len(present) > 1 {
		waits.likelyRank = b.anyOf(present)
	}
	waits.anyMember = map[int]*node{}
	waits.inCall = map[string]int{}
	for _, t := range waits.threads {
		waits.inCall[calls.Plain(t.Call.Inner)]++
		waits.mayHaveBacklog = waits.mayHaveBacklog || t.process.Abilities.StartsSends
	}
	waits.mayGoRound = len(ranksOf(having(waits.threads, (*thread).mayGoRoundUnseen))) > 1
	waits.matched = b.findMatchingCalls(waits.threads)
}

// mayGoRoundUnseen reports whether a thread could have left its call, and have come back, with no sign of that.
func (t *thread) mayGoRoundUnseen() bool {
	libraryShowsIt := t.process.MPI.Info.Activity != 0 && !t.process.hasUnreadQueues()
	return !t.inferred.countsRounds && !libraryShowsIt
}

func (b *builder) needByArguments(t *thread) *node {
	wait := t.inferred
	switch {
	case t.collective != nil:
		return b.needOfCollectiveCall(t)
	case len(wait.transfers) == 0:
		return b.blamedOn(b.byArguments.likelyRank)
	case wait.isSure && wait.knowsAllPeers():
		// Either half of MPI_Sendrecv may be complete.
		return b.anyPeerOf(wait.transfers)
	default:
		return b.blamedOn(b.anyPeerOf(b.likelyPending(wait.transfers)))
	}
}

// blamedOn is the condition that any rank acts. The blame for it goes to some suspects alone.
func (b *builder) blamedOn(suspects *node) *node {
	return b.add(node{anyOf: true, blamesFirst: true, needs: []*node{suspects, b.byArguments.anyRank}})
}

func (b *builder) anyPeerOf(transfers []transfer) *node {
	var peers []*node
	for _, x := range transfers {
		switch {
		case x.peerWorld.IsNumber() && !x.isCollective():
			peers = append(peers, b.senderOf(x.peerWorld))
		case x.comm != nil && x.peerWorld == mpi.Any:
			peers = append(peers, b.anyMemberOf(x))
		default:
			peers = append(peers, b.byArguments.likelyRank)
		}
	}
	return b.anyOf(peers)
}

func (b *builder) anyMemberOf(x transfer) *node {
	known := b.byArguments.anyMember
	if known[x.comm.Peers()] == nil {
		var members []*node
		for _, rank := range b.peersOf(x.comm).Members() {
			members = append(members, b.senderOf(rank))
		}
		known[x.comm.Peers()] = b.anyOf(members)
	}
	return known[x.comm.Peers()]
}

// likelyPending leaves out the messages of ranks that are gone, if there are others. Those have probably come.
func (j *job) likelyPending(transfers []transfer) []transfer {
	pending := slices.DeleteFunc(slices.Clone(transfers), func(x transfer) bool { return j.isGone(x.peerWorld) })
	if len(pending) == 0 {
		return transfers
	}
	return pending
}

// whyNotJudged says why a thread's call may end although no other thread acts. The reason may be empty.
func (b *builder) whyNotJudged(t *thread) (reason string, isInDoubt bool) {
	waits := &b.byArguments
	call := t.innerCall()
	isBetweenTwo := call.Class == calls.Transfer || call.Class == calls.Probe || call.Class == calls.Wait
	mayBeMoving := b.singlePass || waits.mayGoRound && t.mayGoRoundUnseen()
	switch {
	case waits.matched[t]:
		return reasonCallsMatch, true
	case t.collective != nil && len(t.collective.absent) == 0 && !t.collective.hasSeveralRoots():
		return "", true
	case t.collective == nil && !isBetweenTwo && waits.inCall[call.Name] >= b.worldOf(t.process).ranks.Size():
		return "", true
	case mayBeMoving && !t.inferred.knowsAllPeers():
		return "", true
	default:
		return "", false
	}
}

// addDoubts adds what keeps a circle of such waits from being a deadlock, though it stays the best explanation.
func (b *builder) addDoubts(t *thread) {
	add := func(unless string) { b.addEscape(t, b.blameAsLastResort(t), unless) }
	abilities := &t.process.Abilities
	// A request's variable may also have been filled by a call that was not recognised, or is in another function.
	awaitsRequests := t.innerCall().Class == calls.Wait
	mayAwaitOtherJob := abilities.JoinsOtherJobs && (awaitsRequests || !t.inferred.knowsAllPeers())
	switch {
	case b.singlePass:
		add("a message was on its way when the job was stopped")
	case b.byArguments.mayGoRound && t.mayGoRoundUnseen():
		add("the calls return, in a loop that changes nothing which can be seen")
	case t.mayCopyUnseen():
		add(t.name() + " is still copying a large message. `--for` looks longer")
	case abilities.StartsOtherRequests && awaitsRequests:
		add(t.name() + " waits for file I/O or a generalized request")
	case mayAwaitOtherJob, t.collective != nil && t.collective.hasMemberInOtherJob:
		add(t.name() + " waits for " + phraseOtherJob)
	case b.byArguments.mayHaveBacklog && t.inferred.isSure:
		b.addEscape(t, b.byArguments.anyRank, "a message is queued behind others, for a rank that is outside MPI")
	}
}
