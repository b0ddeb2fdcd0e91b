package openmpi

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// Values of ompi_osc_rdma_sync_type_t. We call an ompi_osc_rdma_sync_t an epoch.
const (
	epochLock  = 1
	epochStart = 3
)

// readRDMAWindow reads a module of osc/rdma.
func (o *objects) readRDMAWindow(module layout.Cursor, size int) mpi.Window {
	f := o.fields
	epochs := mpi.Window{
		Known:     true,
		Exposure:  o.optionalGroup(module.Follow(f.RDMAWindow.Exposure)),
		Completed: int(module.Follow(f.RDMAWindow.State).Int64(f.RDMAState.Completed)),
	}
	// The module embeds the one epoch that covers several targets.
	epoch := module.Inner(f.RDMAWindow.Epoch)
	switch epoch.Int32(f.Epoch.Kind) {
	case epochStart:
		epochs.Access = o.optionalGroup(epoch.Inner(f.Epoch.Detail).Element(0))
	case epochLock:
		epochs.Locks = append(epochs.Locks, mpi.WindowLock{Target: mpi.Any, Kind: mpi.Shared})
	}
	if module.Int64(f.RDMAWindow.LockCount) <= int64(len(epochs.Locks)) {
		return epochs
	}
	locks := module.Follow(f.RDMAWindow.Locks)
	if locks.Address() == 0 {
		// A large window keeps its locks in a hash table instead.
		epochs.Known = false
		return epochs
	}
	for rank := range size {
		if lock := locks.Element(rank); lock.Address() != 0 {
			epochs.Locks = append(epochs.Locks, o.rdmaLock(o.expect(lock, rdmaEpochClass)))
		}
	}
	return epochs
}

// rdmaLock decodes the detail of a lock's epoch: a target of 32 bits, then a kind and assertions of 16 each.
func (o *objects) rdmaLock(epoch layout.Cursor) mpi.WindowLock {
	const modeNoCheck = 1
	detail := epoch.Inner(o.fields.Epoch.Detail)
	lock := mpi.WindowLock{Target: mpi.Value(detail.Int32Element(0))}
	kindAndAssertions := detail.Uint32Element(1)
	if assertions := kindAndAssertions >> 16; assertions&modeNoCheck == 0 {
		lock.Kind = lockKind(int32(int16(kindAndAssertions)))
	}
	return lock
}

// withdrawRDMALock is withdrawSMLock for osc/rdma. That notes MPI_Win_lock_all at once, but a single lock only
// when it has got it.
func (o *objects) withdrawRDMALock(w *window, wanted mpi.WindowLock, frames []stack.Frame) mpi.WindowLock {
	if wanted.Target == mpi.Any {
		w.Locks = nil
		return wanted
	}
	if wanted.Target != mpi.Unknown && wanted.Kind != "" {
		return wanted
	}
	if lock, ok := o.unfiledRDMALock(w, frames); ok {
		return lock
	}
	return wanted
}

// unfiledRDMALock finds the epoch that a call has made, and that so far only its frames hold.
func (o *objects) unfiledRDMALock(w *window, frames []stack.Frame) (mpi.WindowLock, bool) {
	f := &o.fields.Epoch
	for i := range frames {
		for held := range frames[i].PointerCandidates(o.Image) {
			epoch := o.At(held)
			ofWindow := o.isA(epoch, rdmaEpochClass) && epoch.Pointer(f.Module) == w.module
			if !ofWindow || epoch.Int32(f.Kind) != epochLock {
				continue
			}
			if lock := o.rdmaLock(epoch); !slices.Contains(w.Locks, lock) {
				return lock, true
			}
		}
	}
	return mpi.WindowLock{}, false
}
