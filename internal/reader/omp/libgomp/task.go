package libgomp

import (
	"iter"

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

// Each queue links its tasks through a node of their own.
const (
	teamQueue = iota
	childrenQueue
	groupQueue
)

func (l *look) readTasks() {
	f := l.fields
	for _, region := range l.Regions {
		for number, member := range region.Members {
			if member.OSThread != 0 && region.Level > 0 {
				record := l.at(region.Address.Add(f.ImplicitTasks.Value + int64(number)*f.Task.Whole.Size))
				region.Members[number].Task = l.addImplicit(record, region)
			}
		}
	}
	for _, t := range l.threads {
		if region := l.Region(t.Region); region != nil {
			l.Run(t.Thread, l.task(l.at(t.record).Pointer(f.Thread.Task), region, 0))
		}
	}
	for _, region := range l.Regions {
		if region.Address != 0 {
			for address := range l.queue(l.at(region.Address).Inner(f.Team.Queue), teamQueue) {
				if task := l.task(address, region, 0); task != nil && task.Status == ompd.Held {
					task.Status = ompd.Queued
				}
			}
		}
	}
	// The list grows while it is walked.
	for i := 0; i < len(l.Tasks); i++ {
		if task := l.Tasks[i]; task.Address != 0 {
			l.addRelatives(task)
		}
	}
}

func (l *look) addImplicit(record layout.Cursor, region *ompd.Region) ompd.TaskID {
	f := l.fields
	if record.Int32(f.Task.Kind) != kindImplicit {
		record.Fail(f.Task.Kind.Name, openmp.Inconsistent("it is not that of an implicit task"))
	}
	task := ompd.Task{Address: record.Address(), Region: region.ID, Status: ompd.Suspended, Tied: true, Controls: l.controls(record.Inner(f.Task.Controls))}
	if l.Fail(record.Err()); record.Err() != nil {
		return 0
	}
	if region.Level > 0 {
		if parent := l.task(record.Pointer(f.Task.Parent), l.Region(region.Parent), 0); parent != nil {
			task.Parent = parent.ID
		}
	}
	l.tasks[record.Address()] = l.AddTask(task)
	return l.tasks[record.Address()].ID
}

// initialTask has no record until the program changes a control variable.
func (l *look) initialTask(address target.Address, region *ompd.Region) *ompd.Task {
	if member := &region.Members[0]; member.Task == 0 && address != 0 {
		member.Task = l.addImplicit(l.at(address), region)
	} else if member.Task == 0 {
		member.Task = l.AddTask(ompd.Task{Region: region.ID, Status: ompd.Suspended, Tied: true, Controls: l.controls(l.at(l.globalControls))}).ID
	}
	return l.Task(region.Members[0].Task)
}

// task returns the task at an address in a region, adding it and its ancestors if they are new.
func (l *look) task(address target.Address, region *ompd.Region, depth int) *ompd.Task {
	if known := l.tasks[address]; known != nil || l.Full() {
		return known
	}
	f, record := l.fields, l.at(address)
	if address == 0 || record.Int32(f.Task.Kind) == kindImplicit && record.Err() == nil {
		if region.Level == 0 {
			return l.initialTask(address, region)
		}
		return nil
	}
	// Only a task that is in the team's queue is ready.
	status, ok := map[int32]ompd.TaskStatus{
		kindUndeferred: ompd.Suspended, kindWaiting: ompd.Held, kindTied: ompd.Suspended, kindOffloaded: ompd.Detached, kindDetached: ompd.Detached,
	}[record.Int32(f.Task.Kind)]
	if !ok || depth > openmp.MaxTasks {
		record.Fail(f.Task.Kind.Name, openmp.Inconsistent("it is no kind of task"))
	}
	// The runtime runs untied tasks as tied ones.
	task := ompd.Task{
		Address: address, Region: region.ID, Status: status, Explicit: true, Tied: true,
		Final: record.Bool(f.Task.Final), Controls: l.controls(record.Inner(f.Task.Controls)),
	}
	// An undeferred task lives on the stack, and its function is never stored.
	if record.Int32(f.Task.Kind) != kindUndeferred {
		task.Code.Address = record.Pointer(f.Task.Function)
	}
	parent := record.Pointer(f.Task.Parent)
	if l.Fail(record.Err()); record.Err() != nil {
		return nil
	}
	// A task that ends clears its children's link to it.
	if generating := l.task(parent, region, depth+1); generating != nil {
		task.Parent = generating.ID
	}
	l.tasks[address] = l.AddTask(task)
	return l.tasks[address]
}

// addRelatives adds a task's children, the tasks of its group, and those that depend on it.
func (l *look) addRelatives(task *ompd.Task) {
	f, record, region := l.fields, l.at(task.Address), l.Region(task.Region)
	for address := range l.queue(record.Inner(f.Task.Children), childrenQueue) {
		l.task(address, region, 0)
	}
	if group := record.Follow(f.Task.Group); group.Address() != 0 && !l.groups[group.Address()] {
		l.groups[group.Address()] = true
		for address := range l.queue(group.Inner(f.Group.Queue), groupQueue) {
			l.task(address, region, 0)
		}
	}
	if dependers := record.Follow(f.Task.Dependers); dependers.Address() != 0 {
		count := dependers.Uint64(f.Dependers.Count)
		if count > dependers.Uint64(f.Dependers.Room) {
			dependers.Fail(f.Dependers.Count.Name, openmp.Inconsistent("it exceeds the room"))
		}
		list := dependers.Moved(dependers.Address().Add(f.Dependers.Room.Offset + word))
		for i := 0; uint64(i) < min(count, openmp.MaxTasks) && list.Err() == nil; i++ {
			if held := l.task(list.Element(i).Address(), region, 0); held != nil && held.Status == ompd.Held {
				held.Predecessors = append(held.Predecessors, task.ID)
			}
		}
	}
	l.Fail(record.Err())
}

// queue ranges over a priority queue: a ring for priority 0, or a tree of rings.
func (l *look) queue(queue layout.Cursor, kind int64) iter.Seq[target.Address] {
	f := l.fields
	return func(yield func(target.Address) bool) {
		rings, trees := []layout.Cursor{queue.Follow(f.Queue.First)}, []layout.Cursor{queue.Follow(f.Queue.Tree)}
		for ; len(trees) > 0 && len(rings) < openmp.MaxTasks; trees = trees[1:] {
			if tree := trees[0]; tree.Address() != 0 {
				rings, trees = append(rings, tree.Follow(f.Tree.First)), append(trees, tree.Follow(f.Tree.Left), tree.Follow(f.Tree.Right))
			}
		}
		for _, first := range rings {
			for node := first; node.Address() != 0 && node.Err() == nil && !l.Full(); {
				next := node.Follow(f.Node.Next)
				if next.Pointer(f.Node.Previous) != node.Address() {
					next.Fail("the queue's link", openmp.Inconsistent("it does not lead back"))
				} else if !yield(node.Address().Add(-f.Task.Nodes.Offset - kind*f.Node.Whole.Size)) {
					return
				}
				if node = next; node.Address() == first.Address() {
					break
				}
			}
		}
		l.Fail(queue.Err())
	}
}
