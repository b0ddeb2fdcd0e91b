// Package openmp is what the readers of libomp and libgomp have in common: the
// state that they fill in, and what a stack tells of any OpenMP runtime.
package openmp

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Bounds for what is read from a target.
const (
	MaxThreads = 1 << 16
	MaxLevels  = 1 << 12
	MaxTasks   = 1 << 17
)

// Inconsistent is the error for a structure that contradicts itself.
func Inconsistent(problem string) error { return fmt.Errorf("%w: %s", ompd.ErrInconsistent, problem) }

// State is all that a runtime shows during one stop. Its code is not named yet.
type State struct {
	Info                            ompd.Info
	Threads                         []*ompd.Thread
	Regions                         []*ompd.Region
	Tasks                           []*ompd.Task
	Locks                           []*ompd.Lock
	Settings, Environment, Defaults []ompd.Setting
	// TailCalls has, by thread, the jump by which a function now without a frame entered the runtime.
	TailCalls map[int]target.Address
	// Err says why the lists are incomplete.
	Err error

	controls map[ompd.Controls]*ompd.Controls
}

// Fail keeps the first error.
func (s *State) Fail(err error) { s.Err = cmp.Or(s.Err, err) }

// AddRegion gives a region its id.
func (s *State) AddRegion(region ompd.Region) *ompd.Region {
	region.ID = ompd.RegionID(len(s.Regions) + 1)
	s.Regions = append(s.Regions, &region)
	return &region
}

// AddTask gives a task its id.
func (s *State) AddTask(task ompd.Task) *ompd.Task {
	task.ID = ompd.TaskID(len(s.Tasks) + 1)
	s.Tasks = append(s.Tasks, &task)
	return &task
}

// Full reports whether no more tasks should be added.
func (s *State) Full() bool {
	if len(s.Tasks) >= MaxTasks {
		s.Fail(fmt.Errorf("%w: only the first %d tasks are read", ompd.ErrUnsupported, MaxTasks))
	}
	return len(s.Tasks) >= MaxTasks
}

// Region returns nil for id 0.
func (s *State) Region(id ompd.RegionID) *ompd.Region { return byID(s.Regions, int(id)) }

// Task returns nil for id 0.
func (s *State) Task(id ompd.TaskID) *ompd.Task { return byID(s.Tasks, int(id)) }

func byID[T ompd.Region | ompd.Task](list []*T, id int) *T {
	if id < 1 || id > len(list) {
		return nil
	}
	return list[id-1]
}

// Controls stores equal values once.
func (s *State) Controls(controls ompd.Controls) *ompd.Controls {
	if s.controls == nil {
		s.controls = map[ompd.Controls]*ompd.Controls{}
	}
	if s.controls[controls] == nil {
		s.controls[controls] = &controls
	}
	return s.controls[controls]
}

// PlaceAll offers each thread to place until none more is taken. Each round
// places the workers of the teams that the one before has found.
func PlaceAll[T any](threads []T, place func(T) bool) {
	for pending, placed := slices.Clone(threads), true; placed; {
		before := len(pending)
		pending = slices.DeleteFunc(pending, place)
		placed = len(pending) < before
	}
}

// Enter records a thread as a member of a region and, where it is thread 0, of the enclosing one.
func (s *State) Enter(thread *ompd.Thread, region *ompd.Region, number int) {
	if thread.Region, thread.Number, thread.State = region.ID, number, ompd.Working; region.Level == 0 {
		thread.State = ompd.Serial
	}
	for ; region != nil && number < len(region.Members); region = s.Region(region.Parent) {
		if region.Members[number].OSThread = thread.OSThread; number != 0 {
			return
		}
		number = region.ParentNumber
	}
}

// Run marks a thread's current task.
func (s *State) Run(thread *ompd.Thread, task *ompd.Task) {
	if task != nil {
		thread.Task, task.Status, task.OSThread = task.ID, ompd.Running, thread.OSThread
	}
}

// AwaitLock records that a thread waits for a lock, and returns the lock's one record.
func (s *State) AwaitLock(thread *ompd.Thread, lock ompd.Lock) *ompd.Lock {
	i := slices.IndexFunc(s.Locks, func(known *ompd.Lock) bool { return known.Address == lock.Address })
	if i < 0 {
		i, s.Locks = len(s.Locks), append(s.Locks, &lock)
	}
	if thread.State, thread.Lock = ompd.WaitingForLock, lock.Address; lock.Kind == ompd.CriticalLock {
		thread.State = ompd.Critical
	}
	s.Locks[i].Waiters = append(s.Locks[i].Waiters, thread.OSThread)
	return s.Locks[i]
}

// AwaitTasks gives a thread the unfinished tasks that pass a test.
func (s *State) AwaitTasks(thread *ompd.Thread, awaited func(*ompd.Task) bool) {
	for _, task := range s.Tasks {
		if task.Explicit && task.Status != ompd.Complete && task.ID != thread.Task && awaited(task) {
			thread.Awaits = append(thread.Awaits, task.ID)
		}
	}
}

// InGroup reports whether a taskgroup is the wanted one, or lies inside it.
func (*State) InGroup(group layout.Cursor, outer layout.Field[layout.Pointer], wanted target.Address) bool {
	for depth := 0; group.Address() != 0 && group.Address() != wanted && depth < MaxLevels; depth++ {
		group = group.Follow(outer)
	}
	return wanted != 0 && group.Address() == wanted
}

// Finish works out what follows from the rest, once every thread's wait is known.
func (s *State) Finish() {
	slices.SortStableFunc(s.Threads, func(a, b *ompd.Thread) int { return cmp.Compare(a.OSThread, b.OSThread) })
	arrived := map[ompd.RegionID]map[int]ompd.BarrierKind{}
	for _, thread := range s.Threads {
		if thread.Barrier != "" {
			if arrived[thread.Region] == nil {
				arrived[thread.Region] = map[int]ompd.BarrierKind{}
			}
			arrived[thread.Region][thread.Number] = thread.Barrier
		}
	}
	for _, region := range s.Regions {
		findMissing(region, arrived[region.ID])
		for _, member := range region.Members {
			if task := s.Task(member.Task); task != nil {
				task.Code, task.OSThread = region.Code, member.OSThread
			}
		}
	}
}

func findMissing(region *ompd.Region, arrived map[int]ompd.BarrierKind) {
	counts := map[ompd.BarrierKind]int{}
	for _, kind := range arrived {
		counts[kind]++
	}
	for _, kind := range []ompd.BarrierKind{ompd.StartBarrier, ompd.InnerBarrier, ompd.FinalBarrier} {
		if counts[kind] > counts[region.Barrier] {
			region.Barrier = kind
		}
	}
	for number := range region.Members {
		if region.Barrier != "" && arrived[number] != region.Barrier {
			region.Missing = append(region.Missing, number)
		}
	}
}
