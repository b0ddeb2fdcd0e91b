package libomp

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// proxyFlag marks a task whose body has run, and which an event completes. Compilers know its place, so that is fixed.
const proxyFlag = 1 << 4

func (s *sample) readTasks() {
	for _, region := range s.Regions {
		if region.Level > 0 {
			s.addImplicitTasks(region)
		}
	}
	for _, t := range s.threads {
		if region := s.Region(t.Region); region != nil {
			s.SetCurrentTask(t.Thread, s.task(s.At(t.record).Pointer(s.Fields.Thread.Task), region, 0))
		}
	}
	s.readQueuedTasks()
	// The list grows while it is walked.
	for i := 0; i < len(s.Tasks); i++ {
		task := s.Tasks[i]
		if task.Explicit && task.Status != ompd.Complete {
			s.addSuccessors(task)
		}
		s.readToolTask(task)
	}
	s.readToolRegions()
}

// addImplicitTasks gives a team's own tasks to its innermost region. Any outer one has a task without a record.
func (s *sample) addImplicitTasks(region *ompd.Region) {
	f := s.Fields
	first := s.At(region.Address).Pointer(f.Team.ImplicitTasks)
	outer := s.Region(region.Parent)
	parent := outer.Members[region.ParentNumber].Task
	if outer.Address != region.Address {
		if generating := s.task(s.At(first).Pointer(f.Task.Parent), outer, 0); generating != nil {
			parent = generating.ID
		}
	}
	hasRecords := s.teams[region.Address] == region
	for number := range region.Members {
		task := ompd.Task{Region: region.ID, Parent: parent, Status: ompd.Suspended, Tied: true}
		if hasRecords {
			record := s.At(first.Add(int64(number) * f.Task.Whole.Size))
			task.Address = record.Address()
			task.Controls = s.controls(record.Inner(f.Task.Controls))
			s.Fail(record.Err())
		}
		region.Members[number].Task = s.register(task).ID
	}
}

func (s *sample) register(task ompd.Task) *ompd.Task {
	added := s.AddTask(task)
	if task.Address != 0 {
		s.tasks[task.Address] = added
	}
	return added
}

// task returns the task at an address in a region, adding it and its ancestors if they are new.
func (s *sample) task(address target.Address, region *ompd.Region, depth int) *ompd.Task {
	if known := s.tasks[address]; known != nil || address == 0 || s.AtTaskLimit() {
		return known
	}
	f := s.Fields
	record := s.At(address)
	region = s.regionOfTask(record, region)
	task := s.readTask(record, region)
	if depth > openmp.MaxTasks {
		record.Fail(f.Task.Parent.Name, openmp.Inconsistent("its ancestors have no end"))
	}
	if s.Failed(record) {
		return nil
	}
	if task.Explicit {
		task.Parent = openmp.IDOf(s.task(record.Pointer(f.Task.Parent), region, depth+1))
		return s.register(task)
	}
	initial := s.register(task)
	region.Members[0].Task = initial.ID
	return initial
}

// regionOfTask gives the region in which a task was found, unless it is an explicit task of another known team.
// The task of a target construct with nowait is in the team of hidden helper threads, and its relatives are not.
func (s *sample) regionOfTask(record layout.Cursor, foundIn *ompd.Region) *ompd.Region {
	f := s.Fields
	team := record.Pointer(f.Task.Team)
	if team == foundIn.Address || !record.Inner(f.Task.Flags).Bool(f.Flags.Explicit) {
		return foundIn
	}
	// Of the regions that share a team, the innermost comes last.
	for _, region := range slices.Backward(s.Regions) {
		if region.Address == team {
			return region
		}
	}
	return foundIn
}

// readTask reads an explicit task, or the initial one. Those of a team's members are known before.
func (s *sample) readTask(record layout.Cursor, region *ompd.Region) ompd.Task {
	f := s.Fields
	flags := record.Inner(f.Task.Flags)
	task := ompd.Task{
		Address:  record.Address(),
		Region:   region.ID,
		Status:   ompd.Suspended,
		Explicit: flags.Bool(f.Flags.Explicit),
		Tied:     flags.Bool(f.Flags.Tied),
		Final:    flags.Bool(f.Flags.Final),
		Controls: s.controls(record.Inner(f.Task.Controls)),
	}
	if region.Level > 0 && (!task.Explicit || record.Pointer(f.Task.Team) != region.Address) {
		record.Fail(f.Task.Team.Name, openmp.Inconsistent("it is not the team in which the task was found"))
	}
	if !task.Explicit {
		return task
	}
	task.Code = s.source(record.Pointer(f.Task.Source))
	task.Code.Address = record.Moved(s.bodyOf(record.Address())).Pointer(f.Body.Function)
	switch {
	case flags.Bool(f.Flags.Complete):
		task.Status = ompd.Complete
	case !flags.Bool(f.Flags.Started):
		// Only a task that is in a queue is ready.
		task.Status = ompd.Held
	case flags.Uint32Element(0)&proxyFlag != 0:
		task.Status = ompd.Detached
	default:
		if waiter := s.byTag(record.Int32(f.Task.Waiter)); waiter != nil {
			task.OSThread = waiter.OSThread
		}
	}
	return task
}

// bodyOf gives the kmp_task_t that follows an explicit task's kmp_taskdata_t.
func (s *sample) bodyOf(task target.Address) target.Address {
	return task.Add(s.Fields.Task.Whole.Size)
}

// addSuccessors adds the tasks that depend on one. They are in no queue.
func (s *sample) addSuccessors(task *ompd.Task) {
	f := s.Fields
	record := s.At(task.Address)
	node := record.Follow(f.Task.Node)
	if node.Address() == 0 {
		return
	}
	if node.Pointer(f.Node.Body) == s.bodyOf(task.Address) {
		s.followEdges(task, node.Follow(f.Node.Successors))
		s.Fail(node.Err())
		return
	}
	// A node gets its task before that can be queued, and loses it only once that is complete.
	isComplete := s.At(task.Address).Inner(f.Task.Flags).Bool(f.Flags.Complete)
	if task.Status != ompd.Held && !isComplete {
		node.Fail(f.Node.Body.Name, openmp.Inconsistent("it does not lead back"))
		s.Fail(node.Err())
	}
}

func (s *sample) followEdges(task *ompd.Task, edge layout.Cursor) {
	f := s.Fields
	visited := reader.Visited{}
	for ; edge.Address() != 0 && len(visited) < openmp.MaxTasks; edge = edge.Follow(f.Edge.Next) {
		if !visited.Add(edge.Address()) {
			edge.Fail("the list of successors", openmp.Inconsistent("it forms a circle"))
		}
		node := edge.Follow(f.Edge.Node)
		body := node.Pointer(f.Node.Body)
		if body == 0 {
			// The node is that of a taskwait with a depend clause.
			s.dependWaits[node.Address()] = append(s.dependWaits[node.Address()], task.ID)
			continue
		}
		successor := s.task(body.Add(-f.Task.Whole.Size), s.Region(task.Region), 0)
		if successor != nil && successor.Status == ompd.Held {
			successor.Predecessors = append(successor.Predecessors, task.ID)
		}
	}
}
