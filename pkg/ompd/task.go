package ompd

import "github.com/rankscope/rankscope/pkg/target"

// TaskStatus says how far a task has come.
type TaskStatus string

// The statuses of a task.
const (
	// Held waits for its Predecessors, and is in no queue.
	Held   TaskStatus = "held"
	Queued TaskStatus = "queued"
	// Running is the current task of a thread.
	Running TaskStatus = "running"
	// Suspended has started, and its thread runs another task.
	Suspended TaskStatus = "suspended"
	// Detached has run, and waits for its event.
	Detached TaskStatus = "detached"
	Complete TaskStatus = "complete"
)

// Task is an implicit or explicit task.
type Task struct {
	ID TaskID
	// Address is the runtime's record of the task, and is 0 if it keeps none.
	Address target.Address
	Region  RegionID
	// Parent generated the task.
	Parent TaskID
	Status TaskStatus
	// OSThread runs the task, or has suspended it. It is 0 if none does, or if that is not known.
	OSThread              int
	Explicit, Tied, Final bool
	// Code is the task's body. That of an implicit task is its region's.
	Code Code
	// Predecessors are the unfinished tasks that it depends on.
	Predecessors []TaskID
	// Controls is nil if the runtime does not keep them.
	Controls *Controls
	Tool     *ToolTask
}

// Started reports whether the task has begun to run.
func (t *Task) Started() bool { return t.Status != Held && t.Status != Queued }
