package libomp

import (
	"fmt"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// The runtime keeps the fields in this file only under OMP_DEBUG. Otherwise they hold plausible garbage.

func toolStateName(state int32) string {
	name, ok := map[int32]string{
		0x000: "work_serial", 0x001: "work_parallel", 0x002: "work_reduction",
		0x010: "wait_barrier", 0x011: "wait_barrier_implicit_parallel", 0x012: "wait_barrier_implicit_workshare", 0x013: "wait_barrier_implicit",
		0x014: "wait_barrier_explicit", 0x015: "wait_barrier_implementation", 0x016: "wait_barrier_teams",
		0x020: "wait_taskwait", 0x021: "wait_taskgroup",
		0x040: "wait_mutex", 0x041: "wait_lock", 0x042: "wait_critical", 0x043: "wait_atomic", 0x044: "wait_ordered",
		0x080: "wait_target", 0x081: "wait_target_map", 0x082: "wait_target_update",
		0x100: "idle", 0x101: "overhead", 0x102: "undefined",
	}[state]
	if !ok {
		return fmt.Sprintf("%#x", state)
	}
	return "ompt_state_" + name
}

func (l *look) toolThread(record layout.Cursor) *ompd.ToolThread {
	if !l.Info.Debug {
		return nil
	}
	f, info := l.fields.ToolThread, record.Inner(l.fields.Thread.Tool)
	return &ompd.ToolThread{State: toolStateName(info.Int32(f.State)), WaitID: info.Uint64(f.WaitID), Data: info.Uint64(f.Data)}
}

func (l *look) toolTask(info layout.Cursor) *ompd.ToolTask {
	f := l.fields
	frame := info.Inner(f.ToolTask.Frame)
	tool := &ompd.ToolTask{ExitFrame: frame.Pointer(f.Frame.Exit), EnterFrame: frame.Pointer(f.Frame.Enter), Data: info.Uint64(f.ToolTask.Data)}
	l.Fail(info.Err())
	return tool
}

func (l *look) readToolTask(task *ompd.Task) {
	if !l.Info.Debug || task.Address == 0 {
		return
	}
	info := l.at(task.Address).Inner(l.fields.Task.Tool)
	task.Tool = l.toolTask(info)
	// The scheduling parent of a task that has ended may be gone.
	if task.Explicit && (task.Status == ompd.Running || task.Status == ompd.Suspended) && (task.Tied || task.Status == ompd.Running) {
		if parent := l.task(info.Pointer(l.fields.ToolTask.Scheduler), l.Region(task.Region), 0); parent != nil {
			task.Tool.SchedulingParent = parent.ID
		}
	}
}

// readToolRegions also follows the lightweight teams, which hold what each outer region of a shared team had.
func (l *look) readToolRegions() {
	f := l.fields
	for _, region := range l.Regions {
		if !l.Info.Debug || region.Level > 0 && l.teams[region.Address] != region {
			continue
		}
		team := l.at(region.Address)
		region.Tool = &ompd.ToolRegion{Data: team.Inner(f.Team.Tool).Uint64(f.ToolTeam.Data)}
		saved := team.Follow(f.Team.Lightweight)
		for outer := l.Region(region.Parent); outer != nil && outer.Address == region.Address && saved.Address() != 0; outer = l.Region(outer.Parent) {
			outer.Tool = &ompd.ToolRegion{Data: saved.Inner(f.Lightweight.Team).Uint64(f.ToolTeam.Data), Lightweight: true}
			l.Task(outer.Members[0].Task).Tool = l.toolTask(saved.Inner(f.Lightweight.Task))
			saved = saved.Follow(f.Lightweight.Parent)
		}
		l.Fail(team.Err())
	}
}
