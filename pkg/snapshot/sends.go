package snapshot

import (
	"cmp"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// knownAs is the name by which a receiver refers to a send.
func knownAs(send *mpi.Operation) target.Address { return cmp.Or(send.SenderRequest, send.Request) }

// completeSends gives each send that does not keep its envelope that of the message which waits at its receiver.
func completeSends(processes []Process) {
	type key struct {
		sender mpi.Value
		comm   string
		send   target.Address
	}
	lacking := map[key]*mpi.Operation{}
	each := func(visit func(*Process, *Communicator)) {
		for i := range processes {
			for c := range processes[i].Communicators() {
				visit(&processes[i], &processes[i].MPI.Communicators[c])
			}
		}
	}
	each(func(p *Process, comm *Communicator) {
		for i := range comm.Sends.Items {
			if send := &comm.Sends.Items[i]; send.Peer == mpi.Unknown && p.Rank.IsNumber() {
				lacking[key{p.Rank, comm.ID, knownAs(send)}] = send
			}
		}
	})
	if len(lacking) == 0 {
		return
	}
	each(func(p *Process, comm *Communicator) {
		for _, message := range comm.Unexpected.Items {
			send := lacking[key{message.PeerWorld, comm.ID, message.SenderRequest}]
			if send == nil || send.Tag != mpi.Unknown && send.Tag != message.Tag {
				continue
			}
			if claim := send.Claim; claim != nil && claim.Bytes == message.Bytes && message.Mode != mpi.Synchronous {
				send.Count, send.Datatype, send.Buffer = claim.Count, claim.Datatype, claim.Buffer
			}
			send.Envelope = mpi.Envelope{Peer: mpi.Value(comm.Rank), PeerWorld: p.Rank, Tag: message.Tag, Bytes: message.Bytes}
			send.Internal, send.Inferred, send.Mode, send.Claim = message.Internal, true, cmp.Or(send.Mode, message.Mode), nil
		}
	})
}
