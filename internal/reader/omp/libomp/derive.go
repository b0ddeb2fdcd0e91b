package libomp

import (
	"maps"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/target"
)

const (
	word = 8
	line = 64
	// barrierTypes are the plain, the fork and join, and the reduction barrier.
	barrierTypes = 3
	forkBarrier  = 1
)

// derive places the fields that the table lacks beside those that it has.
// Where a gap between two known fields does not add up, they are left out.
func (r *runtime) derive() map[string]layout.Entry {
	own := r.tableEntries()
	if len(own) == 0 {
		return nil
	}
	d, f := resolve.NewBuilder(declarations()), bindFields(layout.Table{Entries: own})
	d.Place(f.Descriptor.Global.Name, f.Descriptor.Number.Offset+4)
	d.Place(f.Thread.Loop.Name, f.Thread.Team.Offset+3*word)
	d.Place(f.Loop.Shared.Name, 2*word)
	d.Place(f.Thread.TaskTeam.Name, f.Thread.Task.Offset-word)
	// Less than a line of task state precedes the barriers, and five lines of free lists and sleep state follow.
	const taskState, barrierSize, tail = 5 * word, 3 * line, 5 * line
	if barriers := resolve.Align(f.Thread.Task.Offset+taskState, line); barriers+barrierTypes*barrierSize+tail == f.Info.Whole.Size {
		d.Place(f.Thread.NextWaiting.Name, d.Span(f.Thread.Barriers.Name, barriers, barrierTypes*barrierSize))
		d.Span(f.ThreadBarrier.Whole.Name, 0, barrierSize)
		d.Place(f.ThreadBarrier.Arrived.Name, line)
	}
	d.Span(f.Team.Barriers.Name, line, barrierTypes*line)
	d.Span(f.TeamBarrier.Whole.Name, 0, line)
	d.Place(f.TeamBarrier.Arrived.Name, 0)
	if f.Team.Parent.Offset == f.Team.ParentNumber.Offset+2*word {
		d.Place(f.Team.Source.Name, f.Team.Parent.Offset-word)
		d.Span(f.Team.TaskTeams.Name, f.Team.Parent.Offset+3*word, 2*word)
	}
	d.Place(f.Team.Arguments.Name, f.Team.Size.Offset-4-word)
	d.Place(f.Source.Text.Name, 2*word)

	// A level and a count follow the parent, and the place of a taskwait precedes its counter.
	if d.Sequence(d.Place(f.Task.Source.Name, f.Task.Parent.Offset+2*word)+word, f.Task.Waits.Name, f.Task.Waiter.Name) != f.Task.Controls.Offset {
		delete(d.Entries, f.Task.Waiter.Name)
	}
	counts := resolve.Align(f.Task.Controls.Offset+f.Task.Controls.Size, line)
	d.Place(f.Task.Node.Name, d.Sequence(counts+4, f.Task.Incomplete.Name, f.Task.Group.Name)+word)
	d.Sequence(0, f.Group.Count.Name, f.Group.Outer.Name)
	d.Sequence(0, f.Node.Successors.Name, f.Node.Body.Name)
	d.Sequence(0, f.Edge.Node.Name, f.Edge.Next.Name)

	// A queue starts with its thread and its lock, a line each.
	d.Span(f.Queue.Whole.Name, 0, 3*line)
	d.Place(f.Queue.Count.Name, d.Sequence(2*line, f.Queue.Ring.Name, f.Queue.Size.Name, f.Queue.Head.Name)+4)
	d.Place(f.Priority.Next.Name, 3*line+word)
	if queues := r.findQueues(f); queues != 0 {
		d.Place(f.TaskTeam.Count.Name, d.Place(f.TaskTeam.Queues.Name, queues)+2*4)
		if queues > 2*line {
			d.Place(f.TaskTeam.Priorities.Name, queues-2*word)
		}
	}

	d.Sequence(0, f.LockTable.Rows.Name, f.LockTable.RowCount.Name, f.LockTable.Used.Name, f.LockTable.Next.Name)
	d.Span(f.LockEntry.Whole.Name, 0, d.Place(f.LockEntry.Lock.Name, 0)+word)
	// A source location follows the first word, and two tickets the head.
	d.Sequence(d.Sequence(d.Place(f.Lock.Self.Name, 0)+word, f.Lock.Tail.Name, f.Lock.Head.Name)+2*4, f.Lock.Owner.Name, f.Lock.Depth.Name)
	maps.Copy(d.Entries, own)
	return d.Entries
}

// findQueues returns where a task team points at its threads' queues, or 0 if no
// task was deferred yet. LLVM 15 added a lock and a list of priorities before it.
func (r *runtime) findQueues(f *fields) int64 {
	list := r.at(r.threadList).Element(0)
	count, _ := r.threadCount()
	for gtid, found := 0, 0; found < count && gtid < count+maxGaps && list.Err() == nil; gtid++ {
		thread := r.at(list.Element(gtid).Address())
		if thread.Address() == 0 {
			continue
		}
		found++
		taskTeam, _ := r.Word(thread.Address().Add(f.Thread.Task.Offset - word))
		primary := thread.Follow(f.Thread.Team).Follow(f.Team.Threads).Element(0).Address()
		for _, offset := range []int64{2*line + 2*word, line + word} {
			if taskTeam != 0 && primary != 0 && r.at(target.Address(taskTeam).Add(offset)).Element(0).Element(0).Address() == primary {
				return offset
			}
		}
	}
	return 0
}
