package ompd

import "github.com/rankscope/rankscope/pkg/target"

// Region is a parallel region, or the initial one around all others.
type Region struct {
	ID RegionID
	// Address is the runtime's team. Nested regions of one thread may share it.
	Address target.Address
	// Parent encloses the region, and ParentNumber is the number that its thread 0 has there.
	Parent             RegionID
	ParentNumber       int
	Level, ActiveLevel int
	// Members are indexed by thread number. Their count is the team's size.
	Members []Member
	// Code is the region's body, and the line of its directive.
	Code Code
	// Frame is the stack pointer of thread 0 where it opened the region, or 0.
	Frame target.Address
	// Barrier is the kind that most members wait at, and Missing the numbers of those that have not arrived there.
	Barrier BarrierKind
	Missing []int
	// UnlistedTasks says that the team may have detached tasks, and tasks that depend on them, which no list shows.
	UnlistedTasks bool
	Tool          *ToolRegion
}

// Serialized reports whether the region is a parallel one with a team of one.
func (r *Region) Serialized() bool { return r.Level > 0 && len(r.Members) == 1 }

// Member is one place in a team.
type Member struct {
	// OSThread is 0 for a thread that has not started yet, or is Lost.
	OSThread int
	// Lost says that the thread does not exist, as in the child of a fork.
	Lost bool
	// Task is the member's implicit task.
	Task TaskID
}
