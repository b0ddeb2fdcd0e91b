package mpich

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// ch4 opens and closes every epoch by active messages, whichever transport moves the data.

// The offsets in an MPIDI_Devwin_t.
const (
	ch4WindowIDOffset      = 8
	ch4AccessTypeOffset    = 48
	ch4ExposureTypeOffset  = 52
	ch4AssertionsOffset    = 56
	ch4StartGroupOffset    = 64
	ch4CompletedOffset     = 72
	ch4AllLockedOffset     = 80
	ch4PostGroupOffset     = 88
	ch4PostsOffset         = 96
	ch4LockQueueOffset     = 104
	ch4LockQueueTailOffset = 112
	ch4GrantedKindOffset   = 120
	ch4HoldersOffset       = 124
	// The hints, which grow from release to release, lie before the table of targets.
	ch4EarliestTargetsOffset = 176
	ch4LatestTargetsOffset   = 256
)

// The offsets in an MPIDIG_win_target_t, and in a struct MPIDIG_win_lock.
const (
	ch4TargetCounters         = 3
	ch4TargetLockedOffset     = 16
	ch4TargetAssertionsOffset = 20
	ch4TargetRankOffset       = 24
	ch4TargetNextOffset       = 48
	ch4TargetKeyOffset        = 72

	ch4QueuedRankOffset = 8
)

// The values of MPIDIG_EPOTYPE_*.
const (
	ch4StartEpoch   = 2
	ch4PostEpoch    = 3
	ch4LockAllEpoch = 6
)

// hasWindowID reports whether ch4 has got as far as to name a window. It clears the name before it blocks.
func hasWindowID(device layout.Cursor) bool {
	return pointerAt(device, ch4WindowIDOffset).Address() != 0
}

// readCH4Window fails the cursor if the values do not fit each other.
func (r *library) readCH4Window(w *window, device layout.Cursor) {
	access := int32At(device, ch4AccessTypeOffset)
	exposure := int32At(device, ch4ExposureTypeOffset)
	started := r.optionalGroup(pointerAt(device, ch4StartGroupOffset), w)
	w.Exposure = r.optionalGroup(pointerAt(device, ch4PostGroupOffset), w)
	areEpochs := min(access, exposure) >= 0 && max(access, exposure) <= ch4LockAllEpoch
	lacksGroup := access == ch4StartEpoch && started == nil || exposure == ch4PostEpoch && w.Exposure == nil
	if !areEpochs || lacksGroup {
		device.Fail("the epochs", reader.Inconsistent("they do not fit their groups"))
	}

	w.Completed = int(int32At(device, ch4CompletedOffset))
	w.Service.Exposed = w.Completed < w.Exposure.Size()
	w.Service.Posts = int(int32At(device, ch4PostsOffset))
	for _, member := range started.Members() {
		w.Service.Owed = append(w.Service.Owed, w.comm.peerWith(member))
	}
	w.readCH4LockAll(device)
	w.readCH4Queue(device)
	r.readCH4Targets(w, device)
}

// readCH4LockAll counts on MPI_Win_lock_all to set its epoch only when every target has answered.
func (w *window) readCH4LockAll(device layout.Cursor) {
	answers := int(int32At(device, ch4AllLockedOffset))
	switch {
	case int32At(device, ch4AssertionsOffset)&noCheckMode != 0:
		// Nobody was asked.
	case int32At(device, ch4AccessTypeOffset) == ch4LockAllEpoch && answers == w.comm.Local.Size():
		w.Locks = append(w.Locks, mpi.WindowLock{Target: mpi.Any, Kind: mpi.Shared})
	default:
		w.Service.MayHoldAny = answers > 0
	}
}

func (w *window) readCH4Queue(device layout.Cursor) {
	w.Service.Holders = int(int32At(device, ch4HoldersOffset))
	if w.Service.Holders != 0 {
		w.Service.Granted = w.abi.lockKind(int32At(device, ch4GrantedKindOffset))
	}
	var last target.Address
	visited := reader.Visited{}
	for entry := pointerAt(device, ch4LockQueueOffset); entry.Address() != 0; entry = entry.Element(0) {
		origin := int32At(entry, ch4QueuedRankOffset)
		if !visited.Add(entry.Address()) || !w.hasMember(origin) {
			entry.Fail("the queue of locks", reader.Inconsistent("it leads astray"))
		}
		w.Service.Queued = append(w.Service.Queued, mpi.Value(origin))
		last = entry.Address()
	}
	lacksKind := w.Service.Holders != 0 && w.Service.Granted == ""
	if lacksKind || last != pointerAt(device, ch4LockQueueTailOffset).Address() {
		device.Fail("the queue of locks", reader.Inconsistent("its members do not fit each other"))
	}
}

func (r *library) readCH4Targets(w *window, device layout.Cursor) {
	visited := reader.Visited{}
	first := device.Moved(r.firstCH4Target(device.Address()))
	for record := first; record.Address() != 0; record = pointerAt(record, ch4TargetNextOffset) {
		rank := int32At(record, ch4TargetRankOffset)
		if !visited.Add(record.Address()) || !isCH4Target(record) || !w.hasMember(rank) {
			record.Fail("the table of targets", reader.Inconsistent("it leads astray"))
		}
		w.addCH4Target(record, mpi.Value(rank))
	}
}

// firstCH4Target gives 0 while the table is empty.
func (r *library) firstCH4Target(device target.Address) target.Address {
	for offset := int64(ch4EarliestTargetsOffset); offset <= ch4LatestTargetsOffset; offset += word {
		if record := pointerAt(r.At(device), offset); isCH4Target(record) {
			return record.Address()
		}
	}
	return 0
}

// isCH4Target knows a record by its link in the hash table, which points at the record's own rank as the key.
func isCH4Target(record layout.Cursor) bool {
	if record.Address() < lowestAddress {
		return false
	}
	return pointerAt(record, ch4TargetKeyOffset).Address() == record.Address().Add(ch4TargetRankOffset)
}

// addCH4Target leaves the kind of a lock open, since only its target keeps that.
func (w *window) addCH4Target(record layout.Cursor, rank mpi.Value) {
	locked := int32At(record, ch4TargetLockedOffset) == 1
	w.targets = append(w.targets, windowTarget{address: record.Address(), rank: rank, inEpoch: locked, granted: locked})
	if locked && int32At(record, ch4TargetAssertionsOffset)&noCheckMode == 0 {
		w.Locks = append(w.Locks, mpi.WindowLock{Target: rank})
	}
	for i := range ch4TargetCounters {
		if record.Int32Element(i) != 0 {
			w.Service.Outstanding = append(w.Service.Outstanding, rank)
			return
		}
	}
}
