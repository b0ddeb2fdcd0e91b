package simjob

import (
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// mpichPasses is how many equal passes confirm a deadlock where no message is counted.
const mpichPasses = 3

// mpichAllreduceTag is the one that MPICH uses inside MPI_Allreduce.
const mpichAllreduceTag = 14

// skippedCollectiveOnMPICH has a library that counts no messages, and shows instead that its transports are empty.
func skippedCollectiveOnMPICH(r *rank) {
	skippedCollective(r)
	// MPICH has one helper thread.
	r.Threads = r.Threads[:2]
	r.Network = &snapshot.Network{Sockets: &snapshot.Sockets{Namespace: 4026531840}}

	info := &r.MPI.Info
	info.Implementation = "MPICH"
	info.Transport = "ch4:ucx"
	info.Activity = mpi.Value(3*rounds + r.node.random.IntN(rounds))
	info.Drained = true
	r.MPI.Communicators[1].ID = "16"
	for i := range r.MPI.Communicators {
		comm := &r.MPI.Communicators[i]
		comm.Counted = false
		comm.Channels = nil
		comm.Posted = 0
		asInMPICH(comm.Receives.Items)
		asInMPICH(comm.Unexpected.Items)
	}
}

func asInMPICH(operations []mpi.Operation) {
	for i := range operations {
		operations[i].Tag = mpichAllreduceTag
		operations[i].Sequence = mpi.Unknown
	}
}
