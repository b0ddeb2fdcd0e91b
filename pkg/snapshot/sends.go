package snapshot

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// sendKey identifies a send, in terms that both its sender and its receiver know.
type sendKey struct {
	sender       mpi.Value
	communicator string
	request      target.Address
}

// requestKnownToReceiver is the address by which a receiver refers to a send.
func requestKnownToReceiver(send *mpi.Operation) target.Address {
	return cmp.Or(send.SenderRequest, send.Request)
}

func lacksEnvelope(send mpi.Operation) bool {
	// A schedule may have told the peer, and no more.
	return send.Peer == mpi.Unknown || send.Inferred && send.Bytes == mpi.Unknown
}

// completeSends gives each send that does not keep its envelope that of the message which waits at its receiver.
func completeSends(processes []Process, ends messageEnds) {
	incomplete := map[sendKey]*mpi.Operation{}
	for i := range processes {
		collectIncompleteSends(&processes[i], ends, incomplete)
	}
	if len(incomplete) == 0 {
		return
	}
	for i := range processes {
		receiver := &processes[i]
		communicators := receiver.Communicators()
		for c := range communicators {
			completeSendsTo(receiver, &communicators[c], ends, incomplete)
		}
	}
}

// collectIncompleteSends gives the process copies of its sends, because another pass may share them.
func collectIncompleteSends(p *Process, ends messageEnds, incomplete map[sendKey]*mpi.Operation) {
	hasIncomplete := func(comm Communicator) bool { return slices.ContainsFunc(comm.Sends.Items, lacksEnvelope) }
	if !ends.own(p).IsNumber() || !slices.ContainsFunc(p.Communicators(), hasIncomplete) {
		return
	}
	p.MPI = p.MPI.clone()
	for c := range p.MPI.Communicators {
		comm := &p.MPI.Communicators[c]
		comm.Sends.Items = slices.Clone(comm.Sends.Items)
		for i := range comm.Sends.Items {
			if send := &comm.Sends.Items[i]; lacksEnvelope(*send) {
				key := sendKey{sender: ends.own(p), communicator: comm.ID, request: requestKnownToReceiver(send)}
				incomplete[key] = send
			}
		}
	}
}

// completeSendsTo completes the sends whose messages are in one receiver's unexpected queue.
func completeSendsTo(receiver *Process, comm *Communicator, ends messageEnds, incomplete map[sendKey]*mpi.Operation) {
	for _, message := range comm.Unexpected.Items {
		sender := ends.peer(receiver, comm, &message)
		send := incomplete[sendKey{sender: sender, communicator: comm.ID, request: message.SenderRequest}]
		if send == nil {
			continue
		}
		if tagDiffers := send.Tag != mpi.Unknown && send.Tag != message.Tag; tagDiffers {
			continue
		}
		claim := send.Claim
		if claim != nil && claim.Bytes == message.Bytes && message.Mode != mpi.Synchronous {
			send.Count = claim.Count
			send.Datatype = claim.Datatype
			send.Buffer = claim.Buffer
		}
		send.Claim = nil
		send.Envelope = mpi.Envelope{
			Peer:      mpi.Value(comm.Rank),
			PeerWorld: receiver.Rank,
			Tag:       message.Tag,
			Bytes:     message.Bytes,
		}
		if isOfAnotherWorld := message.PeerWorld == mpi.Unknown; isOfAnotherWorld {
			send.PeerWorld = mpi.Unknown
		}
		send.Internal = message.Internal
		send.Mode = cmp.Or(send.Mode, message.Mode)
		send.Inferred = true
	}
}
