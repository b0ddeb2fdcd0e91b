package snapshot

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// Over libfabric, MPICH keeps no size for a synchronous send whose data has left, and the message does not name its
// send. But the messages of one route are in the order of their sends.

// sendRoute is what a synchronous send and its message both know. It is between world ranks.
type sendRoute struct {
	sender, receiver mpi.Value
	communicator     string
	tag              mpi.Value
}

func isAddressedSynchronous(op *mpi.Operation) bool {
	return op.Mode == mpi.Synchronous && op.Status == mpi.Pending && op.Peer.IsNumber() && op.Tag.IsNumber()
}

func lacksOnlySize(send mpi.Operation) bool {
	return isAddressedSynchronous(&send) && send.Bytes == mpi.Unknown
}

// completeSizes gives each such send the size of its message, if every one on its route has a message waiting.
func completeSizes(processes []Process, ends messageEnds) {
	sends := map[sendRoute][]*mpi.Operation{}
	for i := range processes {
		collectSynchronousSends(&processes[i], ends, sends)
	}
	if len(sends) == 0 {
		return
	}
	sizes := map[sendRoute][]mpi.Value{}
	for i := range processes {
		collectSynchronousSizes(&processes[i], ends, sizes)
	}
	for route, list := range sends {
		if len(list) != len(sizes[route]) {
			continue
		}
		for i, send := range list {
			if send.Bytes == mpi.Unknown {
				send.Bytes = sizes[route][i]
				send.Inferred = true
			}
		}
	}
}

// collectSynchronousSends gives the process copies of its sends, because another pass may share them.
func collectSynchronousSends(p *Process, ends messageEnds, sends map[sendRoute][]*mpi.Operation) {
	lacksSizes := func(comm Communicator) bool { return slices.ContainsFunc(comm.Sends.Items, lacksOnlySize) }
	if !p.Rank.IsNumber() || !slices.ContainsFunc(p.Communicators(), lacksSizes) {
		return
	}
	p.MPI = p.MPI.clone()
	for c := range p.MPI.Communicators {
		comm := &p.MPI.Communicators[c]
		comm.Sends.Items = slices.Clone(comm.Sends.Items)
		for i := range comm.Sends.Items {
			if send := &comm.Sends.Items[i]; isAddressedSynchronous(send) {
				receiver := ends.peer(p, comm, send)
				route := sendRoute{sender: ends.own(p), receiver: receiver, communicator: comm.ID, tag: send.Tag}
				sends[route] = append(sends[route], send)
			}
		}
	}
}

func collectSynchronousSizes(p *Process, ends messageEnds, sizes map[sendRoute][]mpi.Value) {
	for _, comm := range p.Communicators() {
		for i := range comm.Unexpected.Items {
			if message := &comm.Unexpected.Items[i]; isAddressedSynchronous(message) {
				sender := ends.peer(p, &comm, message)
				route := sendRoute{sender: sender, receiver: ends.own(p), communicator: comm.ID, tag: message.Tag}
				sizes[route] = append(sizes[route], message.Bytes)
			}
		}
	}
}
