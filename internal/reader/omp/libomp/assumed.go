package libomp

import (
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
)

const (
	intSize     = 4
	pointerSize = reader.PointerSize
	cacheLine   = 64
	// bootstrapLockSize is also its alignment.
	bootstrapLockSize = cacheLine
	// taskTeams is the number between which a team alternates.
	taskTeams = 2
)

// Values of enum barrier_type.
const (
	plainBarrier = iota
	forkJoinBarrier
	reductionBarrier
	barrierTypes
)

// Offsets of tt_threads_data. It follows a lock and tt_next, between which LLVM 15 put another lock and a list.
const (
	queuesUntilLLVM14 = bootstrapLockSize + pointerSize
	queuesSinceLLVM15 = 2*bootstrapLockSize + 2*pointerSize
)

// assume lays out, around the members that the runtime publishes, the structures of kmp.h and kmp_lock.h
// in LLVM 13 to 23. Where the members between two published ones do not fill the gap, they are left out.
func assume(b resolve.Builder) {
	f := bindFields(layout.Table{Entries: b.Entries})
	assumeThread(b, f)
	assumeThreadBarriers(b, f)
	assumeTeam(b, f)
	assumeDistributedBarrier(b, f)
	assumeTask(b, f)
	assumeTaskLinks(b, f)
	assumeQueues(b, f)
	assumeLocks(b, f)
}

// countBack fixes the members since a gap by a published one. If the build lacks that, they stay unknown.
func countBack(s *resolve.Struct, published string) { _ = s.Anchor(published) }

func leaveOut(b resolve.Builder, names ...string) {
	for _, name := range names {
		delete(b.Entries, name)
	}
}

func assumeThread(b resolve.Builder, f *fields) {
	b.Assumed("kmp_desc_base_t").After(f.Descriptor.Number.Name).Member(f.Descriptor.GTID.Name)

	thread := b.Assumed("kmp_base_info_t").After(f.Thread.Team.Name)
	thread.Skip("th_root", pointerSize)
	thread.Skip("th_next_pool", pointerSize)
	thread.Member(f.Thread.Loop.Name)
	thread.Gap()
	thread.Member(f.Thread.TaskTeam.Name)
	countBack(thread, f.Thread.Task.Name)

	loop := b.Assumed("kmp_disp_t")
	loop.Skip("th_deo_fcn", pointerSize)
	loop.Skip("th_dxo_fcn", pointerSize)
	loop.Member(f.Loop.Shared.Name)
}

func assumeThreadBarriers(b resolve.Builder, f *fields) {
	const (
		// taskStateSize is the least that lies between the current task and the barriers. It is under a line.
		taskStateSize = 4 * pointerSize
		// tailSize covers th_next_waiting, the free lists and the sleep state.
		tailSize = 5 * cacheLine
		// threadBarrierSize is that of kmp_bstate_t, padded to whole lines.
		threadBarrierSize = 3 * cacheLine
	)
	start := resolve.Align(f.Thread.Task.Offset+f.Thread.Task.Size+taskStateSize, cacheLine)
	if start+barrierTypes*threadBarrierSize+tailSize != f.Info.Whole.Size {
		return
	}
	thread := b.Assumed("kmp_base_info_t").At(start)
	thread.Embedded(f.Thread.Barriers.Name, barrierTypes*threadBarrierSize)
	thread.Member(f.Thread.NextWaiting.Name)

	// th_fixed_icvs and b_go share the first line.
	barrier := b.Assumed("kmp_balign_t").At(cacheLine)
	barrier.Member(f.ThreadBarrier.Arrived.Name)
	barrier.At(threadBarrierSize).End()
}

func assumeTeam(b resolve.Builder, f *fields) {
	barrier := b.Assumed("kmp_balign_team_t")
	barrier.Member(f.TeamBarrier.Arrived.Name)
	barrier.AlignTo(cacheLine)
	barrier.End()

	team := b.Assumed("kmp_base_team_t")
	team.Skip("t_ordered", cacheLine)
	team.Embedded(f.Team.Barriers.Name, barrierTypes*barrier.Offset())

	team.After(f.Team.ParentNumber.Name)
	team.Skip("t_master_this_cons", intSize)
	team.Member(f.Team.Source.Name)
	gapErr := team.Anchor(f.Team.Parent.Name)
	team.Skip("t_next_pool", pointerSize)
	team.Skip("t_dispatch", pointerSize)
	team.Embedded(f.Team.TaskTeams.Name, taskTeams*pointerSize)
	if gapErr != nil {
		leaveOut(b, f.Team.Source.Name, f.Team.TaskTeams.Name)
	}

	team.Gap()
	team.Member(f.Team.Arguments.Name)
	team.Skip("t_argc", intSize)
	countBack(team, f.Team.Size.Name)

	source := b.Assumed("ident_t")
	source.Skip("reserved_1", intSize)
	source.Skip("flags", intSize)
	source.Skip("reserved_2", intSize)
	source.Skip("reserved_3", intSize)
	source.Member(f.Source.Text.Name)
}

