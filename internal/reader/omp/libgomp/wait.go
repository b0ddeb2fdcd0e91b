package libgomp

import (
	"cmp"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Flags in a barrier's generation. The count lies above them.
const (
	taskPending    = 1
	waitingForTask = 2
	cancelled      = 4
	generationStep = 8
)

// awaitedWord finds a thread's wait from its registers, because the entry points
// end in tail calls and leave no names. Every wait spins on a word, then sleeps on it.
func (l *look) awaitedWord(t *thread) target.Address {
	if len(t.visits) == 0 || !t.visits[0].Current {
		return 0
	}
	if wait, ok := stack.FutexOf(t.trace.Thread); ok {
		// A wait inside the C library, as in malloc, has more frames than syscall's.
		if inner := t.visits[0].Inner; inner == 0 || inner == 1 && t.trace.Frames[0].Symbol == "syscall" {
			return wait.Word
		}
		return 0
	}
	frame := &t.trace.Frames[0]
	if spin, ok := amd64.SpinAt(l.Image, frame.PC, frame.Registers); ok && spin.Pauses && frame.Module == l.module {
		return spin.At
	}
	return 0
}

func (l *look) value(word target.Address) uint32 {
	return l.at(word).Uint32(layout.Field[uint32]{Present: true})
}

// unposted reports whether a semaphore has nothing to give. Its top bit marks a sleeper.
func (l *look) unposted(semaphore target.Address) bool { return l.value(semaphore)<<1 == 0 }

func (l *look) readWaits() {
	for _, t := range l.threads {
		if region := l.Region(t.Region); region != nil && t.Task != 0 {
			l.stacks.PlaceRegions(l.State, t.Thread, t.trace.Frames, t.visits)
			if visit := l.Current(t.Thread, t.visits); visit != nil {
				l.readWait(t, region, visit)
			}
			// Until its thread 0 is at work or waits, a team may still be getting its workers.
			if t.Number == 0 && (t.State == ompd.Barrier || len(t.visits) == 0 || !t.visits[0].Current) {
				l.findLost(region)
			}
			if t.Barrier == "" && l.Task(t.Task).Explicit {
				t.Barrier = openmp.ArrivedAt(l.State, t.Thread, t.visits, l.Task(t.Task).Code.Address != 0)
			}
		}
	}
	l.checkBarriers()
	l.stacks.InferOwners(l.State, l.traces)
}

func (l *look) readWait(t *thread, region *ompd.Region, visit *openmp.Visit) {
	f := l.fields
	switch {
	case t.word == 0:
		// An iteration of a doacross loop waits in a loop of its own.
		if visit.Construct == openmp.Ordered {
			t.State = ompd.Ordered
		}
	case t.word == region.Address.Add(f.Team.Generation.Offset):
		t.State, t.Barrier = ompd.Barrier, ompd.InnerBarrier
		if visit.Construct == openmp.Fork || visit.Construct == openmp.Launch {
			t.Barrier = ompd.FinalBarrier
		}
	case l.atDock(t):
		t.State, t.Barrier = ompd.Barrier, ompd.StartBarrier
	case t.word == t.record.Add(f.Thread.Release.Offset), t.word == region.Address.Add(f.Team.Release.Offset):
		t.State, t.Held = ompd.Ordered, l.unposted(t.word)
	case visit.Construct == openmp.Ordered:
		t.State = ompd.Ordered
	case !l.awaitsTasks(t):
		l.awaitLock(t, visit)
	}
}

func (l *look) awaitsTasks(t *thread) bool {
	f, current := l.fields, l.Task(t.Task)
	if current.Address == 0 {
		return false
	}
	record := l.at(current.Address)
	switch wait, group := record.Follow(f.Task.Wait), record.Pointer(f.Task.Group); t.word {
	case wait.Address().Add(f.Wait.Semaphore.Offset):
		t.State = ompd.Taskwait
		some := wait.Bool(f.Wait.ForDependencies)
		l.AwaitTasks(t.Thread, func(task *ompd.Task) bool {
			return task.Parent == t.Task && (!some || l.at(task.Address).Bool(f.Task.ParentDepends))
		})
	case group.Add(f.Group.Semaphore.Offset):
		t.State = ompd.Taskgroup
		l.AwaitTasks(t.Thread, func(task *ompd.Task) bool {
			return l.InGroup(l.at(task.Address).Follow(f.Task.Group), f.Group.Outer, group)
		})
	default:
		return false
	}
	t.Held = l.unposted(t.word)
	return true
}

func (l *look) awaitLock(t *thread, visit *openmp.Visit) {
	lock := ompd.Lock{Address: t.word, Kind: visit.Construct.LockKind(), Name: openmp.VariableName(l.Image, t.word)}
	// The runtime's own mutexes are taken from its own frames. The application's leave none outside the waiting one.
	if visit.Frames[visit.Outer].Function == l.lockSlowly && visit.Construct == openmp.Other {
		lock.Kind = ompd.SimpleLock
	}
	switch t.word {
	case l.criticalLock:
		lock.Kind, lock.Name = ompd.CriticalLock, openmp.Unnamed
	case l.atomicLock:
		lock.Kind = ompd.AtomicLock
	}
	if lock.Kind == "" {
		return
	}
	if t.Held = l.value(t.word) != 0; lock.Kind == ompd.NestLock {
		// After the word and the count comes the owning task, known by its control variables.
		controls, _ := l.Word(t.word + word)
		if owner := l.tasks[target.Address(controls).Add(-l.fields.Task.Controls.Offset)]; owner != nil {
			lock.Owner = cmp.Or(owner.OSThread, l.memberRunning(owner))
		}
	}
	l.AwaitLock(t.Thread, lock)
}

func (l *look) memberRunning(task *ompd.Task) int {
	for _, member := range l.Region(task.Region).Members {
		if member.Task == task.ID {
			return member.OSThread
		}
	}
	return 0
}

// checkBarriers compares the threads that seem to wait with the barrier's own
// counts. If they differ, some have been released and have not woken yet.
func (l *look) checkBarriers() {
	type place struct {
		region ompd.RegionID
		kind   ompd.BarrierKind
	}
	f, arrived := l.fields, map[place]uint32{}
	for _, t := range l.threads {
		arrived[place{t.Region, t.Barrier}]++
	}
	for _, t := range l.threads {
		if t.State != ompd.Barrier {
			continue
		}
		region := l.Region(t.Region)
		team, size := l.at(region.Address), uint32(len(region.Members))
		generation, awaited := team.Uint32(f.Team.Generation), team.Uint32(f.Team.Awaited)
		if t.Barrier == ompd.FinalBarrier {
			awaited = team.Uint32(f.Team.AwaitedFinal)
		}
		count := arrived[place{t.Region, t.Barrier}]
		t.Progress = uint64(generation/generationStep) + 1
		switch {
		case t.Barrier == ompd.StartBarrier:
			t.Held = region.Members[size-1].Lost
		case generation&(taskPending|cancelled) == 0:
			// The last thread to arrive resets the count, and then all wait for the tasks.
			t.Held = count == size-awaited || generation&waitingForTask != 0 && team.Uint32(f.Team.TaskCount) > 0
		}
	}
}
