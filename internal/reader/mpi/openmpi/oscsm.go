package openmpi

import (
	"slices"

	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Values of ompi_osc_sm_locktype_t.
const (
	smLockNone = iota
	smLockNoCheck
	smLockExclusive
	smLockShared
)

// readSMWindow reads a module of osc/sm, the component for windows in shared memory.
func (o *objects) readSMWindow(module layout.Cursor, size int) mpi.Window {
	f := &o.fields.SMWindow
	epochs := mpi.Window{
		Known:     true,
		Access:    o.optionalGroup(module.Follow(f.Access)),
		Exposure:  o.optionalGroup(module.Follow(f.Exposure)),
		Completed: int(module.Follow(f.State).Int32(o.fields.SMState.Completed)),
	}
	locks := module.Follow(f.Locks)
	for rank := range size {
		switch locks.Int32Element(rank) {
		case smLockNone, smLockNoCheck:
		case smLockExclusive:
			epochs.Locks = append(epochs.Locks, mpi.WindowLock{Target: mpi.Value(rank), Kind: mpi.Exclusive})
		case smLockShared:
			epochs.Locks = append(epochs.Locks, mpi.WindowLock{Target: mpi.Value(rank), Kind: mpi.Shared})
		default:
			module.Fail(f.Locks.Name, reader.Inconsistent("one is no kind of lock"))
		}
	}
	return epochs
}

// withdrawSMLock takes the lock that a call waits for off the window's list, since osc/sm notes a lock before it
// has got it. It returns that lock, with what the list adds to the call's arguments.
func withdrawSMLock(w *window, wanted mpi.WindowLock) mpi.WindowLock {
	if wanted.Target == mpi.Any && len(w.Locks) > 0 {
		// MPI_Win_lock_all takes them in order, so it waits for the last.
		w.Locks = w.Locks[:len(w.Locks)-1]
		return wanted
	}
	onlyCandidate := wanted.Target == mpi.Unknown && len(w.Locks) == 1
	i := slices.IndexFunc(w.Locks, func(lock mpi.WindowLock) bool {
		return onlyCandidate || lock.Target == wanted.Target
	})
	if i < 0 {
		w.Known = false
		return wanted
	}
	noted := w.Locks[i]
	w.Locks = slices.Delete(w.Locks, i, i+1)
	return noted
}
