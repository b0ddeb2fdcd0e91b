package libomp

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

func (l *look) readTasks() {
	f := l.fields
	for _, region := range l.Regions {
		if region.Level > 0 {
			l.addImplicitTasks(region)
		}
	}
	read := map[target.Address]bool{0: true}
	readQueues := func(taskTeam target.Address) {
		if !read[taskTeam] && f.TaskTeam.Queues.Present {
			read[taskTeam] = true
			l.readQueues(l.at(taskTeam))
		}
	}
	for _, t := range l.threads {
		if region := l.Region(t.Region); region != nil {
			l.Run(t.Thread, l.task(l.at(t.record).Pointer(f.Thread.Task), region, 0))
		}
	}
	for _, t := range l.threads {
		if t.Region != 0 {
			readQueues(l.at(t.record).Pointer(f.Thread.TaskTeam))
		}
	}
	// A team's threads may all be in inner regions.
	for _, region := range l.Regions {
		for i := 0; i < 2 && len(region.Members) > 1; i++ {
			readQueues(l.at(region.Address).Inner(f.Team.TaskTeams).Element(i).Address())
		}
	}
	// The list grows while it is walked.
	for i := 0; i < len(l.Tasks); i++ {
		if task := l.Tasks[i]; task.Explicit && task.Status != ompd.Complete {
			l.addSuccessors(task)
		}
		l.readToolTask(l.Tasks[i])
	}
	l.readToolRegions()
}

// addImplicitTasks gives a team's own tasks to its innermost region. Any outer one has a task without a record.
func (l *look) addImplicitTasks(region *ompd.Region) {
	f := l.fields
	first, outer := l.at(region.Address).Pointer(f.Team.ImplicitTasks), l.Region(region.Parent)
	parent := outer.Members[region.ParentNumber].Task
	if outer.Address != region.Address {
		if generating := l.task(l.at(first).Pointer(f.Task.Parent), outer, 0); generating != nil {
			parent = generating.ID
		}
	}
	for number := range region.Members {
		task := ompd.Task{Region: region.ID, Parent: parent, Status: ompd.Suspended, Tied: true}
		if l.teams[region.Address] == region {
			record := l.at(first.Add(int64(number) * f.Task.Whole.Size))
			task.Address, task.Controls = record.Address(), l.controls(record.Inner(f.Task.Controls))
			l.Fail(record.Err())
		}
		added := l.AddTask(task)
		if region.Members[number].Task = added.ID; task.Address != 0 {
			l.tasks[task.Address] = added
		}
	}
}

// task returns the task at an address in a region, adding it and its ancestors if they are new.
func (l *look) task(address target.Address, region *ompd.Region, depth int) *ompd.Task {
	if known := l.tasks[address]; known != nil || address == 0 || l.Full() {
		return known
	}
	f, record := l.fields, l.at(address)
	flags := record.Inner(f.Task.Flags)
	task := ompd.Task{
		Address: address, Region: region.ID, Status: ompd.Suspended, Explicit: flags.Bool(f.Flags.Explicit), Tied: flags.Bool(f.Flags.Tied),
		Final: flags.Bool(f.Flags.Final), Controls: l.controls(record.Inner(f.Task.Controls)),
	}
	if region.Level > 0 && (!task.Explicit || record.Pointer(f.Task.Team) != region.Address) || depth > openmp.MaxTasks {
		record.Fail(f.Task.Team.Name, openmp.Inconsistent("it is not the team in which the task was found"))
	}
	if task.Explicit {
		l.readExplicit(record, &task)
	}
	if l.Fail(record.Err()); record.Err() != nil {
		return nil
	}
	if task.Explicit {
		if parent := l.task(record.Pointer(f.Task.Parent), region, depth+1); parent != nil {
			task.Parent = parent.ID
		}
	}
	if l.tasks[address] = l.AddTask(task); !task.Explicit {
		region.Members[0].Task = l.tasks[address].ID
	}
	return l.tasks[address]
}

