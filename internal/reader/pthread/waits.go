package pthread

import (
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch/amd64"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

// Mutex returns the mutex that keeps a thread waiting without a time limit, and the id of its owner.
func (r *Reader) Mutex(trace stack.Trace) (mutex target.Address, owner int, ok bool) {
	futex, ok := r.sleepsOn(trace)
	if !ok || !futex.Private || !isLockingMutex(trace) {
		return 0, 0, false
	}
	f := r.fields()
	if f == nil {
		return 0, 0, false
	}
	mutex = futex.Word.Add(-f.Mutex.Lock.Offset)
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
		block, known := controlBlock(other.Thread)
		if known && r.process.At(block).Int32(r.fields().Thread.ID) == inner {
			return other.Thread.ID
		}
	}
	return int(inner)
}

// controlBlock gives a thread's struct pthread.
func controlBlock(thread target.Thread) (target.Address, bool) {
	if thread.Registers == nil {
		return 0, false
	}
	return thread.Registers.ThreadPointer, true
}

// Join returns the thread whose end a thread awaits without a time limit. The
// word that it sleeps on lies in that thread's own control block.
func (r *Reader) Join(trace stack.Trace) (joined int, ok bool) {
	futex, ok := r.sleepsOn(trace)
	inLibc := len(trace.Frames) > 0 && trace.Frames[0].InSystemLibrary()
	if !ok || futex.Private || !inLibc {
		return 0, false
	}
	f := r.fields()
	if f == nil {
		return 0, false
	}
	all, _ := r.process.Traces()
	for _, other := range all {
		block, known := controlBlock(other.Thread)
		if known && block <= futex.Word && futex.Word < block.Add(f.Thread.Whole.Size) {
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
	spin, ok := amd64.SpinAt(r.process.Image, trace.Frames[0].PC, trace.Frames[0].Registers)
	return spin.At, ok && !spin.Computes
}

// sleepsOn leaves out a sleep that is about to end, because it has a time limit or its word has changed.
func (r *Reader) sleepsOn(trace stack.Trace) (stack.Futex, bool) {
	futex, ok := stack.FutexOf(trace.Thread)
	if !ok || futex.Timed || futex.Expected == 0 {
		return futex, false
	}
	return futex, r.process.At(futex.Word).Uint32Element(0) == futex.Expected
}
