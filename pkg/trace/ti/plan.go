package ti

import (
	"slices"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// standInTag is above the tags that programs use. The renumbered tags follow it.
const standInTag = 1 << 30

// caveat says how the replay of a rank differs from the job.
type caveat string

const (
	caveatMissing caveat = "not in the snapshot, and taken to supply what others wait for"
	caveatBarrier caveat = "a barrier stands for the collective, whose sizes are not known"
	caveatStandIn caveat = "a receive stands for a wait that the format cannot carry, such as a collective or a lock"
	caveatNewTag  caveat = "the format has no communicators, " +
		"so each tag outside MPI_COMM_WORLD, and any-tag, has a new number"
)

// replayPlan is the program that reproduces a snapshot.
type replayPlan struct {
	ranks   []rankPlan
	newTags map[tagKey]int
	// caveats has the ranks for which each holds.
	caveats map[caveat][]int
}

type tagKey struct {
	comm snapshot.Key
	tag  mpi.Value
}

// rankPlan is one rank's part of the program.
type rankPlan struct {
	deadlocked bool
	// finished says that the rank has exited, or is in or past MPI_Finalize.
	finished bool

	// waits are the transfers that the rank is blocked in.
	waits []transfer
	// waitsFor are the ranks that the diagnosis says it waits for.
	waitsFor []mpi.Value
	// collective names the collective over all ranks that it waits in, or is empty.
	collective string

	// suppliesBefore and suppliesAfter are the other sides of other ranks' waits. The first are started together with
	// the rank's own waits, and the second only when those are over.
	suppliesBefore []transfer
	suppliesAfter  []transfer
	// entersBarrier says that the rank takes part in the barrier, after its own waits.
	entersBarrier bool
}

func (r *rankPlan) inCollective() bool { return r.collective != "" }

// transfer is a send or a receive.
type transfer struct {
	isSend bool
	// peer is a rank or anySource.
	peer  int
	tag   int
	bytes int64
	// matched says that the peer waits for the other side.
	matched bool
}

func newReplayPlan(ranks int) *replayPlan {
	return &replayPlan{ranks: make([]rankPlan, ranks), newTags: map[tagKey]int{}, caveats: map[caveat][]int{}}
}

func (p *replayPlan) addCaveat(rank int, c caveat) { p.caveats[c] = append(p.caveats[c], rank) }

// caveatTexts gives a sentence for each caveat, in a fixed order.
func (p *replayPlan) caveatTexts() []string {
	var texts []string
	for c, ranks := range p.caveats {
		texts = append(texts, rankset.Named("rank", rankset.Sorted(ranks))+": "+string(c))
	}
	slices.Sort(texts)
	return texts
}

// newTag gives each tag of each communicator a number of its own.
func (p *replayPlan) newTag(key tagKey) int {
	tag, known := p.newTags[key]
	if !known {
		tag = standInTag + 1 + len(p.newTags)
		p.newTags[key] = tag
	}
	return tag
}

func (p *replayPlan) hasRank(rank mpi.Value) bool { return rank >= 0 && rank < mpi.Value(len(p.ranks)) }

// neverActs reports whether a peer will not act again. Only a deadlocked rank has anySource for a peer.
func (p *replayPlan) neverActs(peer int) bool {
	return peer == anySource || p.ranks[peer].deadlocked || p.ranks[peer].finished
}

// complete gives every wait its other side.
func (p *replayPlan) complete() {
	hasBarrier := p.barrierBlocksTheSameRanks()
	if hasBarrier {
		p.addBarrier()
	}
	p.matchWaits()
	for rank := range p.ranks {
		r := &p.ranks[rank]
		blocksForever := p.supplyUnmatchedWaits(rank)
		if hasBarrier && r.inCollective() {
			continue
		}
		deadlockIsLost := r.deadlocked && !blocksForever
		waitIsLost := len(r.waits) == 0 && len(r.waitsFor) > 0
		if deadlockIsLost || waitIsLost {
			p.addStandIn(rank)
		}
	}
}

// route is what a send and its receive have in common.
type route struct {
	from, to, tag int
}

func (t *transfer) route(rank int) route {
	if t.isSend {
		return route{from: rank, to: t.peer, tag: t.tag}
	}
	return route{from: t.peer, to: rank, tag: t.tag}
}

// matchWaits finds the transfers whose two sides are both waited for, and gives both sides the larger size.
func (p *replayPlan) matchWaits() {
	// The transfers that are pending on one route are all sends, or all receives.
	pending := map[route][]*transfer{}
	for rank := range p.ranks {
		for i := range p.ranks[rank].waits {
			wait := &p.ranks[rank].waits[i]
			key := wait.route(rank)
			queue := pending[key]
			if len(queue) == 0 || queue[0].isSend == wait.isSend {
				pending[key] = append(queue, wait)
				continue
			}
			other := queue[0]
			pending[key] = queue[1:]
			wait.matched = true
			other.matched = true
			wait.bytes = max(wait.bytes, other.bytes)
			other.bytes = wait.bytes
		}
	}
}

// supplyUnmatchedWaits reports whether one of those waits is for a peer that never acts.
func (p *replayPlan) supplyUnmatchedWaits(rank int) (blocksForever bool) {
	for _, wait := range p.ranks[rank].waits {
		if wait.matched {
			continue
		}
		p.supply(rank, wait)
		if p.neverActs(wait.peer) {
			blocksForever = true
		}
	}
	return blocksForever
}

// supply gives the peer the other side of a rank's wait, in a place where it releases no deadlocked rank.
func (p *replayPlan) supply(rank int, wait transfer) {
	if wait.peer == anySource {
		return
	}
	peer := &p.ranks[wait.peer]
	otherSide := transfer{isSend: !wait.isSend, peer: rank, tag: wait.tag, bytes: wait.bytes}
	switch {
	case !p.ranks[rank].deadlocked:
		peer.suppliesBefore = append(peer.suppliesBefore, otherSide)
	case peer.deadlocked:
		peer.suppliesAfter = append(peer.suppliesAfter, otherSide)
	}
}

// addStandIn replaces a wait that the format cannot carry by a receive from a rank that it waits for.
func (p *replayPlan) addStandIn(rank int) {
	r := &p.ranks[rank]
	peer := p.standInPeer(rank)
	if peer == rank && !r.deadlocked {
		return
	}
	receive := transfer{peer: peer, tag: standInTag}
	r.waits = append(r.waits, receive)
	p.supply(rank, receive)
	p.addCaveat(rank, caveatStandIn)
}

// standInPeer gives the rank itself if no other will do. A deadlocked rank needs a peer that never acts.
func (p *replayPlan) standInPeer(rank int) int {
	r := &p.ranks[rank]
	for _, peer := range r.waitsFor {
		if p.hasRank(peer) && (!r.deadlocked || p.neverActs(int(peer))) {
			return int(peer)
		}
	}
	return rank
}

// firstInCollective gives nil if no rank waits in a collective over all ranks.
func (p *replayPlan) firstInCollective() *rankPlan {
	for rank := range p.ranks {
		if p.ranks[rank].inCollective() {
			return &p.ranks[rank]
		}
	}
	return nil
}

// barrierBlocksTheSameRanks reports whether a barrier can stand for a collective over all ranks.
func (p *replayPlan) barrierBlocksTheSameRanks() bool {
	first := p.firstInCollective()
	if first == nil {
		return false
	}
	someNeverEnter := false
	for rank := range p.ranks {
		r := &p.ranks[rank]
		switch {
		case r.inCollective():
			likeTheFirst := r.collective == first.collective && r.deadlocked == first.deadlocked
			if !likeTheFirst || len(r.waits) > 0 {
				return false
			}
		case r.deadlocked && !first.deadlocked:
			// A barrier would block the ranks inside, which are not deadlocked.
			return false
		case p.neverActs(rank):
			someNeverEnter = true
		}
	}
	return !first.deadlocked || someNeverEnter
}

// addBarrier lets the ranks outside the collective enter too, unless those inside are deadlocked.
func (p *replayPlan) addBarrier() {
	completes := !p.firstInCollective().deadlocked
	for rank := range p.ranks {
		r := &p.ranks[rank]
		r.entersBarrier = r.inCollective() || completes
		if r.inCollective() {
			p.addCaveat(rank, caveatBarrier)
		}
	}
}
