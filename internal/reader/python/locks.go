package python

// All of Python's locks sleep on a semaphore: one of their own, or since 3.13 one on the stack of a thread that is
// parked at an address. Their objects are in no header, and are checked as they are read.

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/target"
)

// The types of the objects that a thread can sleep on.
const (
	lockType        = "_thread.lock"
	reentrantType   = "_thread.RLock"
	simpleQueueType = "_queue.SimpleQueue"
)

// Each of those has its semaphore's address, or the byte at which threads park, right after its head. An RLock has
// its owner's pthread_t in the next word.
const (
	lockOffset  = objectHeadSize
	ownerOffset = lockOffset + reader.PointerSize
)

// WaitOnSemaphore takes a thread that sleeps on a private semaphore. It gives nil unless that is the interpreter's.
func (r *Reader) WaitOnSemaphore(trace stack.Trace, script Script, semaphore target.Address) *Wait {
	caller := callerOfLibc(trace)
	if caller == nil || !isInterpreter(caller.Module) {
		return nil
	}
	in := r.interpreterIn(caller.Module)
	parkedAt := in.parkingAddress(trace, semaphore)
	lock := in.lockOf(trace, semaphore, parkedAt)
	call := script.waitingCall()

	wait := &Wait{Kind: Event, Object: semaphore, Call: call.name}
	switch kind := in.typeName(lock); {
	case call.name == joinCall:
		in.nameJoined(wait, script.state, lock, parkedAt)
	case kind == reentrantType:
		// Evidence: the lock names its owner, and raises an error if another thread releases it.
		owner, _ := in.Word(lock.Add(ownerOffset))
		wait.Kind = ReentrantLock
		wait.Object = lock
		wait.Name = in.variableOf(lock, script)
		wait.Thread = in.threadWithHandle(target.Address(owner))
	case call.name != "":
		wait.Name = in.variableOf(cmp.Or(in.self(call.frame), lock), script)
	case kind == lockType:
		wait.Kind = Lock
		wait.Object = lock
		wait.Name = in.variableOf(lock, script)
	case kind == simpleQueueType:
		wait.Call = "SimpleQueue.get"
		wait.Name = in.variableOf(lock, script)
	}
	return wait
}

// parkingAddress gives 0 unless a semaphore is in a wait_entry of Python/parking_lot.c, right after that address.
func (in *interpreter) parkingAddress(trace stack.Trace, semaphore target.Address) target.Address {
	holdsIt := func(frame stack.Frame) bool { return frame.SP <= semaphore && semaphore < frame.CFA }
	if in.generation < python313 || !slices.ContainsFunc(trace.Frames, holdsIt) {
		return 0
	}
	address, _ := in.Word(semaphore.Add(-reader.PointerSize))
	return target.Address(address)
}

// lockOf finds the object that a thread sleeps on, or gives 0. The method that waits still needs it.
func (in *interpreter) lockOf(trace stack.Trace, semaphore, parkedAt target.Address) target.Address {
	if parkedAt != 0 {
		return parkedAt.Add(-lockOffset)
	}
	types := []string{lockType, reentrantType, simpleQueueType}
	for i := range evaluatorFrame(trace) + 1 {
		for object := range trace.Frames[i].PointerCandidates(in.Image) {
			own, _ := in.Word(object.Add(lockOffset))
			if target.Address(own) == semaphore && slices.Contains(types, in.typeName(object)) {
				return object
			}
		}
	}
	return 0
}

// threadWithHandle gives the id of the thread with a pthread_t, or 0.
func (in *interpreter) threadWithHandle(handle target.Address) int {
	traces, _ := in.Traces()
	for _, trace := range traces {
		if handle != 0 && trace.Pthread == handle {
			return trace.Thread.ID
		}
	}
	return 0
}

// self gives the first argument of a method, or 0 for no frame.
func (in *interpreter) self(method *sourceFrame) target.Address {
	if method == nil {
		return 0
	}
	object, _ := in.Word(method.slots)
	return target.Address(object) &^ referenceTags
}

// variableOf gives the name that an object has in the module of one of a thread's innermost functions, or "".
func (in *interpreter) variableOf(object target.Address, script Script) string {
	const mostFrames = 8
	var searched []target.Address
	for _, call := range script.calls[:min(len(script.calls), mostFrames)] {
		if object == 0 || isThreadingLibrary(call.File) || slices.Contains(searched, call.globals) {
			continue
		}
		searched = append(searched, call.globals)
		if name := in.nameIn(call.globals, object); name != "" {
			return name
		}
	}
	return ""
}

// EnteredLocks lists what a thread's `with` blocks are on, as far as it is written in C. A frame does not say how much
// of its stack is in use, so this is no more than likely.
func (r *Reader) EnteredLocks(script Script) []target.Address {
	const mostSlots = 256
	if script.state == 0 || !r.bound.Fields.Code.Locals.Present || !r.bound.Fields.Code.StackSize.Present {
		return nil
	}
	in := r.interpreter.with(r.bound.Fields)
	var locks []target.Address
	for _, call := range script.calls {
		code := in.At(call.code)
		locals := max(0, code.Int32(in.fields.Code.Locals))
		count := min(max(0, code.Int32(in.fields.Code.StackSize)), mostSlots)
		values := in.words(call.slots.Add(int64(locals)*reader.PointerSize), int(count))
		locks = append(locks, in.subjectsOfExits(values)...)
	}
	return locks
}

// subjectsOfExits searches a stack of values, on which each `with` block keeps its method __exit__.
func (in *interpreter) subjectsOfExits(values []target.Address) []target.Address {
	var subjects []target.Address
	for i, value := range values {
		value &^= referenceTags
		switch {
		case value == 0:
		case in.generation < python314 && in.nameOfMethod(value) == "__exit__":
			subjects = append(subjects, in.At(value).Pointer(in.fields.Method.Self))
		case in.generation >= python314 && i+1 < len(values) && in.typeName(value) == "method_descriptor":
			// The method is not bound, and its object follows it.
			subjects = append(subjects, values[i+1]&^referenceTags)
		}
	}
	return subjects
}
