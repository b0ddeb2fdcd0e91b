package openmp

// This file has the values that the standard defines for tools.

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/pkg/ompd"
)

// ToolState is an ompt_state_t.
type ToolState int64

// The states that are also worked out from a stack.
const (
	ToolWorkSerial      ToolState = 0x000
	ToolWorkParallel    ToolState = 0x001
	ToolWaitBarrier     ToolState = 0x010
	ToolWaitEndOfRegion ToolState = 0x011
	ToolWaitTaskwait    ToolState = 0x020
	ToolWaitTaskgroup   ToolState = 0x021
	ToolWaitLock        ToolState = 0x041
	ToolWaitCritical    ToolState = 0x042
	ToolWaitAtomic      ToolState = 0x043
	ToolWaitOrdered     ToolState = 0x044
	ToolIdle            ToolState = 0x100
	ToolUndefined       ToolState = 0x102
)

// toolStateNames is never changed.
var toolStateNames = map[ToolState]string{
	ToolWorkSerial:      "ompt_state_work_serial",
	ToolWorkParallel:    "ompt_state_work_parallel",
	0x002:               "ompt_state_work_reduction",
	ToolWaitBarrier:     "ompt_state_wait_barrier",
	ToolWaitEndOfRegion: "ompt_state_wait_barrier_implicit_parallel",
	0x012:               "ompt_state_wait_barrier_implicit_workshare",
	0x013:               "ompt_state_wait_barrier_implicit",
	0x014:               "ompt_state_wait_barrier_explicit",
	0x015:               "ompt_state_wait_barrier_implementation",
	0x016:               "ompt_state_wait_barrier_teams",
	ToolWaitTaskwait:    "ompt_state_wait_taskwait",
	ToolWaitTaskgroup:   "ompt_state_wait_taskgroup",
	0x040:               "ompt_state_wait_mutex",
	ToolWaitLock:        "ompt_state_wait_lock",
	ToolWaitCritical:    "ompt_state_wait_critical",
	ToolWaitAtomic:      "ompt_state_wait_atomic",
	ToolWaitOrdered:     "ompt_state_wait_ordered",
	0x080:               "ompt_state_wait_target",
	0x081:               "ompt_state_wait_target_map",
	0x082:               "ompt_state_wait_target_update",
	ToolIdle:            "ompt_state_idle",
	0x101:               "ompt_state_overhead",
	ToolUndefined:       "ompt_state_undefined",
}

// ToolStates lists the states of OpenMP 5.2 in ascending order, which ends with [ToolUndefined].
func ToolStates() []ToolState { return slices.Sorted(maps.Keys(toolStateNames)) }

// ToolStateNamed gives [ToolUndefined] for a name that is not the standard's.
func ToolStateNamed(name string) ToolState {
	for state, known := range toolStateNames {
		if known == name {
			return state
		}
	}
	return ToolUndefined
}

// String gives the standard's name, or else the number.
func (s ToolState) String() string {
	if name, ok := toolStateNames[s]; ok {
		return name
	}
	return fmt.Sprintf("%#x", int64(s))
}

// Waits reports whether the state is one of the standard's waits.
func (s ToolState) Waits() bool { return ToolWaitBarrier <= s && s < ToolIdle }

// FrameFlags are the two values of ompt_frame_flag_t in an ompt_frame_t.
type FrameFlags struct {
	Exit, Enter int32
}

// NoteFrameFlags keeps the flags of a task's frames.
func (s *State) NoteFrameFlags(task *ompd.ToolTask, flags FrameFlags) {
	if s.FrameFlags == nil {
		s.FrameFlags = map[*ompd.ToolTask]FrameFlags{}
	}
	s.FrameFlags[task] = flags
}
