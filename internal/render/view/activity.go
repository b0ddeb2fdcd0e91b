package view

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/waits"
	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// ActivityGroup is the processes that a sample shows doing the same.
type ActivityGroup struct {
	// Activity is an MPI call, or else what the main thread does.
	Activity string
	Members  Members
	// Depths adds up the members' queues.
	Depths timeline.QueueDepths
}

// GroupByActivity has the largest group first.
func GroupByActivity(s *snapshot.Snapshot, o Options) []*ActivityGroup {
	var groups orderedMap[string, ActivityGroup]
	for _, process := range o.Listed(s.United()) {
		activity := activityOf(process)
		group := groups.at(activity)
		if len(group.Members) == 0 {
			group.Activity = activity
			group.Depths = timeline.UnknownDepths()
		}
		group.Members.add(process)
		group.Depths.Add(timeline.DepthsOf(process))
	}
	slices.SortStableFunc(groups.values, func(a, b *ActivityGroup) int {
		return cmp.Compare(len(b.Members), len(a.Members))
	})
	return groups.values
}

func activityOf(process *snapshot.Process) string {
	if len(process.Threads) == 0 || process.State == snapshot.Stopped {
		return "(" + string(process.State) + ")"
	}
	for _, thread := range process.Threads {
		if thread.Call != nil && !thread.Helper {
			return cmp.Or(thread.Call.Name, "in MPI")
		}
	}
	if thread := DistributedCall(process); thread != nil {
		return thread.Distributed.Name
	}
	main := process.OpenMP.Thread(process.Threads[0].ID)
	waitsInOpenMP := waits.OfOpenMP(process.OpenMP, main).WaitsInProcess()
	if main != nil && (waitsInOpenMP || process.MPI == nil) {
		return "omp " + string(main.State)
	}
	return "outside MPI"
}
