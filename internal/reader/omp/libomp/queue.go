package libomp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

func (s *sample) readQueuedTasks() {
	if !s.Fields.TaskTeam.Queues.Present {
		return
	}
	s.findTaskTeams()
	visited := reader.Visited{}
	for _, region := range s.Regions {
		for _, address := range s.taskTeams[region.ID] {
			if visited.Add(address) {
				s.readTaskTeam(s.At(address))
			}
		}
		// Evidence against them: the runtime sets this flag for each task that an event completes, and clears it
		// at the team's next barrier. Once the body of such a task has run, nothing leads to it.
		region.UnlistedTasks = s.hasFlag(region, s.Fields.TaskTeam.HadDetached)
	}
}

func (s *sample) findTaskTeams() {
	f := s.Fields
	s.taskTeams = map[ompd.RegionID][]target.Address{}
	add := func(region ompd.RegionID, address target.Address) {
		if region != 0 && address != 0 && !slices.Contains(s.taskTeams[region], address) {
			s.taskTeams[region] = append(s.taskTeams[region], address)
		}
	}
	for _, t := range s.threads {
		add(t.Region, s.taskTeamOf(t))
	}
	// A team's threads may all be in inner regions.
	for _, region := range s.Regions {
		for i := 0; i < taskTeams && len(region.Members) > 1; i++ {
			add(region.ID, s.At(region.Address).Inner(f.Team.TaskTeams).Element(i).Address())
		}
	}
}

func (s *sample) taskTeamOf(t *thread) target.Address {
	return s.At(t.record).Pointer(s.Fields.Thread.TaskTeam)
}

// hasFlag reports whether any of a region's task teams has a flag set. One that the layout lacks may be.
func (s *sample) hasFlag(region *ompd.Region, flag layout.Field[int32]) bool {
	return slices.ContainsFunc(s.taskTeams[region.ID], func(taskTeam target.Address) bool {
		return !flag.Present || s.At(taskTeam).Int32(flag) != 0
	})
}

func (s *sample) readTaskTeam(taskTeam layout.Cursor) {
	s.readThreadQueues(taskTeam)
	if s.Fields.TaskTeam.Priorities.Present {
		s.readPriorityQueues(taskTeam)
	}
	s.Fail(taskTeam.Err())
}

func (s *sample) readThreadQueues(taskTeam layout.Cursor) {
	f := s.Fields
	queues := taskTeam.Pointer(f.TaskTeam.Queues)
	if queues == 0 {
		return
	}
	count := int64(taskTeam.Int32(f.TaskTeam.Count))
	// The runtime counts the queues before it gives them their threads.
	if count < 1 && s.At(queues).Pointer(f.Queue.Thread) != 0 || count > openmp.MaxThreads {
		taskTeam.Fail(f.TaskTeam.Count.Name, openmp.Inconsistent("it is not the number of queues"))
	}
	for i := int64(0); i < count && taskTeam.Err() == nil; i++ {
		s.readQueue(taskTeam.Moved(queues.Add(i * f.Queue.Whole.Size)))
	}
}

func (s *sample) readPriorityQueues(taskTeam layout.Cursor) {
	f := s.Fields
	found := 0
	visited := reader.Visited{}
	queue := taskTeam.Follow(f.TaskTeam.Priorities)
	for ; queue.Address() != 0 && len(visited) < openmp.MaxTasks; queue = queue.Follow(f.Priority.Next) {
		if !visited.Add(queue.Address()) {
			queue.Fail("the list of priorities", openmp.Inconsistent("it forms a circle"))
		}
		found += s.readQueue(queue)
	}
	// The runtime counts a task after it has queued it, and uncounts it before it takes it.
	if counted := f.TaskTeam.PriorityTasks; counted.Present && int(taskTeam.Int32(counted)) > found {
		taskTeam.Fail(counted.Name, openmp.Inconsistent("it exceeds the tasks in the queues"))
	}
}

// ring is the state of a queue, which is a circular buffer.
type ring struct {
	size, head, tail, count int
}

func (r ring) slot(i int) int { return (r.head + i) & (r.size - 1) }

func (r ring) isConsistent() bool {
	isPowerOfTwo := r.size&(r.size-1) == 0
	if r.count < 0 || r.count > r.size || !isPowerOfTwo {
		return false
	}
	// A full queue doubles, and its ends mean nothing meanwhile.
	if r.count >= r.size/2 {
		return true
	}
	// A thread moves an end and changes the count one after the other.
	return r.tail == r.slot(r.count) || r.tail == r.slot(r.count+1) || r.tail == r.slot(r.count-1)
}

// readQueue returns the number of tasks in the queue.
func (s *sample) readQueue(queue layout.Cursor) int {
	f := s.Fields
	state := ring{
		size:  int(queue.Int32(f.Queue.Size)),
		head:  int(queue.Uint32(f.Queue.Head)),
		tail:  int(queue.Uint32(f.Queue.Tail)),
		count: int(queue.Int32(f.Queue.Count)),
	}
	if !state.isConsistent() {
		queue.Fail(f.Queue.Count.Name, openmp.Inconsistent("it does not fit the queue"))
	}
	for i := 0; i < state.count && queue.Err() == nil && !s.AtTaskLimit(); i++ {
		record := queue.Follow(f.Queue.Ring).Element(state.slot(i))
		region := s.teams[record.Pointer(f.Task.Team)]
		if region == nil {
			continue
		}
		// An untied task goes back to a queue at each of its scheduling points.
		if task := s.task(record.Address(), region, 0); task != nil && task.Status != ompd.Running {
			task.Status = ompd.Queued
		}
	}
	return state.count
}
