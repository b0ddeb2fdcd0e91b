package mpich

import (
	"hash/crc32"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// learnedVariable gives the address of a variable that was learned by its place, or 0. That place holds only
// in a build with the same data, which is known by the place of the allocator of communicators.
func (r *library) learnedVariable(offset layout.Field[int64]) target.Address {
	anchor := r.module.Start.Add(r.layout.Fields.Anchor.Value)
	if !offset.Present || r.roots.allocators[CommunicatorKind][0] != anchor {
		return 0
	}
	return r.module.Start.Add(offset.Value)
}

// activity changes as messages move, and is 0 if nothing shows that.
func (r *library) activity() mpi.Value {
	progress, shown := r.deviceProgress()
	if !shown {
		return 0
	}
	return 1 + progress + mpi.Value(r.requests().posted)
}

// activityWithoutLayout has what the transports show by their shapes alone. It may miss some of what moves.
func (r *library) activityWithoutLayout() mpi.Value {
	if len(r.freeCellQueues)+len(r.network.matchers) == 0 {
		return 0
	}
	activity := 1 + r.cellDigest()
	for _, matcher := range r.network.matchers {
		progress, _ := matcher.Progress()
		activity += mpi.Value(uint32(progress.Posted + progress.Taken))
	}
	return activity
}

func (r *library) deviceProgress() (progress mpi.Value, shown bool) {
	f := r.layout.Fields
	if counter := r.completionCounter(); counter != 0 {
		return mpi.Value(r.At(counter).Uint32Element(0)), true
	}
	if variable := r.counterBlockVariable(); variable != 0 {
		// This holds MVAPICH's counters for each pair of 256 ranks on a node.
		const largest = 4 << 20
		return digest(r.heapBlock(r.At(variable).Element(0).Address(), largest)), true
	}
	// Without cells, all goes through the network, which has a count of its own.
	networkCounts := len(r.network.matchers) > 0 && (r.network.fabric == nil || !r.networkIsUnused())
	if f.CellsTurn.Present && (len(r.freeCellQueues) > 0 || networkCounts) {
		return r.cellDigest(), true
	}
	return 0, false
}

// completionCounter gives the address of the count of completed requests, or 0.
func (r *library) completionCounter() target.Address {
	f := r.layout.Fields
	if counter := r.learnedVariable(f.Activity); counter != 0 {
		return counter
	}
	if global, ok := r.module.Lookup("MPIDI_global"); ok && f.ActivityInGlobal.Present {
		return global.Address.Add(f.ActivityInGlobal.Value)
	}
	if counter, ok := r.module.Lookup("MPIDI_CH3I_progress_completion_count"); ok {
		return counter.Address
	}
	return 0
}

// counterBlockVariable gives the address of the pointer to a transport's counters, or 0.
func (r *library) counterBlockVariable() target.Address {
	if variable := r.learnedVariable(r.layout.Fields.ActivityBlock); variable != 0 {
		return variable
	}
	return r.mvapichCounters()
}

// mvapichCounters needs no table. MVAPICH 4's shared memory has that pointer last among five words.
func (r *library) mvapichCounters() target.Address {
	const size = 5 * word
	global, ok := r.module.Lookup("MPIDI_POSIX_eager_mvp_shm_global")
	if !ok || global.Size != size {
		return 0
	}
	return global.Address + size - word
}

func digest(content []byte) mpi.Value { return mpi.Value(crc32.ChecksumIEEE(content)) }

// heapBlockSize gives how much malloc has given out at an address, if it has.
func heapBlockSize(img *image.Image, address target.Address) uint64 {
	// glibc keeps the size before the block. It counts a header of two words, and has flags in its low bits.
	const headerSize, flagBits = 2 * word, 7
	size, _ := img.Word(address.Add(-word))
	return max(size&^flagBits, headerSize) - headerSize
}

// heapBlock copies what malloc has given out at an address, or gives nil.
func (r *library) heapBlock(address target.Address, largest uint64) []byte {
	size := heapBlockSize(r.Image, address)
	if size == 0 || size+2*word > largest {
		return nil
	}
	content := make([]byte, size)
	if r.Target.ReadMemory(content, address) != nil {
		return nil
	}
	return content
}
