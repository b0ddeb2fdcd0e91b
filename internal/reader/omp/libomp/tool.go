package libomp

import (
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// The runtime keeps the fields in this file only under OMP_DEBUG. Otherwise they hold plausible garbage.

func (s *sample) toolThread(record layout.Cursor) *ompd.ToolThread {
	if !s.Info.Debug {
		return nil
	}
	f := s.Fields
	info := record.Inner(f.Thread.Tool)
	return &ompd.ToolThread{
		State:  openmp.ToolState(info.Int32(f.ToolThread.State)).String(),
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
	// The standard puts the two flags after the two pointers.
	const exitFlags, enterFlags = 4, 5
	flags := openmp.FrameFlags{Exit: frame.Int32Element(exitFlags), Enter: frame.Int32Element(enterFlags)}
	s.NoteFrameFlags(tool, flags)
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
