package inspect

// This file reads the counters that tell what a process lacks: a processor, or memory.

import (
	"time"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// addLoad reads the counters only about twice a second, since their change over a shorter time means nothing.
func (s *sample) addLoad() {
	const pause = 400 * time.Millisecond
	if !s.inspector.readsLoad || s.onlyStacks || !s.runsHere() || time.Since(s.loadReadAt) < pause {
		return
	}
	s.loadReadAt = time.Now()
	pid := s.result.PID
	paging := procfs.ReadPaging(pid)
	load := &snapshot.ProcessLoad{
		Time:         s.loadReadAt,
		MajorFaults:  paging.MajorFaults,
		SwappedBytes: paging.SwappedBytes,
	}
	for _, thread := range s.result.Threads {
		if thread.Helper {
			continue
		}
		use := snapshot.CoreUse{Cores: procfs.AllowedCores(pid, thread.ID)}
		use.Ran, use.Queued = procfs.SchedulerTimes(pid, thread.ID)
		if use.Ran > 0 {
			load.Threads = append(load.Threads, snapshot.ThreadLoad{ID: thread.ID, CoreUse: use})
		}
	}
	s.result.Load = load
}
