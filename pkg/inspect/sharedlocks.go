package inspect

// This file finds the owners of locks that processes share. A lock holds the id by which its owner knows itself, and
// ranks in pid namespaces of their own all have the same few ids.

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/procfs"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// threadOnHost is a thread's id, as some pid namespace has it.
type threadOnHost struct {
	host string
	id   int
}

// namesakes has the threads that know themselves by each id.
type namesakes map[threadOnHost][]*snapshot.Thread

// findOwnersOfSharedLocks corrects the waits of a pass, whose processes parallel the members. Each was read by
// itself, and so has taken a thread of its own for the owner if the id fits.
func (c *capture) findOwnersOfSharedLocks(processes []snapshot.Process) {
	hasWaiter := func(p snapshot.Process) bool { return slices.ContainsFunc(p.Threads, awaitsSharedLock) }
	if !slices.ContainsFunc(processes, hasWaiter) {
		return
	}
	threads := namesakes{}
	awaited := map[*snapshot.Thread]threadOnHost{}
	for i := range processes {
		p := &processes[i]
		ownIDs := c.members[i].ownIDs(p)
		for n := range p.Threads {
			thread := &p.Threads[n]
			self := threadOnHost{host: p.Host, id: ownIDs[thread.ID]}
			threads[self] = append(threads[self], thread)
			if awaitsSharedLock(*thread) {
				recorded := cmp.Or(ownIDs[thread.Wait.Thread], thread.Wait.Thread)
				awaited[thread] = threadOnHost{host: p.Host, id: recorded}
				if self.id != thread.ID {
					// An inner id must not pass for one of ours.
					thread.Wait.Thread = 0
				}
			}
		}
	}
	for waiter, owner := range awaited {
		isUnlikely := func(other *snapshot.Thread) bool { return other.Helper || awaited[other] == owner }
		chooseOwner(waiter, threads[owner], isUnlikely)
	}
}

func awaitsSharedLock(thread snapshot.Thread) bool {
	return thread.Wait != nil && thread.Wait.Shared && thread.Wait.Thread != 0
}

// ownIDs gives the id by which each thread of a sample knows itself. The kernel writes those into a core.
func (m *member) ownIDs(sample *snapshot.Process) map[int]int {
	ids := make(map[int]int, len(sample.Threads))
	for _, thread := range sample.Threads {
		ids[thread.ID] = thread.ID
		if m.process == nil || !m.process.runsHere() {
			continue
		}
		if nested, _ := procfs.NestedPIDs(thread.ID); len(nested) > 0 {
			ids[thread.ID] = nested[len(nested)-1]
		}
	}
	return ids
}

// chooseOwner takes the threads that have the recorded id. Of several, it takes the only likely one.
func chooseOwner(waiter *snapshot.Thread, candidates []*snapshot.Thread, isUnlikely func(*snapshot.Thread) bool) {
	wait := waiter.Wait
	switch len(candidates) {
	case 0:
		// The owner is not of the job.
	case 1:
		wait.Thread = candidates[0].ID
	default:
		likely := slices.DeleteFunc(slices.Clone(candidates), isUnlikely)
		wait.Thread = 0
		if len(likely) == 1 && likely[0].ID != waiter.ID {
			wait.Thread = likely[0].ID
			wait.Inferred = true
		}
	}
}
