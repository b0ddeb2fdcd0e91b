package mpich

import (
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// ch3 asks for a lock at once only if the target's memory is shared. Otherwise it asks with the first operation, so the
// wait comes in a flush or an unlock. A post is an empty message on the window's communicator.

// The offsets in ch3's part of a window.
const (
	ch3UncompletedOffset = 0
	ch3GrantedKindOffset = 24
	ch3SharersOffset     = 28
	ch3LockQueueOffset   = 32

	// These follow the hints, which are a word longer from 4.1 on.
	ch3SlotsOffset             = 104
	ch3SlotCountOffset         = 112
	ch3AccessStateOffset       = 116
	ch3ExposureStateOffset     = 120
	ch3StartRanksOffset        = 128
	ch3StartCountOffset        = 136
	ch3LockAllAssertionsOffset = 140
	ch3LockCountOffset         = 144
)

// The offsets in an MPIDI_RMA_Target_t.
const (
	ch3TargetNextOffset       = 24
	ch3TargetRankOffset       = 40
	ch3TargetStateOffset      = 44
	ch3TargetKindOffset       = 48
	ch3TargetAssertionsOffset = 52
)

// The values of MPIDI_RMA_states.
const (
	ch3NoEpoch = iota + 63
	_
	_
	ch3StartIssued
	ch3StartGranted
	ch3Exposed
	ch3PerTarget
	ch3LockAllCalled
	_
	ch3LockAllGranted
	_
	_
	ch3LockGranted
)

// ch3PostTag is SYNC_POST_TAG.
const ch3PostTag = 100

// readCH3Window fails the cursor if the values do not fit each other.
func (r *library) readCH3Window(w *window, device layout.Cursor) {
	epochs := device
	if !hasCH3States(epochs) {
		epochs = device.Moved(device.Address().Add(word))
	}
	if !hasCH3States(epochs) {
		device.Fail("the epochs", reader.Inconsistent("they have no known state"))
		return
	}
	isExposed := int32At(epochs, ch3ExposureStateOffset) == ch3Exposed
	w.Service.Exposed = isExposed && int32At(device, ch3UncompletedOffset) > 0
	r.readCH3Queue(w, device)
	w.readCH3Targets(epochs)
	r.readCH3Posts(w, epochs)

	access := int32At(epochs, ch3AccessStateOffset)
	isChecked := int32At(epochs, ch3LockAllAssertionsOffset)&noCheckMode == 0
	locksAll := access >= ch3LockAllCalled && access <= ch3LockAllGranted && isChecked
	// When records run short, ch3 drops that of a lock which it holds.
	lacksRecords := int(int32At(epochs, ch3LockCountOffset)) > len(w.targets)
	w.Service.MayHoldAny = locksAll || lacksRecords
}

func hasCH3States(epochs layout.Cursor) bool {
	access := int32At(epochs, ch3AccessStateOffset)
	exposure := int32At(epochs, ch3ExposureStateOffset)
	return access >= ch3NoEpoch && access <= ch3LockAllGranted && exposure >= ch3NoEpoch && exposure <= ch3Exposed
}

func (r *library) readCH3Queue(w *window, device layout.Cursor) {
	w.Service.Granted = w.abi.lockKind(int32At(device, ch3GrantedKindOffset))
	w.Service.Holders = int(int32At(device, ch3SharersOffset))
	if w.Service.Granted == mpi.Exclusive {
		w.Service.Holders = 1
	}
	first := pointerAt(device, ch3LockQueueOffset)
	if first.Address() == 0 {
		return
	}
	ranks := r.ranksByConnection(w.comm)
	visited := reader.Visited{}
	for entry := first; entry.Address() != 0; entry = entry.Element(0) {
		origin, found := originOfCH3Request(entry, ranks)
		if !visited.Add(entry.Address()) || !found {
			entry.Fail("the queue of locks", reader.Inconsistent("it leads astray"))
		}
		w.Service.Queued = append(w.Service.Queued, origin)
	}
}

func (r *library) ranksByConnection(comm *communicator) map[target.Address]mpi.Value {
	f := r.layout.Fields
	connections := r.At(comm.Address).Follow(f.Communicator.Table).Inner(f.Table.Connections)
	ranks := map[target.Address]mpi.Value{}
	for rank := range comm.Local.Size() {
		ranks[connections.Element(rank).Address()] = mpi.Value(rank)
	}
	return ranks
}

// originOfCH3Request finds the connection of an entry. It follows two links and the packet, whose size varies.
func originOfCH3Request(entry layout.Cursor, ranks map[target.Address]mpi.Value) (origin mpi.Value, found bool) {
	const earliestIndex, latestIndex = 6, 16
	for i := earliestIndex; i <= latestIndex && !found; i++ {
		origin, found = ranks[entry.Element(i).Address()]
	}
	return origin, found
}

func (w *window) readCH3Targets(epochs layout.Cursor) {
	slots := pointerAt(epochs, ch3SlotsOffset)
	count := int(int32At(epochs, ch3SlotCountOffset))
	if count < 0 || count > w.comm.Local.Size() {
		epochs.Fail("the table of targets", reader.Inconsistent("it has more slots than the window has members"))
		return
	}
	visited := reader.Visited{}
	for i := range count {
		for record := slots.Element(i); record.Address() != 0; record = pointerAt(record, ch3TargetNextOffset) {
			rank := int32At(record, ch3TargetRankOffset)
			if !visited.Add(record.Address()) || !w.hasMember(rank) || int(rank)%count != i {
				record.Fail("the table of targets", reader.Inconsistent("it leads astray"))
			}
			w.addCH3Target(record, mpi.Value(rank), int32At(epochs, ch3AccessStateOffset) == ch3PerTarget)
		}
	}
}

// addCH3Target lists no lock of MPI_Win_lock_all, whose records do not say whether a target was asked.
func (w *window) addCH3Target(record layout.Cursor, rank mpi.Value, hasOwnLock bool) {
	granted := int32At(record, ch3TargetStateOffset) == ch3LockGranted
	w.targets = append(w.targets, windowTarget{address: record.Address(), rank: rank, inEpoch: true, granted: granted})
	w.Service.Outstanding = append(w.Service.Outstanding, rank)
	if hasOwnLock && granted && int32At(record, ch3TargetAssertionsOffset)&noCheckMode == 0 {
		kind := w.abi.lockKind(int32At(record, ch3TargetKindOffset))
		w.Locks = append(w.Locks, mpi.WindowLock{Target: rank, Kind: kind})
	}
}

// readCH3Posts sorts the targets of the access epoch, and those that have posted for the next one.
func (r *library) readCH3Posts(w *window, epochs layout.Cursor) {
	access := int32At(epochs, ch3AccessStateOffset)
	hasStarted := access == ch3StartIssued || access == ch3StartGranted
	lacking := map[mpi.Value]bool{}
	for _, req := range r.ch3Posts()[w.comm] {
		if req.op.Kind == mpi.Message {
			w.Service.Owed = append(w.Service.Owed, req.op.Peer)
			continue
		}
		lacking[req.op.Peer] = true
		// MPI_Win_start keeps a reference to the receives that it waits for, and leaves the rest to MPI_Win_complete.
		if hasStarted || r.At(req.address).Int32(r.layout.Fields.Object.References) > 1 {
			w.Service.Unposted = append(w.Service.Unposted, req.op.Peer)
		}
	}
	if !hasStarted {
		return
	}
	ranks := pointerAt(epochs, ch3StartRanksOffset)
	for i := range min(int(int32At(epochs, ch3StartCountOffset)), w.comm.Local.Size()) {
		if rank := mpi.Value(ranks.Int32Element(i)); !lacking[rank] {
			w.Service.Owed = append(w.Service.Owed, rank)
		}
	}
}

// ch3Posts has the receives and unexpected messages that are posts if their communicator is a window's.
func (r *library) ch3Posts() map[*communicator][]*request {
	if r.sample.posts != nil {
		return r.sample.posts
	}
	r.sample.posts = map[*communicator][]*request{}
	for _, req := range r.requests().list {
		if op := req.op; op != nil && op.Kind != mpi.Send && !op.Internal && op.Tag == ch3PostTag {
			r.sample.posts[op.comm] = append(r.sample.posts[op.comm], req)
		}
	}
	return r.sample.posts
}
