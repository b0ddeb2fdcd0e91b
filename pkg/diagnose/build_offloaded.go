package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// A collective is offloaded if a component may carry it out by a transport of its own.

func (t *thread) usesOwnTransport() bool {
	return t.Call != nil && t.Call.OwnTransport != ""
}

// connectOwnTransport is for a collective in which nothing shows that the waiters are at rest. A member that is not
// in the call may have left it, with its data still on the way.
//
// Evidence: all members begin a communicator's collectives in one order, and the component counts them. So one that
// has begun fewer than a waiter has not entered, and nor has one that is in another call with the same count.
func (b *builder) connectOwnTransport(c *collective) {
	var late, uncounted []int
	for member, rank := range b.peersOf(c.comm).Members() {
		theirs := b.join.Counterpart(c.comm, mpi.Value(member))
		switch {
		case !b.isAbsent(c, rank):
		case theirs == nil || theirs.Offloaded == 0 || c.comm.Offloaded == 0:
			uncounted = append(uncounted, int(rank))
		case hasBegunFewer(theirs.Offloaded, c.comm.Offloaded):
			late = append(late, int(rank))
		case theirs.Offloaded == c.comm.Offloaded && b.rank(rank).staysInOffloadedRivalOf(c):
			late = append(late, int(rank))
		}
	}
	switch {
	case len(late) == 0:
		b.suspectMembers(c, uncounted)
	case c.needsEveryMember() && b.waitersAgreeOnCount(c):
		c.setAbsent(late)
		b.awaitArrival(c)
	default:
		c.setAbsent(late)
		b.suspectMembers(c, late)
	}
}

// staysInOffloadedRivalOf reports whether every pass saw a process in another offloaded collective on the same
// communicator. One pass could have caught a call that the component passes on, and does not count.
func (p *process) staysInOffloadedRivalOf(c *collective) bool {
	isOffloaded := func(was *snapshot.Thread) bool { return was.Call != nil && was.Call.OwnTransport != "" }
	return p != nil && p.hasThread(func(t *thread) bool {
		isRival := t.collective != nil && t.collective.key.comm == c.key.comm
		return isRival && t.countPasses(isOffloaded) > len(p.earlier)
	})
}

// waitersAgreeOnCount tells one collective from two in a row that have the same name.
func (j *job) waitersAgreeOnCount(c *collective) bool {
	return !slices.ContainsFunc(c.waiting, func(t *thread) bool {
		comm := t.communicator()
		return comm == nil || comm.Offloaded != c.comm.Offloaded
	})
}

// whyStepsAreUnseen gives "" if no more is known than that they are.
func (t *thread) whyStepsAreUnseen() string {
	if !t.usesOwnTransport() {
		return ""
	}
	return t.Call.OwnTransport + " may carry it out by a transport of its own, which cannot be read"
}
