package libgomp

import (
	"slices"

	"github.com/rankscope/rankscope/pkg/ompd"
)

// Flags in a barrier's generation. The count lies above them.
const (
	taskPending    = 1
	waitingForTask = 2
	cancelled      = 4
	generationStep = 8
)

// confirmBarriers compares the threads that seem to wait with the barrier's own
// counts. If they differ, some have been released and have not woken yet.
func (s *sample) confirmBarriers() {
	type barrier struct {
		region ompd.RegionID
		kind   ompd.BarrierKind
	}
	arrived := map[barrier]uint32{}
	for _, t := range s.threads {
		arrived[barrier{region: t.Region, kind: t.Barrier}]++
	}
	mayBeResetting := slices.ContainsFunc(s.threads, (*thread).runsRuntime)
	for _, t := range s.threads {
		if t.State == ompd.Barrier {
			s.checkBarrierCounts(s.Region(t.Region), mayBeResetting)
			s.confirmBarrier(t, arrived[barrier{region: t.Region, kind: t.Barrier}])
		}
	}
}

// confirmBarrier sets whether a thread is held.
//
// Evidence: the barrier counts just the arrivals that are seen, or says that it waits for tasks and has some. It is not
// cancelled, and offers no task. A thread that has arrived and now runs a signal handler spoils the count.
func (s *sample) confirmBarrier(t *thread, arrived uint32) {
	f := s.Fields.Team
	region := s.Region(t.Region)
	team := s.At(region.Address)
	size := uint32(len(region.Members))
	generation := team.Uint32(f.Generation)
	awaited := team.Uint32(f.Awaited)
	if t.Barrier == ompd.FinalBarrier {
		awaited = team.Uint32(f.AwaitedFinal)
	}
	t.Progress = uint64(generation/generationStep) + 1
	switch {
	case t.Barrier == ompd.StartBarrier:
		t.Held = region.Members[size-1].Lost
	case generation&(taskPending|cancelled) == 0:
		// The last thread to arrive resets the count, and then all wait for the tasks.
		awaitsTasks := generation&waitingForTask != 0 && team.Uint32(f.TaskCount) > 0
		t.Held = arrived == size-awaited || awaitsTasks
	}
}
