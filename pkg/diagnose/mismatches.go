package diagnose

import (
	"fmt"

	"github.com/rankscope/rankscope/pkg/mpi"
)

const tagAdvice = "Either a tag is wrong, or the two ranks send and receive in different orders."

// strayMessage finds an unexpected message that a receive would match, but for
// its tag or else its communicator.
func strayMessage(t *thread, wrongTag bool) (receive, message operation, ok bool) {
	for _, op := range t.awaits {
		if op.Kind == mpi.Send || op.Internal || op.Status != mpi.Pending {
			continue
		}
		for c := range t.process.Communicators() {
			comm := &t.process.MPI.Communicators[c]
			if (comm == op.comm) != wrongTag {
				continue
			}
			for i := range comm.Unexpected.Items {
				m := &comm.Unexpected.Items[i]
				samePeer := op.Peer == mpi.Any || m.PeerWorld.IsNumber() && m.PeerWorld == op.PeerWorld
				if !m.Internal && samePeer && m.Tag.IsNumber() && op.Tag != mpi.Unknown && (op.Tag == mpi.Any || op.Tag == m.Tag) != wrongTag {
					return op, operation{m, comm}, true
				}
			}
		}
	}
	return operation{}, operation{}, false
}

func (a *analysis) explainMismatches(involved []*thread) {
	affected := func(wrongTag bool) []*thread {
		return having(involved, func(t *thread) bool {
			_, _, ok := strayMessage(t, wrongTag)
			return ok
		})
	}
	if threads := affected(false); len(threads) > 0 {
		t := threads[0]
		op, m, _ := strayMessage(t, false)
		a.find(CommunicatorMismatch, fmt.Sprintf("%s waits%s for %s on %s, but that message came on %s%s",
			t.name(), t.at(), op.wanted(), communicatorName(op.comm), communicatorName(m.comm), likewise(threads)),
			"A message matches only on the communicator that it was sent on, even if both have the same members.")
	}
	if threads := affected(true); len(threads) > 0 {
		t := threads[0]
		op, m, _ := strayMessage(t, true)
		a.find(TagMismatch, fmt.Sprintf("%s waits%s for %s, but a message from %s with tag %v is waiting%s",
			t.name(), t.at(), op.wanted(), peerName(m.PeerWorld), m.Tag, likewise(threads)),
			tagAdvice)
	} else if threads := having(involved, func(t *thread) bool { _, receive := a.strayReceive(t); return receive != nil }); len(threads) > 0 {
		t := threads[0]
		send, receive := a.strayReceive(t)
		a.find(TagMismatch, fmt.Sprintf("%s waits%s for %s, but %s has posted its receive for tag %v%s",
			t.name(), t.at(), send.wanted(), peerName(send.PeerWorld), receive.Tag, likewise(threads)), tagAdvice)
	}
}

// strayReceive finds a receive that would take a thread's send but for its tag, and that nobody waits for yet.
// One for any sender, or too small for the message, was posted for something else.
func (a *analysis) strayReceive(t *thread) (operation, *mpi.Operation) {
	// A master has a receive for each worker, and all of them times all workers is too many.
	budget := 1000
	for _, send := range t.awaits {
		if send.Kind != mpi.Send || send.Internal {
			continue
		}
		message := a.join.Partner(send.comm, send.Operation)
		if message == nil || message.Kind != mpi.Message || message.Status != mpi.Pending || !message.Bytes.IsNumber() {
			continue
		}
		receives := a.join.Counterpart(send.comm, send.Peer).Receives.Items
		for i := 0; i < len(receives) && budget > 0; i, budget = i+1, budget-1 {
			r := &receives[i]
			if r.Kind == mpi.Receive && r.Status == mpi.Pending && !r.Internal && r.Peer == message.Peer &&
				r.Tag.IsNumber() && r.Tag != message.Tag && r.Bytes.IsNumber() && r.Bytes >= message.Bytes {
				return send, r
			}
		}
	}
	return operation{}, nil
}
