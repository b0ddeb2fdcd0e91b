package libomp

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// The runtime keeps the fields in this file only under OMP_DEBUG. Otherwise they hold plausible garbage.

// toolStates names the values of ompt_state_t. It is never changed.
var toolStates = map[int32]string{
	0x000: "ompt_state_work_serial",
	0x001: "ompt_state_work_parallel",
	0x002: "ompt_state_work_reduction",
	0x010: "ompt_state_wait_barrier",
	0x011: "ompt_state_wait_barrier_implicit_parallel",
	0x012: "ompt_state_wait_barrier_implicit_workshare",
	0x013: "ompt_state_wait_barrier_implicit",
	0x014: "ompt_state_wait_barrier_explicit",
	0x015: "ompt_state_wait_barrier_implementation",
	0x016: "ompt_state_wait_barrier_teams",
	0x020: "ompt_state_wait_taskwait",
	0x021: "ompt_state_wait_taskgroup",
	0x040: "ompt_state_wait_mutex",
	0x041: "ompt_state_wait_lock",
	0x042: "ompt_state_wait_critical",
	0x043: "ompt_state_wait_atomic",
	0x044: "ompt_state_wait_ordered",
	0x080: "ompt_state_wait_target",
	0x081: "ompt_state_wait_target_map",
	0x082: "ompt_state_wait_target_update",
	0x100: "ompt_state_idle",
	0x101: "ompt_state_overhead",
	0x102: "ompt_state_undefined",
}

func toolStateName(state int32) string {
	if name, ok := toolStates[state]; ok {
		return name
	}
	return fmt.Sprintf("%#x", state)
}

func (s *sample) toolThread(record layout.Cursor) *ompd.ToolThread {
	if !s.Info.Debug {
		return nil
	}
	f := s.Fields
	info := record.Inner(f.Thread.Tool)
	return &ompd.ToolThread{
		State:  toolStateName(info.Int32(f.ToolThread.State)),
		WaitID: info.Uint64(f.ToolThread.WaitID),
		Data:   info.Uint64(f.ToolThread.Data),
	}
}

func (s *sample) toolTask(info layout.Cursor) *ompd.ToolTask {
	f := s.Fields
	frame := info.Inner(f.ToolTask.Frame)
	tool := &ompd.ToolTask{
		ExitFrame:  frame.Pointer(f.Frame.Exit),
		EnterFrame: frame.Pointer(f.Frame.Enter),
		Data:       info.Uint64(f.ToolTask.Data),
	}
	s.Fail(info.Err())
	return tool
}

func (s *sample) readToolTask(task *ompd.Task) {
	if !s.Info.Debug || task.Address == 0 {
		return
	}
	f := s.Fields
	info := s.At(task.Address).Inner(f.Task.Tool)
	task.Tool = s.toolTask(info)
	// The scheduling parent of any other task may have ended, and be gone.
	isOnAStack := task.Status == ompd.Running || task.Status == ompd.Suspended && task.Tied
	if task.Explicit && isOnAStack {
		task.Tool.SchedulingParent = openmp.IDOf(s.task(info.Pointer(f.ToolTask.Scheduler), s.Region(task.Region), 0))
	}
}

func (s *sample) readToolRegions() {
	if !s.Info.Debug {
		return
	}
	for _, region := range s.Regions {
		if region.Level == 0 || s.teams[region.Address] == region {
			s.readToolRegion(region)
		}
	}
}

// readToolRegion also follows the lightweight teams, which hold what each outer region of a shared team had.
func (s *sample) readToolRegion(region *ompd.Region) {
	f := s.Fields
	team := s.At(region.Address)
	region.Tool = &ompd.ToolRegion{Data: team.Inner(f.Team.Tool).Uint64(f.ToolTeam.Data)}
	saved := team.Follow(f.Team.Lightweight)
	outer := s.Region(region.Parent)
	for outer != nil && outer.Address == region.Address && saved.Address() != 0 {
		outer.Tool = &ompd.ToolRegion{Data: saved.Inner(f.Lightweight.Team).Uint64(f.ToolTeam.Data), Lightweight: true}
		s.Task(outer.Members[0].Task).Tool = s.toolTask(saved.Inner(f.Lightweight.Task))
		saved = saved.Follow(f.Lightweight.Parent)
		outer = s.Region(outer.Parent)
	}
	s.Fail(team.Err())
}
