package diagnose

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// collective is one collective operation on one communicator, with the threads that wait in it.
type collective struct {
	key collectiveKey
	// call is zero for a nonblocking collective. spelling is its name as the first waiter wrote it.
	call     calls.Call
	spelling string
	// comm is nil for MPI_Init, and if it is not known.
	comm    *snapshot.Communicator
	waiting []*thread
	// absent are the world ranks that are known to be needed and have not entered, sorted. waitsFor has the same ones,
	// for all waiters to share in the report.
	absent   []int
	waitsFor []mpi.Value

	// The rest are for a collective that only the arguments of its calls show.
	// arrival is the condition that the absent ranks come.
	arrival *node
	// absenceIsGuess says that an absent rank may have done its part, or may be no member.
	absenceIsGuess bool
	// hasMemberInOtherJob says that the collective may also wait for a process that was not read.
	hasMemberInOtherJob bool
	// severalRoots is nil until it is needed.
	severalRoots *bool
}

// collectiveKey is the same for all members that are in one collective.
type collectiveKey struct {
	comm snapshot.Key
	// A blocking collective is known by the plain name of its call, because MPI_Allreduce_c matches MPI_Allreduce.
	call string
	// A nonblocking one is known by its instance.
	instance int64
}

func (c *collective) isBlocking() bool {
	return c.key.call != ""
}

func (c *collective) setAbsent(ranks []int) {
	c.absent = rankset.Sorted(ranks)
	for _, rank := range c.absent {
		c.waitsFor = append(c.waitsFor, mpi.Value(rank))
	}
}

// collectiveOf tells from a thread's transfers which collective it is in. The communicator is nil if it is in none.
func collectiveOf(t *thread) (collectiveKey, *snapshot.Communicator) {
	if t.collectiveInferred {
		return blockingCollectiveOn(t.communicator(), t)
	}
	if t.Call == nil || t.Call.State != mpi.CallWaiting || t.inferred != nil {
		return collectiveKey{}, nil
	}
	step, hasStep := t.firstAwaited(func(op operation) bool { return op.Internal })
	switch {
	case !hasStep && len(t.started) == 0:
		return collectiveKey{}, nil
	case t.innerCall().Class == calls.Wait:
		return firstStartedCollective(t)
	case hasStep:
		// A library may split one call over several communicators of its own, so the call's arguments come first.
		return blockingCollectiveOn(cmp.Or(t.communicator(), step.comm), t)
	default:
		return collectiveKey{}, nil
	}
}

func blockingCollectiveOn(comm *snapshot.Communicator, t *thread) (collectiveKey, *snapshot.Communicator) {
	return collectiveKey{comm: comm.Key(), call: calls.Plain(t.Call.Inner)}, comm
}

func firstStartedCollective(t *thread) (collectiveKey, *snapshot.Communicator) {
	if len(t.started) == 0 {
		return collectiveKey{}, nil
	}
	first := t.started[0]
	return collectiveKey{comm: first.comm.Key(), instance: first.Instance}, first.comm
}

// connectCollectives finds out whom each collective lacks. Its threads already wait for their own transfers.
func (b *builder) connectCollectives() {
	b.groupIntoCollectives()
	if len(b.collectives) == 0 {
		return
	}
	unsettled := b.unsettledCalls()
	allRanksRead := !b.hasMissingRank()
	for _, c := range b.collectives {
		// Evidence: a member that is not in the call may have left it already. But then all have entered, and those
		// still inside cannot all be at rest.
		absenceIsProof := allRanksRead && !unsettled[c.key.call] && !unsettled[unnamedCall]
		switch {
		case c.waiting[0].isInFence():
			b.awaitFence(c)
		case slices.ContainsFunc(c.waiting, (*thread).usesOwnTransport):
			b.connectOwnTransport(c)
		case absenceIsProof && c.needsEveryMember() && !b.hasUnreadMember(c.comm):
			b.awaitAbsentMembers(c)
		default:
			b.noteAbsentPeers(c)
		}
	}
}

func (c *collective) needsEveryMember() bool {
	isIntercommunicator := c.comm.Remote != snapshot.NoGroup
	return c.call.Synchronizes() && !isIntercommunicator
}

