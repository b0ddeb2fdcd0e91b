package mpich

import (
	"maps"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// cachedRoots is what one rank's search of megabytes of variables has found. The other ranks on
// the node have the same variables at the same distances from the library's start.
type cachedRoots struct {
	// libraryStart is that of the rank which searched.
	libraryStart target.Address
	// settings tell one job from the next, which may have more transports.
	settings map[string]string
	roots    roots
	// workerVariables point at UCX's workers.
	workerVariables []target.Address
	fabric          fabricRoots
	// cellTransports are those of shared memory.
	cellTransports []target.Address
}

func (r *library) jobSettings() map[string]string {
	return r.Environment(
		"MPIR_", "MPICH_", "MVP_", "UCX_", "FI_", "MPI_LOCALNRANKS", "PMI_SIZE", "PMI_JOBID", "PMIX_NAMESPACE")
}

// isSettled reports whether another search would find no more. A session sets shared memory up only when it
// needs that, and a stripped build does not tell where a later MPI_Init would put the world.
func (r *library) isSettled() bool {
	if r.layout.Fields == nil {
		return false
	}
	return !r.searchedBeforeWorld || r.roots.world != 0 && len(r.freeCellQueues) > 0
}

// search finds the roots, the layout and the transports. It reports whether the library has made its objects.
func (r *library) search() bool {
	var found *cachedRoots
	isAll := false
	if r.ReadsAreCostly() {
		found, isAll = r.searchNamedVariables()
	}
	if !isAll {
		found = r.searchIn(readSegment(r.Image, r.module))
	}
	if found == nil {
		return false
	}
	if r.isSettled() && r.phase() == mpi.Running && !r.network.mayBeStarting() {
		image.Share(r.Image, found)
	}
	return true
}

// searchIn gives nil if the library has not made its objects.
func (r *library) searchIn(segment Segment) *cachedRoots {
	r.roots = findRoots(segment)
	if r.roots.world == 0 {
		r.roots.world = r.variable("MPIR_Comm_builtin")
	}
	if !r.hasWorld() && !r.runsWithoutWorld() {
		return nil
	}
	r.searchedBeforeWorld = !r.hasWorld()
	r.resolveLayout()
	found := &cachedRoots{libraryStart: r.module.Start, settings: r.jobSettings(), roots: r.roots}
	r.findTransports(segment, found)
	return found
}

func (r *library) findTransports(segment Segment, found *cachedRoots) {
	if r.layout.Fields == nil || !r.usesCH3() && r.mayUseSharedMemory() {
		found.cellTransports = r.findCellTransports(segment)
	}
	found.fabric = r.findFabric(segment)
	if len(found.fabric.endpoints) > 0 {
		r.network, _ = r.openFabric(found.fabric)
	} else {
		r.network, found.workerVariables = findWorkers(r.Process, segment)
	}
}

// useCachedRoots reports whether this process has all that another rank's search has found.
func (r *library) useCachedRoots() bool {
	cached := image.Shared[cachedRoots](r.Image)
	if cached == nil || !maps.Equal(cached.settings, r.jobSettings()) {
		return false
	}
	shift := r.module.Start - cached.libraryStart
	r.roots = cached.roots.movedBy(shift)
	if !r.hasWorld() && !r.runsWithoutWorld() {
		return false
	}
	r.searchedBeforeWorld = !r.hasWorld()
	r.resolveLayout()
	var hasNetwork bool
	if len(cached.fabric.endpoints) > 0 {
		r.network, hasNetwork = r.openFabric(cached.fabric.movedBy(shift))
	} else {
		r.network, hasNetwork = workersAt(r.Process, cached.workerVariables, shift)
	}
	if !hasNetwork {
		return false
	}
	r.freeCellQueues = nil
	r.cellQueueArrays = nil
	r.terminals = nil
	for _, address := range cached.cellTransports {
		if !r.addCellTransport(address + shift) {
			return false
		}
	}
	return true
}
