package snapshot

import (
	"cmp"
	"slices"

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
	lacks := func(send mpi.Operation) bool { return send.Peer == mpi.Unknown }
	for i := range processes {
		p := &processes[i]
		if !p.Rank.IsNumber() || !slices.ContainsFunc(p.Communicators(), func(comm Communicator) bool { return slices.ContainsFunc(comm.Sends.Items, lacks) }) {
			continue
		}
		// Another pass may share these.
		p.MPI = &MPI{p.MPI.Info, p.MPI.Outcome, slices.Clone(p.MPI.Communicators)}
		for c := range p.MPI.Communicators {
			comm := &p.MPI.Communicators[c]
			comm.Sends.Items = slices.Clone(comm.Sends.Items)
			for j, send := range comm.Sends.Items {
				if lacks(send) {
					lacking[key{p.Rank, comm.ID, knownAs(&send)}] = &comm.Sends.Items[j]
				}
			}
		}
	}
	if len(lacking) == 0 {
		return
	}
	vouch := func(p *Process, comm *Communicator) {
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
	}
	for i := range processes {
		for c := range processes[i].Communicators() {
			vouch(&processes[i], &processes[i].MPI.Communicators[c])
		}
	}
}
