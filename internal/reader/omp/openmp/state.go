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
	Info    ompd.Info
	Threads []*ompd.Thread
	Regions []*ompd.Region
	Tasks   []*ompd.Task
	Locks   []*ompd.Lock

	Settings    []ompd.Setting
	Environment []ompd.Setting
	Defaults    []ompd.Setting

	// FrameFlags has what goes with the frames of each task that libomp keeps for tools.
	FrameFlags map[*ompd.ToolTask]FrameFlags
	// Erasures is by thread.
	Erasures map[int]Erasure
	// Err says why the lists are incomplete.
	Err error

	controls map[ompd.Controls]*ompd.Controls
}

// Fail keeps the first error. It ignores nil.
func (s *State) Fail(err error) { s.Err = cmp.Or(s.Err, err) }

// Failed keeps the error of a walk, and reports whether it has one.
func (s *State) Failed(walk layout.Cursor) bool {
	s.Fail(walk.Err())
	return walk.Err() != nil
}

// AddRegion gives a region its id.
func (s *State) AddRegion(region ompd.Region) *ompd.Region {
	region.ID = ompd.RegionID(len(s.Regions) + 1)
	s.Regions = append(s.Regions, &region)
	return &region
}

// AddInitialRegion adds the region of one thread that lies around all others.
func (s *State) AddInitialRegion(team target.Address) *ompd.Region {
	return s.AddRegion(ompd.Region{Address: team, Members: make([]ompd.Member, 1)})
}

// AddTask gives a task its id.
func (s *State) AddTask(task ompd.Task) *ompd.Task {
	task.ID = ompd.TaskID(len(s.Tasks) + 1)
	s.Tasks = append(s.Tasks, &task)
	return &task
}

// AtTaskLimit reports whether no more tasks should be added, and then marks the state as incomplete.
func (s *State) AtTaskLimit() bool {
	if len(s.Tasks) < MaxTasks {
		return false
	}
	s.Fail(fmt.Errorf("%w: only the first %d tasks are read", ompd.ErrUnsupported, MaxTasks))
	return true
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

// IDOf gives 0 for a task that is not known.
func IDOf(task *ompd.Task) ompd.TaskID {
	if task == nil {
		return 0
	}
	return task.ID
}

// ShareControls stores equal values once.
func (s *State) ShareControls(controls ompd.Controls) *ompd.Controls {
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
	pending := slices.Clone(threads)
	for {
		before := len(pending)
		pending = slices.DeleteFunc(pending, place)
		if len(pending) == before {
			return
		}
	}
}

// Enter records a thread as a member of a region and, where it is thread 0, of the enclosing one.
func (s *State) Enter(thread *ompd.Thread, region *ompd.Region, number int) {
	thread.Region = region.ID
	thread.Number = number
	thread.State = ompd.Working
	if region.Level == 0 {
		thread.State = ompd.Serial
	}
	for region != nil && number < len(region.Members) {
		region.Members[number].OSThread = thread.OSThread
		if number != 0 {
			return
		}
		number = region.ParentNumber
		region = s.Region(region.Parent)
	}
}

// SetCurrentTask marks the task that a thread runs. It ignores nil.
func (s *State) SetCurrentTask(thread *ompd.Thread, task *ompd.Task) {
	if task == nil {
		return
	}
	thread.Task = task.ID
	task.Status = ompd.Running
	task.OSThread = thread.OSThread
}

// Finish works out what follows from the rest, once every thread's wait is known.
func (s *State) Finish() {
	slices.SortStableFunc(s.Threads, func(a, b *ompd.Thread) int { return cmp.Compare(a.OSThread, b.OSThread) })
	arrivals := s.barrierArrivals()
	for _, region := range s.Regions {
		findMissing(region, arrivals[region.ID])
		for _, member := range region.Members {
			if implicit := s.Task(member.Task); implicit != nil {
				implicit.Code = region.Code
				implicit.OSThread = member.OSThread
			}
		}
	}
}
