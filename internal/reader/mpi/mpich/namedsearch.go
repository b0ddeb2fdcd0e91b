package mpich

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// Code may reach a member through a register, and then names only its structure.
const (
	// farthestArray is how far into a network module's structure the array of its interfaces starts.
	farthestArray = 1 << 10
	// largestElement is that of any array with an element for each virtual interface.
	largestElement = 256
)

// searchNamedVariables reports whether a search of the rest could find no more.
func (r *library) searchNamedVariables() (found *cachedRoots, isAll bool) {
	segment := r.variablesToSearch()
	if global, isNamed := r.module.Lookup("MPIDI_OFI_global"); isNamed {
		// The settings end it.
		segment.widen(farthestArray, global.Address, global.Address.Add(global.Size-farthestArray))
	}
	found = r.searchIn(segment)
	if found == nil {
		// Code names the allocators and the world alike, so the world is not made yet.
		return nil, len(r.roots.allocators[CommunicatorKind]) > 0
	}
	if !r.hasNetwork() {
		var objects []target.Address
		for _, offset := range segment.sparse.objects {
			objects = append(objects, segment.Address(offset))
		}
		segment.widen(farthestArray, objects...)
		r.findTransports(segment, found)
	}
	// A second interface's element would follow the first's.
	segment.widen(largestElement, slices.Concat(found.cellTransports, found.workerVariables, found.fabric.endpoints)...)
	r.findTransports(segment, found)
	r.searchForAddressTable(segment, found)
	return found, r.hasNetwork() && found.isWholeWithOneInterface()
}

// hasNetwork also holds for ch3, which keeps its queues itself.
func (r *library) hasNetwork() bool { return len(r.network.matchers) > 0 || r.usesCH3Device() }

// searchForAddressTable goes ever further into the structure that holds it.
func (r *library) searchForAddressTable(segment Segment, found *cachedRoots) {
	global, _ := r.module.Lookup("MPIDI_global")
	for size := farthestArray; int64(size) < 2*global.Size && found.fabric.lacksAddressTable(); size *= 2 {
		segment.widen(size, global.Address)
		r.findTransports(segment, found)
	}
}

func (f fabricRoots) lacksAddressTable() bool { return len(f.endpoints) > 0 && f.addressTable == 0 }

// isWholeWithOneInterface is false for a build that lacks a root, since that cannot be told from one that was missed.
func (c *cachedRoots) isWholeWithOneInterface() bool {
	hasObjects := len(c.roots.allocators[RequestKind]) > 0 && c.roots.intType != 0 && c.roots.nullReceive != 0
	hasFabricRoots := len(c.fabric.endpoints) == 0 || c.fabric.widths != 0 && c.fabric.addressTable != 0
	interfaces := max(len(c.cellTransports), len(c.workerVariables), len(c.fabric.endpoints))
	return hasObjects && hasFabricRoots && interfaces <= 1
}

// mayBeWorker spares most of the reads that it takes to tell a worker, by the size of the block that holds it.
func mayBeWorker(img *image.Image, address target.Address) bool {
	const smallest = 1 << 10
	return heapBlockSize(img, address) >= smallest
}
