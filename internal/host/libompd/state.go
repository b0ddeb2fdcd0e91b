package libompd

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// State is an ompt_state_t.
type State = openmp.ToolState

// NextState enumerates the states, which starts from the undefined one. That also comes last, since a thread can be
// in it and a debugger needs its name.
func NextState(current State) (next State, more bool, err error) {
	states := openmp.ToolStates()
	i := slices.Index(states, current)
	if i < 0 {
		return 0, false, ErrBadInput
	}
	next = states[(i+1)%len(states)]
	return next, next != openmp.ToolUndefined, nil
}

// State gives what the thread does, and what it waits for. That id is 0 where there is none.
func (t Thread) State() (state State, waitID uint64, err error) {
	now, thread, err := t.find()
	if err != nil {
		return 0, 0, err
	}
	seen := stateByStack(now, thread)
	if thread.Tool == nil {
		return seen, uint64(thread.Lock), nil
	}
	// libomp records no state for a taskwait, nor for some kinds of lock, and leaves the one before.
	recorded := openmp.ToolStateNamed(thread.Tool.State)
	if seen.Waits() && !recorded.Waits() {
		return seen, uint64(thread.Lock), nil
	}
	return recorded, thread.Tool.WaitID, nil
}

func stateByStack(now *look, thread *ompd.Thread) State {
	if thread.Busy {
		// It is in the runtime, which may be a wait that is not recognised.
		return openmp.ToolUndefined
	}
	switch thread.State {
	case ompd.Serial:
		return openmp.ToolWorkSerial
	case ompd.Working:
		return openmp.ToolWorkParallel
	case ompd.Idle:
		return openmp.ToolIdle
	case ompd.Barrier:
		return barrierState(thread.Barrier)
	case ompd.Taskwait:
		return openmp.ToolWaitTaskwait
	case ompd.Taskgroup:
		return openmp.ToolWaitTaskgroup
	case ompd.WaitingForLock:
		return lockState(now, thread)
	case ompd.Critical:
		return openmp.ToolWaitCritical
	case ompd.Ordered:
		return openmp.ToolWaitOrdered
	default:
		return openmp.ToolUndefined
	}
}

// barrierState does not tell an explicit barrier from that of a loop, since compilers make the same call for both.
func barrierState(kind ompd.BarrierKind) State {
	if kind == ompd.FinalBarrier {
		return openmp.ToolWaitEndOfRegion
	}
	return openmp.ToolWaitBarrier
}

func lockState(now *look, thread *ompd.Thread) State {
	isAtomic := func(lock *ompd.Lock) bool { return lock.Address == thread.Lock && lock.Kind == ompd.AtomicLock }
	if slices.ContainsFunc(now.Locks, isAtomic) {
		return openmp.ToolWaitAtomic
	}
	return openmp.ToolWaitLock
}
