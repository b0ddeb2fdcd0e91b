package snapshot

import (
	"time"

	"github.com/rankscope/rankscope/pkg/mpi"
)

// Distributed is the state of PyTorch's torch.distributed in a process. The threads of its back end are helpers.
type Distributed struct {
	// Backend is "gloo" or "NCCL", or is empty.
	Backend string
	// Pending says that the back end is in a collective. The thread that has started it need not be waiting for it.
	Pending bool
	// Steps changes whenever a collective starts, advances or ends.
	Steps uint32
	// CPUTime is that of the back end's threads.
	CPUTime time.Duration
}

// DistributedCall is a thread's wait in torch.distributed.
type DistributedCall struct {
	// Name is that of the function, such as "all_reduce", or is "Work.wait", "Future.wait" or "backward".
	Name string
	// AllRanks says that its group has every rank of the job.
	AllRanks bool
	// Peers are the members of a smaller group, or the one peer of a send or a receive. It is nil if that is not known.
	Peers *mpi.Group
}