// assumeDistributedBarrier follows kmp_barrier.h.
func assumeDistributedBarrier(b resolve.Builder, f *fields) {
	const entrySize = 4 * cacheLine
	barrier := b.Assumed("distributedBarrier")
	barrier.Embedded(f.Distributed.Marks.Name, distributedRounds*pointerSize)
	barrier.Skip("go", pointerSize)
	barrier.Member(f.Distributed.Rounds.Name)
	barrier.Skip("sleep", pointerSize)
	barrier.AlignTo(cacheLine)
	barrier.Member(f.Distributed.Size.Name)

	mark := b.Assumed("flags_s")
	mark.Member(f.Mark.Absent.Name)
	mark.At(entrySize).End()

	round := b.Assumed("iter_s")
	round.Member(f.Round.Number.Name)
	round.At(entrySize).End()
}

func assumeTask(b resolve.Builder, f *fields) {
	task := b.Assumed("kmp_taskdata_t").After(f.Task.Parent.Name)
	task.Skip("td_level", intSize)
	task.Skip("td_untied_count", intSize)
	task.Member(f.Task.Source.Name)
	task.Skip("td_taskwait_ident", pointerSize)
	task.Member(f.Task.Waits.Name)
	task.Member(f.Task.Waiter.Name)
	if task.Anchor(f.Task.Controls.Name) != nil {
		leaveOut(b, f.Task.Source.Name, f.Task.Waits.Name, f.Task.Waiter.Name)
	}
	task.AlignTo(cacheLine)
	task.Skip("td_allocated_child_tasks", intSize)
	task.Member(f.Task.Incomplete.Name)
	task.Member(f.Task.Group.Name)
	task.Skip("td_dephash", pointerSize)
	task.Member(f.Task.Node.Name)
}

func assumeTaskLinks(b resolve.Builder, f *fields) {
	group := b.Assumed("kmp_taskgroup_t")
	group.Member(f.Group.Count.Name)
	group.Skip("cancel_request", intSize)
	group.Member(f.Group.Outer.Name)

	node := b.Assumed("kmp_base_depnode_t")
	node.Member(f.Node.Successors.Name)
	node.Member(f.Node.Body.Name)

	edge := b.Assumed("kmp_depnode_list_t")
	edge.Member(f.Edge.Node.Name)
	edge.Member(f.Edge.Next.Name)
}

func assumeQueues(b resolve.Builder, f *fields) {
	queue := b.Assumed("kmp_base_thread_data_t")
	queue.Member(f.Queue.Thread.Name)
	queue.AlignTo(bootstrapLockSize)
	queue.Skip("td_deque_lock", bootstrapLockSize)
	queue.Member(f.Queue.Ring.Name)
	queue.Member(f.Queue.Size.Name)
	queue.Member(f.Queue.Head.Name)
	queue.Member(f.Queue.Tail.Name)
	queue.Member(f.Queue.Count.Name)
	queue.Skip("td_deque_last_stolen", intSize)
	queue.AlignTo(cacheLine)
	queue.End()

	priority := b.Assumed("kmp_task_pri_t")
	priority.Skip("td", queue.Offset())
	priority.Skip("priority", intSize)
	priority.Member(f.Priority.Next.Name)
}

// assumeTaskTeam needs the offset of tt_threads_data.
func assumeTaskTeam(b resolve.Builder, f *fields) {
	team := b.Assumed("kmp_base_task_team_t").After(f.TaskTeam.Queues.Name)
	team.Skip("tt_found_tasks", intSize)
	team.Skip("tt_nproc", intSize)
	team.Member(f.TaskTeam.Count.Name)
	team.Member(f.TaskTeam.HadDetached.Name)
	team.Member(f.TaskTeam.HadUntied.Name)
	if b.Entries[f.TaskTeam.Queues.Name].Offset != queuesSinceLLVM15 {
		return
	}
	team.Member(f.TaskTeam.PriorityTasks.Name)

	team.At(0)
	team.Skip("tt_threads_lock", bootstrapLockSize)
	team.Skip("tt_task_pri_lock", bootstrapLockSize)
	team.Member(f.TaskTeam.Priorities.Name)
}

// assumeLocks follows kmp_lock.h.
func assumeLocks(b resolve.Builder, f *fields) {
	table := b.Assumed("kmp_indirect_lock_table_t")
	table.Member(f.LockTable.Rows.Name)
	table.Member(f.LockTable.RowCount.Name)
	table.Member(f.LockTable.Used.Name)
	table.Member(f.LockTable.Next.Name)

	entry := b.Assumed("kmp_indirect_lock_t")
	entry.Member(f.LockEntry.Lock.Name)
	entry.Skip("type", intSize)
	entry.End()

	lock := b.Assumed("kmp_base_queuing_lock_t")
	lock.Member(f.Lock.Self.Name)
	lock.Skip("location", pointerSize)
	lock.Member(f.Lock.Tail.Name)
	lock.Member(f.Lock.Head.Name)
	lock.Skip("next_ticket", intSize)
	lock.Skip("now_serving", intSize)
	lock.Member(f.Lock.Owner.Name)
	lock.Member(f.Lock.Depth.Name)
}
