package libomp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// readWaits takes the kind of each wait from the stack, and from the runtime's counters whether it still holds.
func (l *look) readWaits() {
	for _, t := range l.threads {
		region := l.Region(t.Region)
		if region == nil || t.Task == 0 {
			continue
		}
		l.stacks.PlaceRegions(l.State, t.Thread, t.frames, t.visits)
		if visit := l.Current(t.Thread, t.visits); visit != nil {
			l.readWait(t, region, visit)
		}
		if t.Barrier == "" && l.Task(t.Task).Explicit {
			t.Barrier = openmp.ArrivedAt(l.State, t.Thread, t.visits, !l.at(l.Task(t.Task).Address).Inner(l.fields.Task.Flags).Bool(l.fields.Flags.Undeferred))
		}
	}
	l.holdForTasks()
	l.stacks.InferOwners(l.State, l.traces)
}

func (l *look) readWait(t *thread, region *ompd.Region, visit *openmp.Visit) {
	f, current := l.fields, l.Task(t.Task)
	record := l.at(current.Address)
	switch construct := visit.Construct; {
	case construct.LockKind() != "":
		l.awaitLock(t, visit)
	case construct == openmp.Ordered:
		t.State = ompd.Ordered
		l.checkTurn(t, visit)
	case construct == openmp.Taskgroup:
		group := record.Follow(f.Task.Group)
		t.State, t.Held, t.Progress = ompd.Taskgroup, group.Int32(f.Group.Count) > 0, uint64(record.Uint32(f.Task.Waits))
		l.AwaitTasks(t.Thread, func(task *ompd.Task) bool {
			return l.InGroup(l.at(task.Address).Follow(f.Task.Group), f.Group.Outer, group.Address())
		})
	case construct == openmp.DependWait:
		for node, tasks := range l.waitedFor {
			if node >= visit.Frames[visit.Inner].SP && node < visit.Frames[visit.Outer].CFA {
				t.Awaits = tasks
			}
		}
		t.State, t.Held = ompd.Taskwait, len(t.Awaits) > 0
	// The entry point of a taskwait ends in a tail call, but the task records it.
	case construct == openmp.Taskwait || construct == openmp.Other && record.Int32(f.Task.Waiter) == t.global+1:
		t.State, t.Held, t.Progress = ompd.Taskwait, record.Int32(f.Task.Incomplete) > 0, uint64(record.Uint32(f.Task.Waits))
		l.AwaitTasks(t.Thread, func(task *ompd.Task) bool { return task.Parent == t.Task })
	case len(region.Members) == 1:
	case construct == openmp.Barrier:
		t.State, t.Barrier = ompd.Barrier, ompd.InnerBarrier
		l.checkBarrier(t, region, visit)
	case !current.Explicit && (construct == openmp.Launch || construct == openmp.Fork && t.Number == 0):
		t.State, t.Barrier = ompd.Barrier, ompd.FinalBarrier
		l.checkBarrier(t, region, visit)
	}
}

// checkTurn compares a loop's count of ordered iterations with the one that a thread
// waits for. Their types and places vary, so the wait's own code has to show them.
func (l *look) checkTurn(t *thread, visit *openmp.Visit) {
	const counters, instructions = 4 * word, 80
	shared := l.at(t.record).Follow(l.fields.Thread.Loop).Pointer(l.fields.Loop.Shared)
	for i := visit.Inner; i <= min(visit.Inner+2, visit.Outer) && shared != 0; i++ {
		for access := range amd64.LookAhead(l.Image, visit.Frames[i].PC, visit.Frames[i].Registers, instructions) {
			if access.At-shared >= counters {
				continue
			}
			done, readable := openmp.Load(l.Image, access)
			if wanted, known := access.Comparand(l.Image); known && readable {
				t.Held, t.Progress = done < wanted, wanted+1
				return
			}
		}
	}
}

// checkBarrier finds whether a thread is in the present barrier, or has yet to leave the last.
//
// The barrier is a tree. A thread's counter runs ahead of its team's once its
// whole subtree has arrived. Until then it watches a child's counter for that value.
func (l *look) checkBarrier(t *thread, region *ompd.Region, visit *openmp.Visit) {
	const step, sleeperFlag, flagWords = 4, 1, 6
	f, team := l.fields, l.at(region.Address)
	if !f.Thread.Barriers.Present {
		return
	}
	for kind := range int64(barrierTypes) {
		if (kind == forkBarrier) != (t.Barrier == ompd.FinalBarrier) {
			continue
		}
		done := team.Moved(region.Address.Add(f.Team.Barriers.Offset + kind*f.TeamBarrier.Whole.Size)).Uint64(f.TeamBarrier.Arrived)
		offset := f.Thread.Barriers.Offset + kind*f.ThreadBarrier.Whole.Size + f.ThreadBarrier.Arrived.Offset
		own, _ := l.Word(t.record.Add(offset))
		t.Progress += done + 1
		t.Held = t.Held || t.Number != 0 && own&^sleeperFlag == done+step
		for at := visit.Frames[visit.Inner].SP; !t.Held && at < visit.Frames[visit.Outer].CFA; at += word {
			watched, err := l.Word(at)
			if err != nil {
				break
			}
			if child := l.byRecord[target.Address(watched).Add(-offset)]; child != nil && child != t {
				for i := range int64(flagWords) {
					wanted, _ := l.Word(at.Add(word * (i + 1)))
					t.Held = t.Held || wanted == done+step
				}
			}
		}
	}
}

// holdForTasks covers a barrier at which all have arrived. The counters have
// moved on, but nobody leaves while a thread runs a task from there.
func (l *look) holdForTasks() {
	arrived := map[ompd.RegionID][]*thread{}
	for _, t := range l.threads {
		if t.Barrier != "" {
			arrived[t.Region] = append(arrived[t.Region], t)
		}
	}
	for id, threads := range arrived {
		whole := len(threads) == len(l.Region(id).Members) && !slices.ContainsFunc(threads, func(t *thread) bool { return t.Barrier != threads[0].Barrier })
		if whole && slices.ContainsFunc(threads, func(t *thread) bool { return l.Task(t.Task).Explicit }) {
			for _, t := range threads {
				t.Held = t.Held || t.State == ompd.Barrier
			}
		}
	}
}
