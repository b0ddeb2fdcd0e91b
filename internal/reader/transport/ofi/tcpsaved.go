package ofi

// This file reads the unexpected messages of the tcp provider. Each sender has an xnet_saved_msg in an array, which is
// mostly empty. Those that hold a message are also on a list of the domain's.

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/reader/transport"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// savedSize covers an xnet_saved_msg's link, its messages and their count. In libfabric 1.18 a word precedes them.
const savedSize = 2*listSize + word

// savedTransfer is XNET_SAVED_XFER, which marks an unexpected message.
const savedTransfer = 1 << 8

// findSavedList gives the address of the domain's saved_tag_list, or 0. The domain's xnet_progress has two locks, then
// a pointer back to one of them, and then three lists. The third is the one.
func (l *Library) findSavedList(domain target.Address) target.Address {
	const searchedBytes, largestLocks = 1024, 256
	for member, value := range l.pointersIn(domain, searchedBytes) {
		pointsJustBefore := value < member && member-value <= largestLocks
		if !pointsJustBefore {
			continue
		}
		first := member + word
		last := first + 2*listSize
		if l.isDoublyLinked(first) && l.isDoublyLinked(first+listSize) && l.isDoublyLinked(last) {
			return last
		}
	}
	return 0
}

func (t *tcp) readSaved(walk layout.Cursor, queues *transport.Queues) {
	array := walk.Moved(t.matcher).Inner(t.fields.TCP.Saved)
	bySender := map[int64]layout.Cursor{}
	for link := range doublyLinked(walk.Moved(t.savedList)) {
		// The domain's other endpoints use the same list.
		if sender, isOurs := indexIn(array, t.savedStride, link.Address()); isOurs {
			bySender[sender] = link.Moved(link.Address() + listSize)
		}
	}
	for _, sender := range slices.Sorted(maps.Keys(bySender)) {
		t.readSavedOf(bySender[sender], mpi.Value(sender), queues)
	}
}

func (t *tcp) readSavedOf(list layout.Cursor, sender mpi.Value, queues *transport.Queues) {
	f := &t.fields.Transfer
	for transfer := range singlyLinked(list) {
		message := newMessage(transfer, 0)
		message.Address = sender
		t.decodeHeader(transfer.Inner(f.Header), &message)
		require(transfer, f.Control, transfer.Uint32(f.Control)&savedTransfer != 0)
		require(transfer, f.Tag, transfer.Uint64(f.Tag) == message.Word)
		// One with a context has been taken by a matching probe.
		if transfer.Pointer(f.Context) == 0 {
			keep(&queues.Unexpected, list, message)
		}
	}
}