func (b *builder) groupIntoCollectives() {
	byKey := map[collectiveKey]*collective{}
	for t := range b.threads {
		key, comm := collectiveOf(t)
		if comm == nil {
			continue
		}
		c := byKey[key]
		if c == nil {
			c = &collective{key: key, call: calls.Lookup(key.call), comm: comm}
			if c.isBlocking() {
				c.spelling = t.Call.Inner
			}
			byKey[key] = c
			b.collectives = append(b.collectives, c)
		}
		c.waiting = append(c.waiting, t)
		t.collective = c
	}
}

// unnamedCall stands for any call, since no frame tells which.
const unnamedCall = ""

// unsettledCalls has the plain names of the calls from which some thread may be on its way out.
func (b *builder) unsettledCalls() map[string]bool {
	unsettled := map[string]bool{}
	for t := range b.threads {
		switch {
		case t.Call == nil:
			// The frames that are missing may be in MPI.
			mayBeInside := t.node.sink == sinkOpaque && !t.process.inMPI()
			unsettled[unnamedCall] = unsettled[unnamedCall] || mayBeInside
		case t.collective == nil || !b.isAtRest(t):
			unsettled[calls.Plain(t.Call.Name)] = true
			unsettled[calls.Plain(cmp.Or(t.Call.Inner, t.Call.Name))] = true
		case t.Call.Name != t.Call.Inner:
			// It rests in a callback's call, after which the outer one goes on.
			unsettled[calls.Plain(t.Call.Name)] = true
		}
	}
	return unsettled
}

// isAtRest reports whether a thread waits, and nothing is on its way to its operations.
//
// Evidence: every request that it awaits is listed, unmatched, and has no counted message in flight. If it shows no
// requests, it has stood still, and no counted message is in flight on its communicator.
func (j *job) isAtRest(t *thread) bool {
	switch {
	case t.node.runnable:
		return false
	case t.collectiveInferred:
		return len(j.join.InFlight(t.communicator())) == 0
	case t.Call.Awaits.Others > 0, slices.ContainsFunc(t.started, (*nonblockingCollective).mayAdvanceUnseen):
		return false
	default:
		return !slices.ContainsFunc(t.awaits, j.mayAdvance)
	}
}

func (n *nonblockingCollective) mayAdvanceUnseen() bool {
	return n.Awaits.Others > 0 || len(n.Awaits.Requests) == 0
}

func (j *job) mayAdvance(op operation) bool {
	switch {
	case op.Status != mpi.Pending:
		return true
	case op.Kind == mpi.Send:
		partner := j.join.Partner(op.comm, op.Operation)
		return partner == nil || partner.Kind != mpi.Message
	case op.isReceiveOrProbe():
		return slices.ContainsFunc(j.join.InFlight(op.comm), func(f snapshot.InFlight) bool {
			return op.Peer == mpi.Any || f.Peer == op.Peer
		})
	default:
		return true
	}
}

// awaitAbsentMembers makes the threads of a collective wait for every member that has not entered it. Their transfers
// show only some of those, and none if they are wildcards.
func (b *builder) awaitAbsentMembers(c *collective) {
	absent, _ := b.absentPeers(c)
	c.setAbsent(append(absent, b.absentMembers(c)...))
	b.awaitArrival(c)
}

// awaitArrival makes the threads of a collective wait for its absent members.
//
// Evidence: the caller has shown that they have not entered, and by the table of calls no member can leave this one
// before all have.
func (b *builder) awaitArrival(c *collective) {
	var needs []*node
	for _, rank := range c.waitsFor {
		if p := b.rank(rank); p != nil && !p.mayBeIn(c) {
			needs = append(needs, p.sender)
		}
	}
	if len(needs) == 0 {
		b.suspectMembers(c, c.absent)
		return
	}
	arrival := b.allOf(needs)
	for _, t := range c.waiting {
		t.node.needs = append(t.node.needs, arrival)
		t.unproven = t.unproven || t.collectiveInferred
	}
}

// noteAbsentPeers lists whom a collective lacks, only to explain it. Its threads wait for no more than their transfers.
func (b *builder) noteAbsentPeers(c *collective) {
	absent, hasWildcard := b.absentPeers(c)
	if hasWildcard && len(absent) == 0 {
		absent = b.absentMembers(c)
	}
	c.setAbsent(absent)
	if slices.ContainsFunc(c.waiting, func(t *thread) bool { return t.collectiveInferred }) {
		b.suspectMembers(c, b.absentMembers(c))
	}
}

