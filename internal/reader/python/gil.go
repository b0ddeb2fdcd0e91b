package python

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/futex"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

// gilSleep is where a thread has slept for the GIL.
type gilSleep struct {
	gil target.Address
	// function is take_gil, or one into which that was inlined.
	function target.Address
	switches uint64
}

// WaitForGIL gives nil unless a thread sleeps for a global interpreter lock.
//
// Evidence: the interpreter has put the thread to sleep on the condition variable of a GIL, which only take_gil does,
// and that GIL is locked. The sleep has a time limit, but take_gil then only asks the holder to let go and sleeps
// again. It gives up only while the interpreter is being finalized.
func (r *Reader) WaitForGIL(trace stack.Trace) *Wait {
	wait, sleeps := futexWaitOf(trace)
	if !sleeps || !wait.Timed || !wait.Private {
		return nil
	}
	caller := callerOfLibc(trace)
	if caller == nil || !isInterpreter(caller.Module) {
		return nil
	}
	in := r.interpreterIn(caller.Module)
	address, found := in.heldGILAround(wait.Word)
	if !found || in.mayBeFinalizing() {
		return nil
	}
	switches := in.At(address).Uint64(in.fields.GIL.Switches)
	if r.gilSleeps == nil {
		r.gilSleeps = map[int]gilSleep{}
	}
	r.gilSleeps[trace.Thread.ID] = gilSleep{gil: address, function: caller.Function, switches: switches}
	if in.isChanging(address) {
		return nil
	}
	holder, inferred := in.threadUsing(in.At(address).Pointer(in.fields.GIL.Holder))
	return &Wait{Kind: GIL, Object: address, Thread: holder, Inferred: inferred, Switches: switches}
}

// IsBetweenSleepsForGIL reports whether a thread in which [Reader.WaitForGIL] finds no wait is still where it last
// slept for a GIL that has not changed hands since. A waiter wakes every few milliseconds, and may be caught so.
func (r *Reader) IsBetweenSleepsForGIL(trace stack.Trace) bool {
	last, slept := r.gilSleeps[trace.Thread.ID]
	if !slept {
		return false
	}
	i := slices.IndexFunc(trace.Frames, func(frame stack.Frame) bool { return frame.Function == last.function })
	if i < 0 || i == evaluatorFrame(trace) {
		return false
	}
	in := r.interpreterIn(trace.Frames[i].Module)
	return in.At(last.gil).Uint64(in.fields.GIL.Switches) == last.switches
}

// futexWaitOf sees through restart_syscall, by which a timed sleep goes on after a stop. It keeps the arguments.
func futexWaitOf(trace stack.Trace) (futex.Wait, bool) {
	call := trace.Syscall
	if call.Kind == arch.Restart {
		call.Kind = arch.Futex
	}
	return futex.WaitOf(call)
}

// callerOfLibc gives the innermost frame outside the system's libraries. It gives nil inside a signal's frame.
func callerOfLibc(trace stack.Trace) *stack.Frame {
	for i := range trace.Frames {
		frame := &trace.Frames[i]
		if frame.Signal {
			return nil
		}
		if !frame.InSystemLibrary() {
			return frame
		}
	}
	return nil
}

// heldGILAround finds the locked GIL in whose condition variable a word lies. Which word that is varies with glibc.
func (in *interpreter) heldGILAround(word target.Address) (target.Address, bool) {
	f := in.fields.GIL
	aligned := word &^ (reader.PointerSize - 1)
	for within := int64(0); within < f.Condition.Size; within += reader.PointerSize {
		gil := aligned.Add(-within - f.Condition.Offset)
		if in.At(gil).Int32(f.Locked) == 1 && in.isGILOfItsHolder(gil) {
			return gil, true
		}
	}
	return 0, false
}

// isGILOfItsHolder follows what may be a GIL to its holder's state, to that state's interpreter, and back.
func (in *interpreter) isGILOfItsHolder(gil target.Address) bool {
	// Every generation has the link within this many words of a PyInterpreterState.
	const searchedWords = 512
	f := in.fields
	state := in.At(gil).Follow(f.GIL.Holder).Pointer(f.Thread.Interpreter)
	members := in.words(state, searchedWords)
	if in.generation <= python311 {
		// All interpreters share one GIL.
		return in.isInRuntime(gil) && slices.Contains(members, in.addressOf("_PyRuntime"))
	}
	ifFreeThreaded := gil.Add(-reader.PointerSize)
	return slices.Contains(members, gil) || slices.Contains(members, ifFreeThreaded)
}

// isChanging reports whether a thread has locked the mutex that guards a GIL's members. It may have marked the GIL as
// held, and not yet named itself as the holder.
func (in *interpreter) isChanging(gil target.Address) bool {
	return in.At(gil).Inner(in.fields.GIL.Mutex).Int32Element(0) != 0
}

func (in *interpreter) mayBeFinalizing() bool {
	accessor := "_Py_IsFinalizing"
	if in.generation >= python313 {
		accessor = "Py_IsFinalizing"
	}
	finalizingThread, known := in.valueOf(accessor)
	return !known || finalizingThread != 0
}

// threadUsing gives the id of the thread that runs with a PyThreadState, or 0.
//
// Evidence, unless it is inferred: the state names the thread, whose evaluator has it. A state only names the thread
// that has made it, and a program may lend it to another, so no evaluator may have it as its only state.
func (in *interpreter) threadUsing(state target.Address) (id int, inferred bool) {
	traces, _ := in.Traces()
	maker := slices.IndexFunc(traces, func(trace stack.Trace) bool { return in.namesThread(state, trace) })
	if maker < 0 {
		return 0, false
	}
	for i, other := range traces {
		if i != maker && in.evaluatesWith(other, state) && !in.evaluatesWithOwnState(other) {
			return other.Thread.ID, true
		}
	}
	return traces[maker].Thread.ID, !in.evaluatesWith(traces[maker], state)
}

// namesThread searches for the thread's handle if its place could not be measured, because no thread runs Python.
func (in *interpreter) namesThread(state target.Address, trace stack.Trace) bool {
	if in.fields.Thread.Handle.Present {
		return in.isStateOf(state, trace)
	}
	const count = (highestHandle-lowestHandle)/reader.PointerSize + 1
	return trace.Pthread != 0 && slices.Contains(in.words(state.Add(lowestHandle), count), trace.Pthread)
}

func (in *interpreter) evaluatesWith(trace stack.Trace, state target.Address) bool {
	return in.evaluatesWithAny(trace, func(candidate target.Address) bool { return candidate == state })
}

func (in *interpreter) evaluatesWithOwnState(trace stack.Trace) bool {
	return in.evaluatesWithAny(trace, func(candidate target.Address) bool { return in.namesThread(candidate, trace) })
}

// evaluatesWithAny looks only at the innermost evaluator.
func (in *interpreter) evaluatesWithAny(trace stack.Trace, test func(state target.Address) bool) bool {
	return evaluatorFrame(trace) >= 0 && slices.ContainsFunc(slices.Collect(in.possibleStates(trace)), test)
}
