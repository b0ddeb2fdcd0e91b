package libomp

import (
	"cmp"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// A direct lock is held in the program's own variable, whose word is then odd. Its low byte tells
// its kind, and its owner lies above. The word of an indirect lock is twice its index in a table.
const (
	directFlag = 1
	kindMask   = 0xff

	testAndSetKind       = 3
	testAndSetOwnerShift = 8
	futexKind            = 5
	futexOwnerShift      = 9
)

func (s *sample) readWaitForLock(t *thread, segment *openmp.Segment) {
	kind := segment.Construct.LockKind()
	variable := s.stacks.Argument(segment)
	object := s.lockObject(kind, variable)
	owner, held := s.lockState(object, t)
	if !held {
		if queuing := s.findLockWithWaiter(t, segment); queuing != 0 {
			object = queuing
			variable = s.criticalVariable(queuing)
			owner, held = s.lockState(object, t)
		}
	}
	if object == 0 {
		t.State = openmp.LockWaitState(kind)
		return
	}
	// Waiters of one lock share its record, whether or not each has kept the variable.
	variable = cmp.Or(s.shownLocks[object], variable)
	s.shownLocks[object] = cmp.Or(variable, object)
	lock := ompd.Lock{Address: s.shownLocks[object], Kind: kind, Name: openmp.LockName(s.Image, variable)}
	if kind == ompd.CriticalLock && (s.stacks.OwnsVariableAt(variable) || segment.UsesRuntimeLock()) {
		lock.Name = openmp.Unnamed
	}
	if owner != nil {
		lock.Owner = owner.OSThread
	}
	t.Held = held
	s.AwaitLock(t.Thread, lock)
}

// lockObject goes from the program's variable to the object that threads wait on, or gives 0.
func (s *sample) lockObject(kind ompd.LockKind, variable target.Address) target.Address {
	word := s.At(variable).Uint32Element(0)
	switch {
	case variable == 0 || word&directFlag != 0:
		return variable
	case kind == ompd.CriticalLock:
		// A critical section's variable points at its entry.
		return s.lockOfEntry(s.At(variable).Element(0))
	default:
		return s.lockAtIndex(int(word >> 1))
	}
}

// lockOfEntry reads a kmp_indirect_lock_t. One that is being set up has no lock yet.
func (s *sample) lockOfEntry(entry layout.Cursor) target.Address {
	lock := entry.Pointer(s.Fields.LockEntry.Lock)
	if lock != 0 && lock < lockKinds {
		entry.Fail(s.Fields.LockEntry.Lock.Name, openmp.Inconsistent("it is no address"))
		s.Fail(entry.Err())
		return 0
	}
	return lock
}

// lockState gives a lock's recorded owner, and whether it keeps a thread waiting.
//
// Evidence: the thread is in the lock's queue, or the lock's word names an owner. Other kinds of lock prove nothing.
func (s *sample) lockState(object target.Address, t *thread) (owner *thread, held bool) {
	if object == 0 {
		return nil, false
	}
	if s.isQueuingLock(object) {
		return s.byTag(s.At(object).Int32(s.Fields.Lock.Owner)), s.isInQueueOf(object, t)
	}
	owner = s.byTag(directOwner(s.At(object).Uint32Element(0)))
	// A thread that has just got the lock is still in the call,
	// so its own name proves a wait only while it yields or sleeps.
	inLibc := t.segments[0].Inner > 0
	return owner, owner != nil && (owner != t || inLibc)
}

// directOwner gives the tag of a direct lock's owner, or 0.
func directOwner(word uint32) int32 {
	switch word & kindMask {
	case testAndSetKind:
		return int32(word >> testAndSetOwnerShift)
	case futexKind:
		return int32(word >> futexOwnerShift)
	default:
		return 0
	}
}

func (s *sample) isQueuingLock(object target.Address) bool {
	return s.At(object).Pointer(s.Fields.Lock.Self) == object
}

// isInQueueOf reports whether a thread is in the queue of a queuing lock.
func (s *sample) isInQueueOf(object target.Address, t *thread) bool {
	f := s.Fields
	lock := s.At(object)
	if !s.isQueuingLock(object) || lock.Int32(f.Lock.Head) <= 0 {
		return false
	}
	waiter := s.byTag(lock.Int32(f.Lock.Head))
	for i := 0; waiter != nil && waiter != t && i < len(s.threads); i++ {
		waiter = s.byTag(s.At(waiter.record).Int32(f.Thread.NextWaiting))
	}
	// A thread becomes the tail before the one ahead links to it.
	return waiter == t || s.byTag(lock.Int32(f.Lock.Tail)) == t
}

// findLockWithWaiter searches for the lock in whose queue a thread is, if its arguments are lost.
func (s *sample) findLockWithWaiter(t *thread, segment *openmp.Segment) target.Address {
	const maxIndex = 1 << 14
	for i := segment.Inner; i <= segment.Outer; i++ {
		for candidate := range segment.Frames[i].PointerCandidates(s.Image) {
			if s.isInQueueOf(candidate, t) {
				return candidate
			}
		}
	}
	for index := range min(s.indirectLockCount(), maxIndex+1) {
		if lock := s.lockAtIndex(index); s.isInQueueOf(lock, t) {
			return lock
		}
	}
	return 0
}

// criticalVariable finds a critical section's variable from its lock. That of a plain lock holds only an index.
func (s *sample) criticalVariable(object target.Address) target.Address {
	for _, module := range s.Modules() {
		file, err := module.File()
		if err != nil || !file.Imports("__kmpc_critical", "GOMP_critical_name") {
			continue
		}
		for symbol := range file.WithPrefix(openmp.CriticalPrefix) {
			variable := module.LoadedAddress(symbol.Address)
			if s.lockObject(ompd.CriticalLock, variable) == object {
				return variable
			}
		}
	}
	return 0
}
