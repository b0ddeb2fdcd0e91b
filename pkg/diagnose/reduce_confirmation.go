package diagnose

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// transportsConfirm reports whether the transports' own state stands in for counts of messages.
//
// Evidence: the requests of each thread are known, and it has stood still long enough for a deadlock. In each of those
// passes its process had emptied every queue in memory that leads to it. Its sockets were read and empty, and they have
// carried no byte. It has no other transport.
func (c *conclusion) transportsConfirm() bool {
	if c.singlePass || len(c.network.links) > 0 {
		return false
	}
	return !slices.ContainsFunc(c.deadlocked, func(t *thread) bool {
		return t.unproven && (len(t.awaits) == 0 || !t.process.hasReceivedAll())
	})
}

// minDrainedPasses is enough where the transports are seen to be empty. A message that was between two queues in one
// pass has shown by the next, and the third is to spare.
const minDrainedPasses = 3

// passesToStandStill is how many equal passes a wait on requests needs, if nothing counts its messages.
func (p *process) passesToStandStill() int {
	if p.hasReceivedAll() {
		return minDrainedPasses
	}
	return minUnchangedPasses
}

// hasReceivedAll compares the last passes.
func (p *process) hasReceivedAll() bool {
	first := len(p.earlier) - (minDrainedPasses - 1)
	if first < 0 || !isDrained(p.sample()) {
		return false
	}
	return !slices.ContainsFunc(p.earlier[first:], func(was *snapshot.Process) bool {
		return !isDrained(was) || carriedBytesDiffer(was, p.sample())
	})
}

func isDrained(p *snapshot.Process) bool {
	socketsWereRead := p.Network != nil && p.Network.Sockets != nil && p.Network.Unseen == ""
	return p.MPI != nil && p.MPI.Info.Drained && socketsWereRead
}

// carriedBytesDiffer is false unless both samples have counted them.
func carriedBytesDiffer(a, b *snapshot.Process) bool {
	carried := func(p *snapshot.Process) uint64 {
		if p.Network == nil || p.Network.Sockets == nil {
			return 0
		}
		return p.Network.Sockets.Carried
	}
	return carried(a) != 0 && carried(b) != 0 && carried(a) != carried(b)
}