// suspectMembers is for a collective that proves nobody to be needed. A waiter without transfers can then still act,
// and a stall is blamed on those of some ranks that have not ended.
func (b *builder) suspectMembers(c *collective, ranks []int) {
	var suspects []*node
	for _, rank := range ranks {
		if p := b.rank(mpi.Value(rank)); p == nil || !p.hasReachedFinalize() {
			suspects = append(suspects, b.senderOf(mpi.Value(rank)))
		}
	}
	anySuspect := b.anyOf(suspects)
	for _, t := range c.waiting {
		switch {
		case !t.collectiveInferred:
		case len(suspects) == 0:
			t.markOpaque(t.whyStepsAreUnseen())
			// It may stand back for other work of its process, whose own wait then explains the stall.
			t.node.lastResort = true
		default:
			t.unproven = true
			sink := b.addSink(sinkOpaque, t.process, t.whyStepsAreUnseen())
			sink.thread = t
			t.node.needs = []*node{b.unlessExplained(sink, anySuspect)}
		}
	}
}

// absentPeers lists the peers of a collective's pending steps that have not entered it, and says whether a step is a
// receive from any source.
func (j *job) absentPeers(c *collective) (absent []int, hasWildcard bool) {
	asked := map[mpi.Value]bool{}
	for _, t := range c.waiting {
		for _, op := range t.awaits {
			if !c.hasStep(op) {
				continue
			}
			if !asked[op.PeerWorld] && j.isAbsent(c, op.PeerWorld) {
				absent = append(absent, int(op.PeerWorld))
			}
			asked[op.PeerWorld] = true
			hasWildcard = hasWildcard || op.Peer == mpi.Any
		}
	}
	return absent, hasWildcard
}

// hasStep takes an operation that one of the collective's threads awaits. MPI_Waitall may await others too.
func (c *collective) hasStep(op operation) bool {
	return op.Internal && (c.isBlocking() || op.comm.Key() == c.key.comm)
}

func (j *job) absentMembers(c *collective) []int {
	var absent []int
	for _, rank := range j.peersOf(c.comm).Members() {
		if j.isAbsent(c, rank) {
			absent = append(absent, int(rank))
		}
	}
	return absent
}

// isAbsent reports whether a world rank of this job is not known to have entered a collective.
func (j *job) isAbsent(c *collective, rank mpi.Value) bool {
	p := j.rank(rank)
	return rank.IsNumber() && (p == nil || !p.hasEntered(c))
}

// hasEntered counts a nonblocking collective from its start, whether or not a thread waits for it.
func (p *process) hasEntered(c *collective) bool {
	if c.call.Bridge.Present() {
		// Its steps are on three communicators: of each group, and of the leaders.
		return p.hasThread(func(t *thread) bool { return t.Call != nil && t.innerCall().Bridge.Present() })
	}
	if c.call.MeetsOutsider {
		// Its root waits for the other side, and has no step.
		return p.hasThread(func(t *thread) bool { return t.Call != nil && t.innerCall().MeetsOutsider })
	}
	if c.isBlocking() {
		return p.hasThread(func(t *thread) bool { return t.collective == c })
	}
	for _, started := range p.nonblockingCollectives() {
		if started.Instance == c.key.instance && started.comm.Key() == c.key.comm {
			return true
		}
	}
	return false
}

// mayBeIn reports whether a rank is in a collective's call, and not known to be on another communicator.
func (p *process) mayBeIn(c *collective) bool {
	return p.hasThread(func(t *thread) bool {
		if t.Call == nil {
			return false
		}
		inCall := calls.Plain(t.Call.Name) == c.key.call || calls.Plain(t.Call.Inner) == c.key.call
		bothKnown := t.Call.Arguments != nil && c.waiting[0].Call.Arguments != nil
		return inCall && (!bothKnown || t.Call.Arguments.Communicator == c.comm.ID)
	})
}

// rivalOf returns the collective that a process is in instead of c, if it is on the same communicator or is the same
// call. It may give nil.
func (p *process) rivalOf(c *collective) *collective {
	for i := range p.threads {
		other := p.threads[i].collective
		if other == nil || other == c {
			continue
		}
		sameCall := c.isBlocking() && other.key.call == c.key.call
		if sameCall || other.key.comm == c.key.comm {
			return other
		}
	}
	return nil
}
