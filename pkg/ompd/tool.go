package ompd

import "github.com/rankscope/rankscope/pkg/target"

// ToolThread is what libomp keeps of a thread for tools.
type ToolThread struct {
	// State is the name of an ompt_state_t, such as "ompt_state_wait_lock".
	State        string
	WaitID, Data uint64
}

// ToolRegion is what libomp keeps of a region for tools.
type ToolRegion struct {
	Data uint64
	// Lightweight marks a serialized region whose team an inner one has taken over.
	Lightweight bool
}

// ToolTask is what libomp keeps of a task for tools.
type ToolTask struct {
	// SchedulingParent was the thread's current task when this one started.
	SchedulingParent TaskID
	// ExitFrame is where the runtime called the task, and EnterFrame where the task called the runtime.
	ExitFrame, EnterFrame target.Address
	Data                  uint64
}
