package diagnose

import (
	"fmt"
	"iter"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

const (
	adviceOnTags          = "Either a tag is wrong, or the two ranks send and receive in different orders."
	adviceOnCommunicators = "A message matches only on the communicator that it was sent on, " +
		"even if both have the same members."
)

// nearMiss is an operation that a thread awaits, and one of the other side that all but matches it.
type nearMiss struct {
	awaited operation
	other   operation
}

// findNearMisses returns the threads for which find succeeds, and what it found for the first of them.
func findNearMisses(involved []*thread, find func(*thread) (nearMiss, bool)) ([]*thread, nearMiss) {
	threads := having(involved, func(t *thread) bool {
		_, found := find(t)
		return found
	})
	if len(threads) == 0 {
		return nil, nearMiss{}
	}
	miss, _ := find(threads[0])
	return threads, miss
}

func (w *writer) explainCommunicatorMismatch(involved []*thread) {
	threads, miss := findNearMisses(involved, messageOnOtherCommunicator)
	if len(threads) == 0 {
		return
	}
	t := threads[0]
	summary := fmt.Sprintf("%s waits%s for %s on %s, but that message came on %s%s",
		t.name(), t.at(), miss.awaited.wanted(),
		communicatorName(miss.awaited.comm), communicatorName(miss.other.comm), likewise(threads))
	w.addFinding(CommunicatorMismatch, summary, adviceOnCommunicators)
}

// explainTagMismatch tells it from the receiver's side if a receiver waits, and else from the sender's.
func (w *writer) explainTagMismatch(involved []*thread) {
	if threads, miss := findNearMisses(involved, messageWithOtherTag); len(threads) > 0 {
		t := threads[0]
		summary := fmt.Sprintf("%s waits%s for %s, but a message from %s with tag %v is waiting%s",
			t.name(), t.at(), miss.awaited.wanted(), peerName(miss.other.PeerWorld), miss.other.Tag, likewise(threads))
		w.addFinding(TagMismatch, summary, adviceOnTags)
		return
	}
	if threads, miss := findNearMisses(involved, w.receiveWithOtherTag); len(threads) > 0 {
		t := threads[0]
		summary := fmt.Sprintf("%s waits%s for %s, but %s has posted its receive for tag %v%s",
			t.name(), t.at(), miss.awaited.wanted(),
			peerName(miss.awaited.PeerWorld), miss.other.Tag, likewise(threads))
		w.addFinding(TagMismatch, summary, adviceOnTags)
	}
}

// messageWithOtherTag finds an unexpected message that one of a thread's receives would match but for its tag.
func messageWithOtherTag(t *thread) (nearMiss, bool) {
	for _, receive := range t.awaits {
		for message := range receive.candidatesOn(receive.comm) {
			if !receive.acceptsTag(message.Tag) {
				return nearMiss{awaited: receive, other: message}, true
			}
		}
	}
	return nearMiss{}, false
}

// messageOnOtherCommunicator finds one that would match but for its communicator.
func messageOnOtherCommunicator(t *thread) (nearMiss, bool) {
	comms := t.process.Communicators()
	for _, receive := range t.awaits {
		for i := range comms {
			if &comms[i] == receive.comm {
				continue
			}
			if message, found := receive.matchOn(&comms[i]); found {
				return nearMiss{awaited: receive, other: message}, true
			}
		}
	}
	return nearMiss{}, false
}

// matchOn finds an unexpected message that a receive would match, if it were posted on a communicator.
func (op operation) matchOn(comm *snapshot.Communicator) (operation, bool) {
	for message := range op.candidatesOn(comm) {
		if op.acceptsTag(message.Tag) {
			return message, true
		}
	}
	return operation{}, false
}

// candidatesOn yields the application's unexpected messages on a communicator that are from the right sender for a
// receive, and whose tags are known. It yields none for any other operation.
func (op operation) candidatesOn(comm *snapshot.Communicator) iter.Seq[operation] {
	return func(yield func(operation) bool) {
		if !op.isUnmatchedUserReceive() {
			return
		}
		for i := range comm.Unexpected.Items {
			message := &comm.Unexpected.Items[i]
			isCandidate := !message.Internal && message.Tag.IsNumber() && op.acceptsSender(message.PeerWorld)
			if isCandidate && !yield(operation{Operation: message, comm: comm}) {
				return
			}
		}
	}
}

func (op operation) isUnmatchedUserReceive() bool {
	return op.Kind != mpi.Send && !op.Internal && op.Status == mpi.Pending && op.Tag != mpi.Unknown
}

func (op operation) acceptsSender(world mpi.Value) bool {
	return op.Peer == mpi.Any || (world.IsNumber() && world == op.PeerWorld)
}

func (op operation) acceptsTag(tag mpi.Value) bool {
	return op.Tag == mpi.Any || op.Tag == tag
}

// receiveWithOtherTag finds a receive that would take one of a thread's sends but for its tag, and that nobody need
// wait for yet.
func (j *job) receiveWithOtherTag(t *thread) (nearMiss, bool) {
	// A master has a receive for each worker, and all of them times all workers is too many to look at.
	budget := 1000
	for _, send := range t.awaits {
		if send.Kind != mpi.Send || send.Internal {
			continue
		}
		message := j.join.Partner(send.comm, send.Operation)
		if !isUnmatchedMessage(message) || !message.Bytes.IsNumber() {
			continue
		}
		theirs := j.join.Counterpart(send.comm, send.Peer)
		receives := theirs.Receives.Items[:min(budget, len(theirs.Receives.Items))]
		budget -= len(receives)
		for i := range receives {
			if differsOnlyInTag(&receives[i], message) {
				return nearMiss{awaited: send, other: operation{Operation: &receives[i], comm: theirs}}, true
			}
		}
	}
	return nearMiss{}, false
}

// differsOnlyInTag leaves out a receive from any sender, and one too small for the message. Those were posted for
// something else.
func differsOnlyInTag(receive, message *mpi.Operation) bool {
	isUnmatched := receive.Kind == mpi.Receive && receive.Status == mpi.Pending && !receive.Internal
	otherTag := receive.Tag.IsNumber() && receive.Tag != message.Tag
	hasRoom := receive.Bytes.IsNumber() && receive.Bytes >= message.Bytes
	return isUnmatched && receive.Peer == message.Peer && otherTag && hasRoom
}
