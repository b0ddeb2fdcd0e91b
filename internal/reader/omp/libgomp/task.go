package libgomp

import (
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// Values of enum gomp_task_kind.
const (
	kindImplicit = iota
	kindUndeferred
	kindWaiting
	kindTied
	kindOffloaded
	kindDetached
)

// statusOf gives false for what is no kind of explicit task.
func statusOf(kind int32) (ompd.TaskStatus, bool) {
	switch kind {
	case kindUndeferred, kindTied:
		return ompd.Suspended, true
	case kindWaiting:
		// Only a task that is in the team's queue is ready.
		return ompd.Held, true
	case kindOffloaded, kindDetached:
		return ompd.Detached, true
	default:
		return "", false
	}
}

func (s *sample) readTasks() {
	for _, region := range s.Regions {
		if region.Level > 0 {
			s.addImplicitTasks(region)
		}
	}
	for _, t := range s.threads {
		if t.Region != 0 {
			s.readCurrentTask(t)
		}
	}
	for _, region := range s.Regions {
		if region.Address != 0 {
			s.readTeamQueue(region)
		}
	}
	// The list grows while it is walked.
	for i := 0; i < len(s.Tasks); i++ {
		if task := s.Tasks[i]; task.Address != 0 {
			s.addRelatives(task)
		}
	}
	s.checkHeldTasks()
	s.findUnlistedTasks()
}

// findUnlistedTasks notices a detached task whose parent has ended. It is in no queue, but its team counts it.
//
// Evidence against one: the team counts no more deferred tasks than were found.
func (s *sample) findUnlistedTasks() {
	found := map[ompd.RegionID]uint32{}
	for _, task := range s.Tasks {
		isDeferred := task.Explicit && task.Code.Address != 0
		// A task is counted once its predecessors are complete.
		if isDeferred && task.Status != ompd.Held {
			found[task.Region]++
		}
	}
	for _, region := range s.Regions {
		lacksSome := region.Address != 0 && s.At(region.Address).Uint32(s.Fields.Team.TaskCount) > found[region.ID]
		region.UnlistedTasks = lacksSome && s.stacks.MakesDetachedTasks()
	}
}

func (s *sample) addImplicitTasks(region *ompd.Region) {
	f := s.Fields
	first := region.Address.Add(f.ImplicitTasks.Value)
	for number, member := range region.Members {
		if member.OSThread != 0 {
			record := s.At(first.Add(int64(number) * f.Task.Whole.Size))
			region.Members[number].Task = openmp.IDOf(s.addImplicit(record, region))
		}
	}
}

func (s *sample) readCurrentTask(t *thread) {
	record := s.At(t.record)
	task := s.task(record.Pointer(s.Fields.Thread.Task), s.Region(t.Region), 0)
	// Inside the runtime, a thread changes its team and its task one after the other.
	if task == nil && t.runsApplication() {
		record.Fail(s.Fields.Thread.Task.Name, openmp.Inconsistent("it is no task of the thread's team"))
	}
	s.Fail(record.Err())
	s.SetCurrentTask(t.Thread, task)
}

func (s *sample) readTeamQueue(region *ompd.Region) {
	team := s.At(region.Address)
	addresses := s.tasksInQueue(team.Inner(s.Fields.Team.Queue), teamQueue)
	for _, address := range addresses {
		if task := s.task(address, region, 0); task != nil && task.Status == ompd.Held {
			task.Status = ompd.Queued
		}
	}
	s.checkTaskCounts(team, len(addresses))
	s.Fail(team.Err())
}

func (s *sample) addImplicit(record layout.Cursor, region *ompd.Region) *ompd.Task {
	f := s.Fields
	if record.Int32(f.Task.Kind) != kindImplicit {
		record.Fail(f.Task.Kind.Name, openmp.Inconsistent("it is not that of an implicit task"))
	}
	task := implicitTask(region, s.controls(record.Inner(f.Task.Controls)))
	task.Address = record.Address()
	if s.Failed(record) {
		return nil
	}
	if region.Level > 0 {
		task.Parent = openmp.IDOf(s.task(record.Pointer(f.Task.Parent), s.Region(region.Parent), 0))
	}
	return s.register(task)
}

func implicitTask(region *ompd.Region, controls *ompd.Controls) ompd.Task {
	return ompd.Task{Region: region.ID, Status: ompd.Suspended, Tied: true, Controls: controls}
}

// register adds a task that has a record.
func (s *sample) register(task ompd.Task) *ompd.Task {
	added := s.AddTask(task)
	s.tasks[task.Address] = added
	return added
}

// initialTask has no record until the program changes a control variable.
func (s *sample) initialTask(address target.Address, region *ompd.Region) *ompd.Task {
	member := &region.Members[0]
	switch {
	case member.Task != 0:
		// It has been added before.
	case address != 0:
		member.Task = openmp.IDOf(s.addImplicit(s.At(address), region))
	default:
		member.Task = s.AddTask(implicitTask(region, s.controls(s.At(s.statics.globalControls)))).ID
	}
	return s.Task(member.Task)
}

// task returns the task at an address in a region, adding it and its ancestors if they are new.
func (s *sample) task(address target.Address, region *ompd.Region, depth int) *ompd.Task {
	if known := s.tasks[address]; known != nil || s.AtTaskLimit() {
		return known
	}
	record := s.At(address)
	isImplicit := address == 0 || record.Int32(s.Fields.Task.Kind) == kindImplicit && record.Err() == nil
	switch {
	case !isImplicit:
		return s.addExplicit(record, region, depth)
	case region.Level == 0:
		return s.initialTask(address, region)
	default:
		// The implicit tasks of a team are added with its members.
		return nil
	}
}

func (s *sample) addExplicit(record layout.Cursor, region *ompd.Region, depth int) *ompd.Task {
	f := s.Fields
	kind := record.Int32(f.Task.Kind)
	status, ok := statusOf(kind)
	if !ok {
		record.Fail(f.Task.Kind.Name, openmp.Inconsistent("it is no kind of task"))
	}
	if depth > openmp.MaxTasks {
		record.Fail(f.Task.Parent.Name, openmp.Inconsistent("its ancestors have no end"))
	}
	task := ompd.Task{
		Address:  record.Address(),
		Region:   region.ID,
		Status:   status,
		Explicit: true,
		// The runtime runs untied tasks as tied ones.
		Tied:     true,
		Final:    record.Bool(f.Task.Final),
		Controls: s.controls(record.Inner(f.Task.Controls)),
	}
	// An undeferred task lives on the stack, and its function is never stored.
	if kind != kindUndeferred {
		task.Code.Address = record.Pointer(f.Task.Function)
	}
	parent := record.Pointer(f.Task.Parent)
	if s.Failed(record) {
		return nil
	}
	// A task that ends clears its children's link to it.
	task.Parent = openmp.IDOf(s.task(parent, region, depth+1))
	return s.register(task)
}

// addRelatives adds a task's children, the tasks of its group, and those that depend on it.
func (s *sample) addRelatives(task *ompd.Task) {
	f := s.Fields
	record := s.At(task.Address)
	region := s.Region(task.Region)
	for _, child := range s.tasksInQueue(record.Inner(f.Task.Children), childrenQueue) {
		s.task(child, region, 0)
	}
	group := record.Follow(f.Task.Group)
	if group.Address() != 0 && s.taskgroups.Add(group.Address()) {
		for _, member := range s.tasksInQueue(group.Inner(f.Group.Queue), taskgroupQueue) {
			s.task(member, region, 0)
		}
	}
	if dependers := record.Follow(f.Task.Dependers); dependers.Address() != 0 {
		s.addDependers(task, dependers)
	}
	s.Fail(record.Err())
}

func (s *sample) addDependers(task *ompd.Task, dependers layout.Cursor) {
	// maxCapacity lies far above any count of tasks, and below any address in the heap.
	const maxCapacity = 1 << 22
	f := s.Fields.Dependers
	count := dependers.Uint64(f.Count)
	capacity := dependers.Uint64(f.Capacity)
	if count > capacity || capacity > maxCapacity {
		dependers.Fail(f.Capacity.Name, openmp.Inconsistent("it does not fit the number of tasks"))
	}
	list := dependers.Moved(dependers.Address().Add(f.Capacity.Offset + f.Capacity.Size))
	for i := 0; uint64(i) < min(count, openmp.MaxTasks) && list.Err() == nil; i++ {
		depender := s.task(list.Element(i).Address(), s.Region(task.Region), 0)
		if depender != nil && depender.Status == ompd.Held {
			depender.Predecessors = append(depender.Predecessors, task.ID)
		}
	}
}
