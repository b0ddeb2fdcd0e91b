package snapshot

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/pkg/ompd"
)

// OpenMP is the state of a process's OpenMP runtime. The lists are those of [ompd.Runtime].
type OpenMP struct {
	Info ompd.Info
	Outcome
	Threads                         []ompd.Thread
	Regions                         []ompd.Region
	Tasks                           []ompd.Task
	Locks                           []ompd.Lock
	Settings, Environment, Defaults []ompd.Setting
}

// Thread finds a thread by its operating system id. It may give nil, and o may be nil.
func (o *OpenMP) Thread(id int) *ompd.Thread {
	if o == nil {
		return nil
	}
	if i, found := slices.BinarySearchFunc(o.Threads, id, func(t ompd.Thread, id int) int { return cmp.Compare(t.OSThread, id) }); found {
		return &o.Threads[i]
	}
	return nil
}

// Region gives nil for id 0.
func (o *OpenMP) Region(id ompd.RegionID) *ompd.Region {
	if id < 1 || int(id) > len(o.Regions) {
		return nil
	}
	return &o.Regions[id-1]
}

// Task gives nil for id 0.
func (o *OpenMP) Task(id ompd.TaskID) *ompd.Task {
	if id < 1 || int(id) > len(o.Tasks) {
		return nil
	}
	return &o.Tasks[id-1]
}

// Lock returns the lock that a thread waits for, or nil.
func (o *OpenMP) Lock(thread *ompd.Thread) *ompd.Lock {
	if i := slices.IndexFunc(o.Locks, func(lock ompd.Lock) bool { return lock.Address == thread.Lock }); i >= 0 {
		return &o.Locks[i]
	}
	return nil
}

// valid checks that every id leads somewhere, and that no chain of parents is a circle.
func (o *OpenMP) valid() bool {
	tasks := func(ids ...ompd.TaskID) bool {
		return !slices.ContainsFunc(ids, func(id ompd.TaskID) bool { return o.Task(id) == nil })
	}
	member := func(id ompd.RegionID, number int) bool {
		return id == 0 || o.Region(id) != nil && number >= 0 && number < len(o.Region(id).Members)
	}
	ok := true
	for i, region := range o.Regions {
		ok = ok && int(region.ID) == i+1 && region.Parent < region.ID && member(region.Parent, region.ParentNumber) && len(region.Members) > 0 &&
			!slices.ContainsFunc(region.Missing, func(number int) bool { return !member(region.ID, number) })
	}
	for i, task := range o.Tasks {
		ok = ok && int(task.ID) == i+1 && task.Parent < task.ID && o.Region(task.Region) != nil && tasks(task.Predecessors...)
	}
	for _, thread := range o.Threads {
		ok = ok && member(thread.Region, thread.Number) && tasks(thread.Awaits...) && (thread.Region != 0 || !thread.State.Waits())
	}
	return ok
}

// Opener is the place in another thread's stack where it opened a region.
type Opener struct {
	Thread int
	// Frames counts that stack's frames from the place outwards.
	Frames int
}

// LogicalStack returns a thread's stack without the frames that started it as a
// worker, and continued through the threads that opened its regions.
func (s *Snapshot) LogicalStack(p *Process, thread *Thread) Stack {
	stack := s.Stacks[thread.Stack]
	for range p.Threads {
		opener := thread.Opener
		i := slices.IndexFunc(p.Threads, func(t Thread) bool { return opener != nil && t.ID == opener.Thread })
		if i < 0 {
			break
		}
		own := len(stack.Frames)
		for own > 0 && !stack.Frames[own-1].Application && !stack.Frames[own-1].InOpenMP {
			own--
		}
		thread = &p.Threads[i]
		outer := s.Stacks[thread.Stack]
		from := len(outer.Frames) - min(max(opener.Frames, 0), len(outer.Frames))
		stack.Frames, stack.Incomplete = slices.Concat(stack.Frames[:own], outer.Frames[from:]), outer.Incomplete
	}
	return stack
}
