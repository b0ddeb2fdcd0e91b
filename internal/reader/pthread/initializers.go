package pthread

// Neither a once flag nor the guard of a static variable names the thread that initializes. The stacks suggest it.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/futex"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// runnerOfOnce gives the thread whose pthread_once has a flag in hand, and has called out to the program, or 0.
func (r *Reader) runnerOfOnce(flag target.Address) int {
	holdsFlag := func(frame stack.Frame) bool {
		if !frame.InSystemLibrary() {
			return false
		}
		name := plainName(cmp.Or(frame.Symbol, r.slowPathOf(frame.Function)))
		values := slices.Collect(frame.CalleeSaved(r.process.Image))
		return strings.HasPrefix(name, "pthread_once") && slices.Contains(values, uint64(flag))
	}
	return r.onlyThread(func(trace stack.Trace) bool {
		frames := trace.Frames
		if sleep, _ := futex.WaitOf(trace.Syscall); sleep.Word == flag {
			// Its innermost call waits, but one further out may run the function.
			first := slices.IndexFunc(frames, func(frame stack.Frame) bool { return !frame.InSystemLibrary() })
			if first < 0 {
				return false
			}
			frames = frames[first:]
		}
		return slices.ContainsFunc(frames, holdsFlag)
	})
}

// runnerOfInitializer gives the one thread that is in the function of a static variable, and does not wait for its
// guard there, or 0.
func (r *Reader) runnerOfInitializer(s *sleeper) int {
	isAcquire := func(frame stack.Frame) bool { return plainName(frame.Symbol) == "cxa_guard_acquire" }
	i := slices.IndexFunc(s.trace.Frames, isAcquire)
	if i < 0 || i+1 == len(s.trace.Frames) {
		return 0
	}
	user := s.trace.Frames[i+1]
	isElsewhereInFunction := func(frame stack.Frame) bool {
		return frame.Function == user.Function && frame.PC != user.PC
	}
	return r.onlyThread(func(trace stack.Trace) bool {
		return slices.ContainsFunc(trace.Frames, isElsewhereInFunction)
	})
}

// onlyThread gives the id of the thread that passes a test, or 0 unless there is just one.
func (r *Reader) onlyThread(test func(stack.Trace) bool) int {
	all, _ := r.process.Traces()
	id := 0
	for _, trace := range all {
		switch {
		case !test(trace):
		case id != 0:
			return 0
		default:
			id = trace.Thread.ID
		}
	}
	return id
}
