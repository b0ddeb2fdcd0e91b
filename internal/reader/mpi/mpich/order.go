package mpich

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// orderDeviceQueues puts the operations in the order of the device's queues, in which each links to the next.
func (r *library) orderDeviceQueues(set *requestSet) {
	if !r.layout.Fields.Request.Next.Present {
		return
	}
	distances, hasCycle := distancesToTail(set.operations)
	slices.SortStableFunc(set.operations, func(a, b *operation) int { return cmp.Compare(distances[b], distances[a]) })
	// ch3 has one queue of each kind. ch4 has one for each virtual interface.
	tails := max(countTails(set.operations, mpi.Receive), countTails(set.operations, mpi.Message))
	if hasCycle || r.usesCH3() && tails > 1 {
		set.distrust(implausible(r.layout.Fields.Request.Next.Name))
	}
}

// distancesToTail counts the entries from each operation to the end of its queue, itself included.
func distancesToTail(operations []*operation) (distances map[*operation]int, hasCycle bool) {
	const onPath = -1
	byRequest := make(map[target.Address]*operation, len(operations))
	for _, op := range operations {
		byRequest[op.Request] = op
	}
	distances = make(map[*operation]int, len(operations))
	for _, op := range operations {
		// Follow the links up to the tail, or to an entry whose distance is known.
		var path []*operation
		entry := op
		for entry != nil && distances[entry] == 0 {
			distances[entry] = onPath
			path = append(path, entry)
			entry = byRequest[entry.next]
		}
		beyond := distances[entry]
		if beyond == onPath {
			// A send that is in no queue keeps a stale link.
			hasCycle = hasCycle || entry.Kind != mpi.Send
			beyond = 0
		}
		for i, passed := range path {
			distances[passed] = beyond + len(path) - i
		}
	}
	return distances, hasCycle
}

func countTails(operations []*operation, kind mpi.Kind) int {
	tails := 0
	for _, op := range operations {
		if op.Kind == kind && op.Status == mpi.Pending && op.next == 0 {
			tails++
		}
	}
	return tails
}

// interleave merges the queue of shared memory with the network's, so that the order of each holds.
// Wildcard receives are in both.
func interleave(shared, network []*operation) []*operation {
	position := make(map[*operation]int, len(shared))
	for i, op := range shared {
		position[op] = i
	}
	var merged []*operation
	taken := 0
	for _, op := range network {
		i, inBoth := position[op]
		switch {
		case !inBoth:
			merged = append(merged, op)
		case i >= taken:
			merged = append(merged, shared[taken:i+1]...)
			taken = i + 1
		}
	}
	return append(merged, shared[taken:]...)
}
