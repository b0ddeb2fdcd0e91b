package pthread

import (
	"strings"

	"github.com/rankscope/rankscope/internal/proc/futex"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Mutex returns the mutex that keeps a thread waiting without a time limit, and the id of its owner.
//
// Evidence: the thread sleeps in pthread_mutex_lock, with nothing but the C library inside, on a word that only this
// process can wake and that still has the value it sleeps on.
func (r *Reader) Mutex(trace stack.Trace) (mutex target.Address, owner int, ok bool) {
	wait, ok := r.sleepsOn(trace)
	if !ok || !wait.Private || !isLockingMutex(trace) {
		return 0, 0, false
	}
	f := r.fields()
	if f == nil {
		return 0, 0, false
	}
	mutex = wait.Word.Add(-f.Mutex.Lock.Offset)
	return mutex, r.outerID(r.process.At(mutex).Int32(f.Mutex.Owner)), true
}

func isLockingMutex(trace stack.Trace) bool {
	for _, frame := range trace.Frames {
		if !frame.InSystemLibrary() || frame.Signal {
			return false
		}
		if strings.Contains(frame.Symbol, "pthread_mutex_lock") {
			return true
		}
	}
	return false
}

// outerID finds a thread by the id that it knows itself by, which is another inside a pid namespace.
func (r *Reader) outerID(inner int32) int {
	if inner == 0 {
		return 0
	}
	all, _ := r.process.Traces()
	for _, other := range all {
		if other.Pthread != 0 && r.process.At(other.Pthread).Int32(r.fields().Thread.ID) == inner {
			return other.Thread.ID
		}
	}
	return int(inner)
}

// Join returns the thread whose end a thread awaits without a time limit. The
// word that it sleeps on lies in that thread's own control block.
//
// Evidence: the kernel clears that word when the thread ends, and it is not clear yet.
func (r *Reader) Join(trace stack.Trace) (joined int, ok bool) {
	wait, ok := r.sleepsOn(trace)
	inLibc := len(trace.Frames) > 0 && trace.Frames[0].InSystemLibrary()
	if !ok || wait.Private || !inLibc {
		return 0, false
	}
	f := r.fields()
	if f == nil {
		return 0, false
	}
	all, _ := r.process.Traces()
	for _, other := range all {
		block := other.Pthread
		if block != 0 && block <= wait.Word && wait.Word < block.Add(f.Thread.Whole.Size) {
			return other.Thread.ID, true
		}
	}
	return 0, false
}

// Spin returns the variable that a thread reads again and again, in a loop that does nothing else.
func (r *Reader) Spin(trace stack.Trace) (target.Address, bool) {
	if len(trace.Frames) == 0 {
		return 0, false
	}
	spin, ok := r.process.Analyser().SpinAt(trace.Frames[0].PC, trace.Frames[0].Registers)
	return spin.At, ok && !spin.Computes
}

// sleepsOn leaves out a sleep that is about to end, because it has a time limit or its word has changed.
func (r *Reader) sleepsOn(trace stack.Trace) (futex.Wait, bool) {
	wait, ok := futex.WaitOf(trace.Syscall)
	if !ok || wait.Timed || wait.Expected == 0 {
		return wait, false
	}
	return wait, r.process.At(wait.Word).Uint32Element(0) == wait.Expected
}
