package mpich

import (
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// From 5.0 on each world that a process knows has a table of addresses, in the order of MPIR_Worlds.

// addressee is the process that has one of libfabric's addresses. Its rank is Unknown if none is known to.
type addressee struct {
	// world is empty for the process's own.
	world string
	rank  mpi.Value
}

// peerIn gives Unknown for a process that is no peer on a communicator.
func (a addressee) peerIn(comm *communicator) mpi.Value {
	if a.world == "" {
		return comm.knownPeerWith(a.rank)
	}
	return comm.foreignPeerWith(a.world, int(a.rank))
}

func (f *fabricReader) addresseeAt(address mpi.Value) addressee {
	if !f.isFirst {
		return addressee{rank: mpi.Unknown}
	}
	own := addressee{rank: f.worldRankOf(&f.addresses, address)}
	if own.rank.IsNumber() {
		return own
	}
	if f.foreign == nil {
		f.foreign = f.readForeignAddresses()
	}
	if found, isKnown := f.foreign[address]; isKnown {
		return found
	}
	return own
}

// readForeignAddresses leaves out address 0, which is what an entry holds until it is set.
func (f *fabricReader) readForeignAddresses() map[mpi.Value]addressee {
	found := map[mpi.Value]addressee{}
	if f.addresses.variable == 0 {
		return found
	}
	// The number of tables precedes the variable, and their array follows it.
	manager := f.At(f.addresses.variable)
	count := int(int32At(manager, -word-4))
	for index := 1; index < count; index++ {
		world, size := f.listedWorld(int64(index))
		if world == "" {
			break
		}
		table := f.At(pointerAt(manager, word).Element(index).Address())
		for rank, address := range addressesIn(table, size) {
			holder := addressee{world: world, rank: mpi.Value(rank)}
			if _, isTaken := found[address]; isTaken {
				holder = addressee{rank: mpi.Unknown}
			}
			found[address] = holder
		}
	}
	delete(found, 0)
	return found
}

// addressesIn divides what malloc has given a table among its ranks. It gives nil if the entries hold no addresses.
func addressesIn(table layout.Cursor, size int) []mpi.Value {
	if size < 1 || size > maxItems {
		return nil
	}
	stride := roomOfTable(table) / int64(size) &^ (word - 1)
	var addresses []mpi.Value
	for rank := range int64(size) {
		entry := pointerAt(table, word+rank*stride)
		if stride < word || entry.Err() != nil || entry.Address() >= maxItems {
			return nil
		}
		addresses = append(addresses, mpi.Value(entry.Address()))
	}
	return addresses
}
