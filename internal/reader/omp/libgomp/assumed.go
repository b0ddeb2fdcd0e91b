package libgomp

import (
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
)

const (
	boolSize    = 1
	intSize     = 4
	pointerSize = reader.PointerSize
	// cacheLine is the alignment that libgomp asks for where threads must not share memory.
	cacheLine = 64

	workShareSize = 2 * cacheLine
	// stateOffset is where a gomp_thread has ts, after a function and its data.
	stateOffset = 2 * pointerSize
	// dockOffset is where a gomp_thread_pool has its last member, a barrier.
	dockOffset = cacheLine
)

// assume lays out, around the measured members, the structures of libgomp.h in GCC 9 to 16 on Linux.
func assume(b resolve.Builder, tasksHaveMaxLevels bool) {
	f := bindFields(layout.Table{})
	queueSize := assumeQueues(b, f)
	controlsSize := assumeControls(b, f, tasksHaveMaxLevels)
	assumeThread(b, f)
	assumeTeam(b, f, queueSize)
	assumeTask(b, f, queueSize, controlsSize)
	assumeTaskWaits(b, f, queueSize)
}

// assumeQueues follows priority_queue.h and splay-tree.h. It returns the size of a queue.
func assumeQueues(b resolve.Builder, f *fields) int64 {
	node := b.Assumed("priority_node")
	node.Member(f.Node.Next.Name)
	node.Member(f.Node.Previous.Name)
	node.End()

	tree := b.Assumed("prio_splay_tree_node_s")
	tree.Skip("key.l.priority", intSize)
	tree.Member(f.Tree.First.Name)
	tree.Skip("key.l.last_parent_depends_on", pointerSize)
	tree.Member(f.Tree.Left.Name)
	tree.Member(f.Tree.Right.Name)

	queue := b.Assumed("priority_queue")
	queue.Member(f.Queue.Tree.Name)
	queue.Skip("l.priority", intSize)
	queue.Member(f.Queue.First.Name)
	queue.Skip("l.last_parent_depends_on", pointerSize)
	return queue.Offset()
}

// assumeControls returns the size of gomp_task_icv.
func assumeControls(b resolve.Builder, f *fields, hasMaxLevels bool) int64 {
	controls := b.Assumed("gomp_task_icv")
	controls.Member(f.Controls.Threads.Name)
	controls.Member(f.Controls.Schedule.Name)
	controls.Member(f.Controls.Chunk.Name)
	controls.Member(f.Controls.Device.Name)
	controls.Member(f.Controls.ThreadLimit.Name)
	controls.Member(f.Controls.Dynamic.Name)
	if hasMaxLevels {
		controls.Member(f.Controls.MaxActiveLevels.Name)
	} else {
		controls.Skip("nest_var", boolSize)
	}
	controls.Member(f.Controls.Bind.Name)
	controls.Skip("target_data", pointerSize)
	return controls.Offset()
}

func assumeThread(b resolve.Builder, f *fields) {
	b.Assumed("gomp_team_state").Member(f.State.Team.Name)

	thread := b.Assumed("gomp_thread").After(f.Thread.Task.Name)
	thread.Member(f.Thread.Release.Name)
	thread.Skip("place", intSize)
	thread.Member(f.Thread.Pool.Name)

	pool := b.Assumed("gomp_thread_pool").At(dockOffset)
	pool.Skip("threads_dock.bar.total", intSize)
	pool.Member(f.Pool.Dock.Name)
}

// assumeTeam also follows config/linux/bar.h. The barrier's alignment hides the growth of what precedes it.
func assumeTeam(b resolve.Builder, f *fields, queueSize int64) {
	const workShares = 8
	team := b.Assumed("gomp_team")
	team.Member(f.Team.Size.Name)
	team.Skip("work_share_chunk", intSize)
	team.Embedded(f.Team.Outer.Name, b.Entries[f.Thread.State.Name].Size)
	team.Member(f.Team.Release.Name)
	team.Skip("ordered_release", pointerSize)
	team.Skip("work_shares_to_free", pointerSize)
	team.Skip("work_share_list_alloc", pointerSize)
	team.Skip("work_share_list_free", pointerSize)
	team.Skip("single_count", pointerSize)

	team.AlignTo(cacheLine)
	team.Member(f.Team.Total.Name)
	team.Member(f.Team.Generation.Name)
	team.AlignTo(cacheLine)
	team.Member(f.Team.Awaited.Name)
	team.Member(f.Team.AwaitedFinal.Name)
	team.AlignTo(cacheLine)

	team.SkipArray("work_shares", workShares, workShareSize)
	team.Member(f.Team.TaskLock.Name)
	team.Embedded(f.Team.Queue.Name, queueSize)
	team.Member(f.Team.TaskCount.Name)
	team.Member(f.Team.QueuedCount.Name)
	team.Skip("task_running_count", intSize)
	team.Skip("work_share_cancelled", intSize)
	team.Skip("team_cancelled", intSize)
	// GCC 11 put task_detach_count into this padding.
	team.AlignTo(pointerSize)
	b.AssumedConstant(f.ImplicitTasks.Name, team.Offset())
}

// assumeTask counts from both ends: releases have added members only in the middle.
func assumeTask(b resolve.Builder, f *fields, queueSize, controlsSize int64) {
	task := b.Assumed("gomp_task")
	task.Member(f.Task.Parent.Name)
	task.Embedded(f.Task.Children.Name, queueSize)
	task.Member(f.Task.Group.Name)
	task.Member(f.Task.Dependers.Name)
	task.Skip("depend_hash", pointerSize)
	task.Member(f.Task.Wait.Name)

	task.Gap()
	task.Embedded(f.Task.Nodes.Name, queueKinds*b.Entries[f.Node.Whole.Name].Size)
	task.Embedded(f.Task.Controls.Name, controlsSize)
	task.Member(f.Task.Function.Name)
	task.Skip("fn_data", pointerSize)
	task.Member(f.Task.Kind.Name)
	task.Skip("in_tied_task", boolSize)
	// After a gap, an anchor fails only if its member is not known.
	_ = task.Anchor(f.Task.Final.Name)
	task.Skip("copy_ctors_done", boolSize)
	task.Member(f.Task.ParentDepends.Name)
	task.End()
}

func assumeTaskWaits(b resolve.Builder, f *fields, queueSize int64) {
	wait := b.Assumed("gomp_taskwait")
	wait.Skip("in_taskwait", boolSize)
	wait.Member(f.Wait.ForDependencies.Name)
	wait.Skip("n_depend", pointerSize)
	wait.Member(f.Wait.Semaphore.Name)

	group := b.Assumed("gomp_taskgroup")
	group.Member(f.Group.Outer.Name)
	group.Embedded(f.Group.Queue.Name, queueSize)
	group.Skip("reductions", pointerSize)
	group.Skip("in_taskgroup_wait", boolSize)
	group.Skip("cancelled", boolSize)
	group.Skip("workshare", boolSize)
	group.Member(f.Group.Semaphore.Name)

	dependers := b.Assumed("gomp_dependers_vec")
	dependers.Member(f.Dependers.Count.Name)
	dependers.Member(f.Dependers.Capacity.Name)
}
