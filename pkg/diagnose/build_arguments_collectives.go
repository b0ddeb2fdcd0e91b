package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// groupByCollectiveCall makes collectives of the threads that are judged by their arguments. All that are in one call,
// on communicators that are not known, make one.
func (b *builder) groupByCollectiveCall() {
	byKey := map[collectiveKey]*collective{}
	var made []*collective
	for _, t := range b.byArguments.threads {
		own, found := t.inferred.soleCollective()
		if !found {
			continue
		}
		key := collectiveKey{call: own.Call}
		if own.comm != nil {
			key.comm = own.comm.Key()
		}
		if byKey[key] == nil {
			byKey[key] = &collective{key: key, call: calls.Lookup(own.Call), spelling: own.Call, comm: own.comm}
			made = append(made, byKey[key])
		}
		t.collective = byKey[key]
		t.collective.waiting = append(t.collective.waiting, t)
	}
	for _, c := range made {
		b.findAbsentByArguments(c)
	}
	b.collectives = append(b.collectives, made...)
}

func (b *builder) findAbsentByArguments(c *collective) {
	own, _ := c.waiting[0].inferred.soleCollective()
	members := &b.worldOf(c.waiting[0].process).unread
	if c.comm != nil {
		members = c.comm
	}
	var absent []int
	var senders, ofLiving []*node
	for _, rank := range b.peersOf(members).Members() {
		if !rank.IsNumber() {
			c.hasMemberInOtherJob = true
			continue
		}
		if p := b.rank(rank); p != nil && p.mayTakePartIn(own) {
			continue
		}
		absent = append(absent, int(rank))
		senders = append(senders, b.senderOf(rank))
		if !b.isGone(rank) {
			ofLiving = append(ofLiving, b.senderOf(rank))
		}
	}
	c.setAbsent(absent)
	isIntracommunicator := c.comm != nil && c.comm.Remote == snapshot.NoGroup
	c.absenceIsGuess = !isIntracommunicator || !c.call.Synchronizes()
	switch {
	case len(absent) == 0:
		c.arrival = b.byArguments.likelyRank
	case !c.absenceIsGuess:
		c.arrival = b.allOf(senders)
	case len(ofLiving) > 0:
		// A rank that is gone may have done its part, or be no member.
		c.arrival = b.anyOf(ofLiving)
	default:
		c.arrival = b.anyOf(senders)
	}
}

// mayTakePartIn reports whether a rank is in a collective's call, and not known to be on another communicator.
func (p *process) mayTakePartIn(own transfer) bool {
	return p.hasThread(func(t *thread) bool {
		if t.Call == nil {
			return false
		}
		if t.inferred != nil {
			if theirs, found := t.inferred.soleCollective(); found {
				return theirs.Call == own.Call && theirs.mayShareCommunicator(own)
			}
		}
		return calls.Plain(t.Call.Name) == own.Call || calls.Plain(t.Call.Inner) == own.Call
	})
}

// needOfCollectiveCall takes a thread that is judged by its arguments.
//
// Evidence: no member leaves a collective that synchronizes before all have entered. So one that is elsewhere, while
// those inside stand still, has not entered.
func (b *builder) needOfCollectiveCall(t *thread) *node {
	c := t.collective
	if t.inferred.isSure && !c.absenceIsGuess && len(c.absent) > 0 {
		return c.arrival
	}
	return b.blamedOn(c.arrival)
}

// hasSeveralRoots reports whether the members of an intracommunicator name different roots.
func (c *collective) hasSeveralRoots() bool {
	if c.severalRoots == nil {
		c.severalRoots = new(c.comm != nil && c.comm.Remote == snapshot.NoGroup && nameSeveralRoots(c.waiting))
	}
	return *c.severalRoots
}

func nameSeveralRoots(threads []*thread) bool {
	first := mpi.Unknown
	return slices.ContainsFunc(threads, func(t *thread) bool {
		if !first.IsNumber() {
			first = t.root()
		}
		return t.root().IsNumber() && t.root() != first
	})
}
