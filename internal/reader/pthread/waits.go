package pthread

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/futex"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// sleeper is a thread that sleeps on a futex.
type sleeper struct {
	futex.Wait
	trace   stack.Trace
	callers callers
}

// Wait gives the wait that a thread is in, or nil. It leaves a variable's name to its caller, and counts each futex
// that is not private as shared.
//
// Evidence: the kernel had not woken the thread when it was stopped, and its word still has the value that it sleeps
// on, so it goes back to sleep. All threads stand still, so no wake can come between these facts.
func (r *Reader) Wait(trace stack.Trace) *Wait {
	registers := trace.Thread.Registers
	if registers == nil || len(trace.Frames) == 0 {
		return nil
	}
	sleep, sleeps := futex.Pending(r.process.Image, trace.Syscall)
	if !sleeps {
		return r.spinLock(trace)
	}
	wasWoken := trace.Syscall.Ended || registers.InSyscall && !trace.Syscall.Slept
	if wasWoken {
		return nil
	}
	wait := r.identify(&sleeper{Wait: sleep, trace: trace, callers: r.callersOf(trace.Frames)})
	if wait == nil {
		return nil
	}
	wait.Timed = sleep.Timed
	// The kernel wakes those who join a thread by a futex that is not private.
	wait.Shared = !sleep.Private && wait.Kind != Joining
	return wait
}

// identify gives nil for a sleep inside the C library that is not understood. Some of those end with no thread's help,
// as setuid's does.
func (r *Reader) identify(s *sleeper) *Wait {
	if joined, ok := r.joined(s); ok {
		return &Wait{Kind: Joining, Thread: joined, Call: s.callers.variantOf(Joining)}
	}
	kind := s.callers.kind()
	if s.isOutsideGlibc() {
		return r.ownFutex(s, kind)
	}
	switch kind {
	case Mutex:
		return r.mutex(s)
	case Condition:
		return r.condition(s)
	case ReadWriteLock:
		return r.readWriteLock(s)
	case Semaphore:
		return s.waitOn(kind, s.Word)
	case ThreadBarrier:
		return r.barrier(s)
	default:
		return r.onceOrInternalLock(s, kind)
	}
}

// isOutsideGlibc reports whether the program, or the C++ library, has made the system call itself.
func (s *sleeper) isOutsideGlibc() bool {
	innermost := &s.trace.Frames[0]
	return !innermost.InSystemLibrary() || innermost.Symbol == "syscall"
}

func (s *sleeper) waitOn(kind Kind, object target.Address) *Wait {
	return &Wait{Kind: kind, Object: object, Call: s.callers.variantOf(kind), Turn: uint64(s.Expected)}
}

func (r *Reader) ownFutex(s *sleeper, kind Kind) *Wait {
	switch {
	case s.Inherits, s.trace.Frames[0].Module == nil, s.trace.Frames[0].Module.IsStrippedStaticProgram():
		// In a program without names, this may as well be the C library or a runtime.
		return nil
	case kind == StaticGuard:
		wait := s.waitOn(kind, s.Word)
		wait.Thread = r.runnerOfInitializer(s)
		wait.Inferred = wait.Thread != 0
		return wait
	case kind == Future:
		return s.waitOn(kind, s.Word)
	default:
		return s.waitOn(Futex, s.Word)
	}
}

// joined returns the thread whose end a sleeper awaits. The word that it sleeps on lies in that thread's own control
// block.
//
// Evidence: the kernel clears that word when the thread ends, and it is not clear yet.
func (r *Reader) joined(s *sleeper) (int, bool) {
	if s.Private || s.Expected == 0 || s.isOutsideGlibc() || r.fields() == nil {
		return 0, false
	}
	all, _ := r.process.Traces()
	for _, other := range all {
		block := other.Pthread
		if block != 0 && block <= s.Word && s.Word < block.Add(r.fields().Thread.Whole.Size) {
			return other.Thread.ID, true
		}
	}
	return 0, false
}

// outerID finds a thread by the id that it knows itself by, which is another inside a pid namespace. The id of a
// thread that is not of the process stays as it is, unless it would then pass for one that is.
func (r *Reader) outerID(inner int32) (id int, found bool) {
	if inner == 0 || r.fields() == nil {
		return 0, false
	}
	all, _ := r.process.Traces()
	for _, other := range all {
		if other.Pthread != 0 && r.process.At(other.Pthread).Int32(r.fields().Thread.ID) == inner {
			return other.Thread.ID, true
		}
	}
	hasThatOuterID := func(other stack.Trace) bool { return other.Pthread != 0 && other.Thread.ID == int(inner) }
	if slices.ContainsFunc(all, hasThatOuterID) {
		return 0, false
	}
	return int(inner), false
}
