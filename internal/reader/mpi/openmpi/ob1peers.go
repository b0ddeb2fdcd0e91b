package openmpi

// This file finds the peers that ob1 has met, without a walk through its array of all that it could meet.

import (
	"iter"
	"slices"

	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// shortArray is a length up to which an array of peers is read whole.
const shortArray = 1024

// peersOf ranges over the entries of a communicator's array that are not null, in the order of their ranks.
func (r *ob1Reader) peersOf(array layout.Cursor, group *mpi.Group) iter.Seq2[int, layout.Cursor] {
	candidates, isFew := r.candidatesIn(group)
	if !isFew {
		return r.sparseArray(array, group.Size())
	}
	return func(yield func(int, layout.Cursor) bool) {
		for _, rank := range candidates {
			peer := array.Element(rank)
			if peer.Address() != 0 && !yield(rank, peer) {
				return
			}
		}
	}
}

// candidatesIn gives the sorted local ranks that can have an entry. It gives false if it is less work to try all.
//
// Evidence: an entry holds the peer's ompi_proc_t, and each of those is in the library's list from its allocation on.
// The library makes them for the ranks of its node, and for any other when it first needs one.
func (r *ob1Reader) candidatesIn(group *mpi.Group) (ranks []int, isFew bool) {
	hasOtherWorld := slices.ContainsFunc(group.Runs, func(run mpi.Run) bool { return !run.World.IsNumber() })
	if group.Size() <= shortArray || hasOtherWorld {
		return nil, false
	}
	if r.met == nil {
		r.met = new(r.readMetRanks())
	}
	met := *r.met
	if met == nil || len(met)*len(group.Runs) > group.Size() {
		return nil, false
	}
	for _, run := range group.Runs {
		for _, world := range met {
			steps := 0
			if run.Stride != 0 {
				steps = int(world-run.World) / run.Stride
			}
			if steps >= 0 && steps < run.Count && run.World+mpi.Value(steps*run.Stride) == world {
				ranks = append(ranks, run.Local+steps)
			}
		}
	}
	slices.Sort(ranks)
	return slices.Compact(ranks), true
}

// readMetRanks gives the world ranks in the list, or nil if that is long or is being changed.
func (r *ob1Reader) readMetRanks() []mpi.Value {
	// One ompi_proc_t costs about as much to read as so many entries of an array.
	const entriesPerProc = 32
	self, err := r.ownName()
	list := r.global("ompi_proc_list")
	if err != nil || !r.isA(list, listClass) {
		return nil
	}
	most := r.groupSize(r.global(worldSymbol).Follow(r.fields.Communicator.LocalGroup)) / entriesPerProc
	var met []mpi.Value
	for proc := range r.list(list) {
		if name := r.nameOf(proc); name.job == self.job {
			met = append(met, mpi.Value(name.rank))
		}
		if len(met) > most {
			return nil
		}
	}
	if list.Err() != nil {
		return nil
	}
	return met
}
