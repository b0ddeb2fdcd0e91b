package calls

import "strings"

// TorchClass says for whom a call of torch.distributed waits.
type TorchClass uint8

// The classes.
const (
	// TorchUnknown may stand for any collective.
	TorchUnknown TorchClass = iota
	// TorchRooted is a collective that some members can leave before others have entered it.
	TorchRooted
	// TorchSynchronizing ends only when every member of its group has entered it.
	TorchSynchronizing
	// TorchSend and TorchReceive wait for one peer.
	TorchSend
	TorchReceive
)

// The names of the waits of torch.distributed that are no functions of that module.
const (
	TorchWorkWait   = "Work.wait"
	TorchFutureWait = "Future.wait"
	// TorchBackward is DistributedDataParallel's wait for the gradients of all ranks.
	TorchBackward = "backward"
)

// OfTorch goes by the start of a name, which the variants of a call share, as in all_gather_object.
func OfTorch(name string) TorchClass {
	startsWith := func(prefixes ...string) bool {
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				return true
			}
		}
		return false
	}
	switch {
	case startsWith("all_", "reduce_scatter", "barrier", "monitored_barrier", "init_process_group", TorchBackward):
		return TorchSynchronizing
	case startsWith("broadcast", "reduce", "gather", "scatter", "new_"):
		return TorchRooted
	case startsWith("send", "isend"):
		return TorchSend
	case startsWith("recv", "irecv"):
		return TorchReceive
	default:
		return TorchUnknown
	}
}

// IsPointToPoint is false for a collective.
func (c TorchClass) IsPointToPoint() bool { return c == TorchSend || c == TorchReceive }
