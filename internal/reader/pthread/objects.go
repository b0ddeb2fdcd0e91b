package pthread

// This file reads the objects that a program declares. Beyond a mutex's owner, their members only give names and tell
// one wait from the next. A wait that is proven stays so if they have moved.

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/target"
)

const intSize = 4

// mutex reads a pthread_mutex_t.
func (r *Reader) mutex(s *sleeper) *Wait {
	f := r.fields()
	// glibc lets a thread that would deadlock on a priority-inheriting mutex sleep on a word of its stack.
	isOnMutex := s.Expected != 0 || s.Inherits
	if f == nil || !isOnMutex {
		return nil
	}
	// These are PTHREAD_MUTEX_ROBUST_NORMAL_NP and PTHREAD_MUTEX_PRIO_INHERIT_NP.
	const robustOrInheriting = 16 | 32
	address := s.Word.Add(-f.Mutex.Lock.Offset)
	mutex := r.process.At(address)
	owner, _ := r.outerID(mutex.Int32(f.Mutex.Owner))
	wait := &Wait{
		Kind:   Mutex,
		Object: address,
		Thread: owner,
		Call:   s.callers.variantOf(Mutex),
		Robust: s.Inherits || mutex.Int32(f.Mutex.Kind)&robustOrInheriting != 0,
	}
	r.recogniseLibraryMutex(s, wait)
	return wait
}

// condition reads a pthread_cond_t. A waiter that has been signalled takes its mutex again, in the same call.
func (r *Reader) condition(s *sleeper) *Wait {
	call := s.callers.variantOf(Condition)
	if call != destroyCondition && r.retakesMutex(s) {
		wait := r.mutex(s)
		if wait != nil && wait.Kind == Mutex {
			wait.Call = "pthread_cond_wait"
		}
		return wait
	}
	// The word is one of the two of __g_signals, or __wrefs before them.
	signals := s.Word &^ (arch.WordSize - 1)
	if call == destroyCondition {
		signals = s.Word.Add(intSize)
	}
	wait := s.waitOn(Condition, signals.Add(-r.offsetOfSignals()))
	// The second member, __g1_start, moves on with the signals, and not with the waiters whose time is up.
	if r.offsetOfSignals() != 0 {
		wait.Turn, _ = r.process.Word(wait.Object.Add(arch.WordSize))
	}
	return wait
}

// retakesMutex tells the two sleeps of a wait on a condition variable apart. Only that for the mutex is a plain one, on
// a word that is not 0, before a member that can be an owner.
func (r *Reader) retakesMutex(s *sleeper) bool {
	if s.Inherits {
		return true
	}
	if !s.Plain || s.Expected == 0 || r.fields() == nil {
		return false
	}
	_, hasOwner := r.outerID(r.process.At(s.Word).Int32(r.fields().Mutex.Owner))
	return hasOwner || s.callers.first("lll_lock_wait", "pthread_mutex_cond_lock") != ""
}

// offsetOfSignals measures where __g_signals lies, which has moved in glibc 2.41 and in updates of earlier releases.
// The first member that pthread_cond_signal uses is the one before it. It gives 0 for any other layout.
func (r *Reader) offsetOfSignals() int64 {
	if r.conditionSignals != 0 {
		return r.conditionSignals
	}
	const withGroupReferences, withoutThem = 40, 32
	for _, name := range []string{"pthread_cond_signal", "pthread_cond_wait"} {
		witness, _ := r.process.Lookup(name)
		for offset := range r.process.Analyser().FieldsUsed(witness.Code()) {
			if signals := offset + intSize; signals == withGroupReferences || signals == withoutThem {
				r.conditionSignals = signals
				return signals
			}
		}
	}
	return 0
}

// readWriteLock reads a pthread_rwlock_t, which records a writer but no readers.
func (r *Reader) readWriteLock(s *sleeper) *Wait {
	// The offsets are those of bits/struct_rwlock.h.
	const (
		phaseFutex   = 8
		writersFutex = 12
		writer       = 24
		largestPhase = 3
	)
	address := s.Word
	switch {
	case s.Word%arch.WordSize != 0:
		address = s.Word.Add(-writersFutex)
	case s.Expected <= largestPhase:
		address = s.Word.Add(-phaseFutex)
	}
	wait := s.waitOn(ReadWriteLock, address)
	inner, _ := arch.Load(r.process.Image, address.Add(writer), intSize)
	if id, isOfProcess := r.outerID(int32(inner)); isOfProcess || !s.Private {
		wait.Thread = id
	}
	return wait
}

// barrier reads a pthread_barrier_t, whose second member is the round that its waiters sleep on.
func (r *Reader) barrier(s *sleeper) *Wait {
	return s.waitOn(ThreadBarrier, s.Word&^target.Address(arch.WordSize-1))
}

// spinLock recognises a thread in pthread_spin_lock. Nothing shows whether its memory is shared.
//
// Evidence: the thread is in the loop that only reads the lock, and the lock is taken.
func (r *Reader) spinLock(trace stack.Trace) *Wait {
	if plainName(trace.Frames[0].Symbol) != "pthread_spin_lock" {
		return nil
	}
	spin, spins := r.process.Analyser().SpinAt(trace.Frames[0].PC, trace.Frames[0].Registers)
	value, readable := arch.Load(r.process.Image, spin.At, intSize)
	if !spins || spin.Computes || !readable || !r.process.ABI().IsSpinLockTaken(int32(value)) {
		return nil
	}
	return &Wait{Kind: SpinLock, Object: spin.At, Turn: value, Shared: true}
}