func (l *look) readExplicit(record layout.Cursor, task *ompd.Task) {
	f := l.fields
	task.Code = l.source(record.Pointer(f.Task.Source))
	task.Code.Address = record.Moved(record.Address().Add(f.Task.Whole.Size)).Pointer(f.Body.Function)
	// Only a task that is in a queue is ready.
	if flags := record.Inner(f.Task.Flags); flags.Bool(f.Flags.Complete) {
		task.Status = ompd.Complete
	} else if !flags.Bool(f.Flags.Started) {
		task.Status = ompd.Held
	} else if waiter := l.byGlobal[record.Int32(f.Task.Waiter)-1]; waiter != nil {
		task.OSThread = waiter.OSThread
	}
}

func (l *look) readQueues(taskTeam layout.Cursor) {
	f := l.fields
	queues, count := taskTeam.Pointer(f.TaskTeam.Queues), taskTeam.Int32(f.TaskTeam.Count)
	for i := int64(0); queues != 0 && i < min(int64(count), openmp.MaxThreads) && taskTeam.Err() == nil; i++ {
		l.readQueue(taskTeam.Moved(queues.Add(i * f.Queue.Whole.Size)))
	}
	if f.TaskTeam.Priorities.Present {
		passed := reader.Circuit{}
		for queue := taskTeam.Follow(f.TaskTeam.Priorities); queue.Address() != 0 && len(passed) < openmp.MaxTasks; queue = queue.Follow(f.Priority.Next) {
			if passed.Closes(queue.Address()) {
				queue.Fail("the list of priorities", openmp.Inconsistent("it forms a circle"))
			}
			l.readQueue(queue)
		}
	}
	l.Fail(taskTeam.Err())
}

func (l *look) readQueue(queue layout.Cursor) {
	f := l.fields
	count, size, head := int(queue.Int32(f.Queue.Count)), int(queue.Int32(f.Queue.Size)), int(queue.Uint32(f.Queue.Head))
	if count < 0 || count > size || size&(size-1) != 0 {
		queue.Fail(f.Queue.Count.Name, openmp.Inconsistent("it does not fit the queue"))
	}
	for i := 0; i < count && queue.Err() == nil && !l.Full(); i++ {
		record := queue.Follow(f.Queue.Ring).Element((head + i) & (size - 1))
		if region := l.teams[record.Pointer(f.Task.Team)]; region != nil {
			// An untied task goes back to a queue at each of its scheduling points.
			if task := l.task(record.Address(), region, 0); task != nil && task.Status != ompd.Running {
				task.Status = ompd.Queued
			}
		}
	}
}

// addSuccessors adds the tasks that depend on one. They are in no queue.
func (l *look) addSuccessors(task *ompd.Task) {
	f := l.fields
	node := l.at(task.Address).Follow(f.Task.Node)
	if node.Address() == 0 || node.Pointer(f.Node.Body) != task.Address.Add(f.Task.Whole.Size) {
		return
	}
	passed := reader.Circuit{}
	for edge := node.Follow(f.Node.Successors); edge.Address() != 0 && len(passed) < openmp.MaxTasks; edge = edge.Follow(f.Edge.Next) {
		if passed.Closes(edge.Address()) {
			edge.Fail("the list of successors", openmp.Inconsistent("it forms a circle"))
		}
		successor := edge.Follow(f.Edge.Node)
		if body := successor.Pointer(f.Node.Body); body == 0 {
			l.waitedFor[successor.Address()] = append(l.waitedFor[successor.Address()], task.ID)
		} else if held := l.task(body.Add(-f.Task.Whole.Size), l.Region(task.Region), 0); held != nil && held.Status == ompd.Held {
			held.Predecessors = append(held.Predecessors, task.ID)
		}
	}
	l.Fail(node.Err())
}
