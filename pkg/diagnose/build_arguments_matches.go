package diagnose

import "github.com/rankscope/rankscope/pkg/mpi"

// findMatchingCalls has a thread of each send and receive that are not known to differ. Such a pair is a transfer,
// however long it takes.
func (j *job) findMatchingCalls(threads []*thread) map[*thread]bool {
	matched := map[*thread]bool{}
	// vagueTags are those of the receives whose source is not one known rank.
	vagueTags := map[mpi.Value]bool{}
	for _, t := range threads {
		for _, receive := range t.ownMessages(mpi.Receive) {
			if !receive.peerWorld.IsNumber() {
				vagueTags[receive.Tag] = true
			}
			matched[t] = matched[t] || j.peerMayMatch(t, receive, mpi.Send)
		}
	}
	for _, t := range threads {
		for _, send := range t.ownMessages(mpi.Send) {
			matchesVaguely := !send.peerWorld.IsNumber() && mayBeAmong(send.Tag, vagueTags)
			matched[t] = matched[t] || matchesVaguely || j.peerMayMatch(t, send, mpi.Receive)
		}
	}
	return matched
}

func mayBeAmong(tag mpi.Value, tags map[mpi.Value]bool) bool {
	if !tag.IsNumber() {
		return len(tags) > 0
	}
	return tags[tag] || tags[mpi.Any] || tags[mpi.Unknown]
}

// peerMayMatch reports whether the peer of a thread's message is in a call that could be its other half.
func (j *job) peerMayMatch(t *thread, own transfer, otherKind mpi.Kind) bool {
	_, found := j.otherHalf(t, own, otherKind, func(other transfer) bool {
		return own.mayShareTag(other) && own.mayShareCommunicator(other)
	})
	return found
}

// otherHalf finds a message of the peer's call that may be with a thread's rank, and passes a test.
func (j *job) otherHalf(t *thread, own transfer, kind mpi.Kind, test func(transfer) bool) (transfer, bool) {
	peer := j.rank(own.peerWorld)
	if peer == nil {
		return transfer{}, false
	}
	for i := range peer.threads {
		for _, other := range peer.threads[i].ownMessages(kind) {
			if other.mayBeWith(t.process.Rank) && test(other) {
				return other, true
			}
		}
	}
	return transfer{}, false
}
