package mpich

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// awaitRemoteLeader makes up the entry that a leader in MPI_Intercomm_create does not have from 5.0 on. The two leaders
// then talk through the network's transport, even on one node, and make no request.
//
// Evidence: the transport holds a receive that is to set a flag in this call's frames. Its sender is the remote leader,
// who may be any member of the job if the arguments are lost.
func (w *waiter) awaitRemoteLeader() {
	entry, found := w.receiveOfFrames()
	if !found {
		return
	}
	table := w.communicators()
	e := envelope{comm: table.byHandle[WorldHandle], context: collectiveBit, peer: mpi.Unknown, tag: mpi.Unknown}
	if handle, known := w.handleArgument(w.facts.Bridge); known && table.byHandle[handle] != nil {
		e.comm = table.byHandle[handle]
		e.peer = w.findRemoteLeader(e.comm)
	} else if slices.ContainsFunc(table.listed, reachesOtherJob) {
		return
	}
	op := newOperation(mpi.Receive, e)
	if op == nil {
		return
	}
	op.Inferred = true
	op.Sequence = entry.Sequence
	op.Request = entry.UserData
	set := w.requests()
	set.operations = append(set.operations, op)
	w.awaits.add(op.Request)
}

func (w *waiter) findRemoteLeader(bridge *communicator) mpi.Value {
	if rank, known := w.intArgument(w.facts.RemoteLeader); known && rank >= 0 && int(rank) < bridge.Peers().Size() {
		return mpi.Value(rank)
	}
	return mpi.Unknown
}

// receiveOfFrames finds an unmatched receive whose user data lies on the call's part of the stack.
func (w *waiter) receiveOfFrames() (transport.Entry, bool) {
	lowest := w.found.Frames[0].SP
	highest := w.found.Frames[len(w.found.Frames)-1].CFA
	for _, matcher := range w.network.matchers {
		queues, _ := matcher.Entries()
		for _, entry := range queues.Receives {
			if entry.Status == mpi.Pending && entry.UserData >= lowest && entry.UserData < highest {
				return entry, true
			}
		}
	}
	return transport.Entry{}, false
}
