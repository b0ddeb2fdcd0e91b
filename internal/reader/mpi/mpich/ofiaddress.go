package mpich

import (
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// libfabric numbers a process's peers in the order in which MPICH names them, which is not always that of their
// ranks. MPICH has an entry for each rank, which starts with that number.

// addressTable translates those addresses into world ranks. They never change once they are set.
type addressTable struct {
	// variable points at the MPIDI_av_table_t, whose entries follow a word with its size.
	variable target.Address
	// stride is the size of an entry, which holds the addresses of every network module. It is 0 until it is known.
	stride int64
	// ranks is nil until an address is found out of order.
	ranks map[mpi.Value]mpi.Value
}

func (r *library) findAddressTable(segment Segment) target.Address {
	for offset := range segment.HeapPointers() {
		if r.isAddressTable(segment, offset) {
			return segment.Address(offset)
		}
	}
	return 0
}

// isAddressTable knows the member av_table0 of an MPIDIU_avt_manager. Three counts of tables precede it, and the array
// of all tables, which starts with the same one, follows.
func (r *library) isAddressTable(segment Segment, offset int) bool {
	const intSize = 4
	if offset < 2*word || offset+2*word > len(segment.Bytes) {
		return false
	}
	room := segment.Int32(offset - 2*word)
	count := segment.Int32(offset - 2*word + intSize)
	all := segment.pointer(offset + word)
	if count < 1 || count > room || room > maxItems || all < lowestAddress {
		return false
	}
	return r.At(all).Element(0).Address() == segment.pointer(offset)
}

// worldRankOf gives Unknown for an address of another job or another virtual interface.
func (r *library) worldRankOf(table *addressTable, address mpi.Value) mpi.Value {
	size := r.place().size
	if !address.IsNumber() || address >= size || !r.measureAddresses(table, size) {
		return mpi.Unknown
	}
	// The entries of a large job fill many pages. Mostly they are in order, or have the process itself first.
	for _, rank := range []mpi.Value{address, address - 1, r.place().rank} {
		if rank >= 0 && r.addressOf(table, table.stride, rank) == address && r.isOnlyHolder(table, rank, address) {
			return rank
		}
	}
	if _, isKnown := table.ranks[address]; !isKnown {
		table.ranks = map[mpi.Value]mpi.Value{}
		for rank := range size {
			table.ranks[r.addressOf(table, table.stride, rank)] = rank
		}
	}
	if rank, found := table.ranks[address]; found && r.isOnlyHolder(table, rank, address) {
		return rank
	}
	return mpi.Unknown
}

// isOnlyHolder allows for an entry that is not set yet, and so reads as address 0. That is rank 0's or the own.
func (r *library) isOnlyHolder(table *addressTable, rank, address mpi.Value) bool {
	own := r.place().rank
	return address != 0 || rank == own || r.addressOf(table, table.stride, own) != 0
}

func (r *library) addressOf(table *addressTable, stride int64, rank mpi.Value) mpi.Value {
	entry := pointerAt(r.At(table.variable).Element(0), word+int64(rank)*stride)
	if entry.Err() != nil || entry.Address() >= maxItems {
		return mpi.Unknown
	}
	return mpi.Value(entry.Address())
}

const mallocHeader = 8

// roomOfTable is what malloc has given a table for its entries.
func roomOfTable(table layout.Cursor) int64 {
	const flagBits = 7
	block := int64(pointerAt(table, -word).Address() &^ flagBits)
	return block - mallocHeader - word
}

// measureAddresses divides what malloc has given the table among the ranks. malloc may have added up to a page, so
// the stride is the largest at which the first ranks have addresses of their own.
func (r *library) measureAddresses(table *addressTable, size mpi.Value) bool {
	const pageSize, smallest, largest = 4096, 2 * word, 1 << 20
	if table.stride != 0 || table.variable == 0 {
		return table.stride != 0
	}
	object := r.At(table.variable).Element(0)
	room := roomOfTable(object)
	hasSize := mpi.Value(object.Int32Element(0)) == size || mpi.Value(object.Int32Element(1)) == size
	if !hasSize || room/int64(size) > largest {
		return false
	}
	for stride := room / int64(size) &^ (word - 1); stride >= smallest; stride -= word {
		if room-stride*int64(size) > pageSize+mallocHeader {
			break
		}
		if r.hasDistinctAddresses(table, stride, size) {
			table.stride = stride
			return true
		}
	}
	return false
}

func (r *library) hasDistinctAddresses(table *addressTable, stride int64, size mpi.Value) bool {
	const testedRanks = 8
	seen := map[mpi.Value]bool{}
	for rank := range min(size, testedRanks) {
		address := r.addressOf(table, stride, rank)
		if !address.IsNumber() || address >= size || seen[address] {
			return false
		}
		seen[address] = true
	}
	return true
}
