package libgomp

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// statics are the places in the library that no symbol names once it is stripped.
type statics struct {
	// threadOffset leads from a thread pointer to its gomp_thread.
	threadOffset int64
	// globalControls is gomp_global_icv.
	globalControls target.Address
	// criticalLock is that of the unnamed critical section.
	criticalLock target.Address
	atomicLock   target.Address
	// mutexLockSlow is the function in which every contended mutex waits.
	mutexLockSlow target.Address
	// teamEnd is the function in which a region ends.
	teamEnd target.Address
}

func (r *runtime) findStatics() statics {
	analyser := r.Analyser()
	found := statics{
		threadOffset:   analyser.ThreadLocalOffset(r.library.Code("omp_get_thread_num")),
		globalControls: analyser.FirstAddressTaken(r.library.Code("omp_get_max_threads")),
		criticalLock:   r.library.FirstGlobal("GOMP_critical_start").At,
		atomicLock:     r.library.FirstGlobal("GOMP_atomic_start").At,
		mutexLockSlow:  r.helperOf("GOMP_critical_start"),
		teamEnd:        r.helperOf("GOMP_parallel_end"),
	}
	if r.linkedIn {
		found.threadOffset = r.linkedThreadOffset()
		found.globalControls = r.addressOf("gomp_global_icv")
		found.mutexLockSlow = r.addressOf("gomp_mutex_lock_slow")
	}
	return found
}

// linkedThreadOffset counts back from a member, because the code of a program may never name the record's start.
func (r *runtime) linkedThreadOffset() int64 {
	code := r.library.Code("omp_get_num_threads")
	state, _ := r.Analyser().ThreadLocalMember(code)
	return r.Analyser().ThreadLocalOffset(code) + state - stateOffset
}

// addressOf gives 0 if the module has no such symbol.
func (r *runtime) addressOf(name string) target.Address {
	symbol, _ := r.library.Module.Lookup(name)
	return symbol.Address
}

// helperOf returns the first function of the library's own to which an
// exported one jumps or, failing that, which it calls.
func (r *runtime) helperOf(function string) target.Address {
	code := r.library.Code(function)
	var firstCalled target.Address
	for branch := range r.Analyser().Branches(code) {
		if branch.Destination == 0 || code.Contains(branch.Destination) {
			continue
		}
		if branch.Kind != arch.Call {
			return branch.Destination
		}
		if firstCalled == 0 {
			firstCalled = branch.Destination
		}
	}
	return firstCalled
}
