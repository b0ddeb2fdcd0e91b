package discover

// This file says which rank a process is, where its variables leave that open.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// settlePlaces gives one place to each process that has any.
func (f *Finder) settlePlaces() {
	placed := slices.DeleteFunc(slices.Clone(f.all), func(p *process) bool { return len(p.offered) == 0 })
	// A step can have any number of processes whose only place needs MPI.
	f.prepareRuntimes(slices.DeleteFunc(slices.Clone(placed), func(p *process) bool { return !p.offered[0].NeedsMPI }))
	for _, p := range placed {
		p.place, p.launched = f.settledPlace(p)
	}
}

// settledPlace believes the MPI library before any variable.
func (f *Finder) settledPlace(p *process) (launchenv.Place, bool) {
	places := slices.DeleteFunc(slices.Clone(p.offered), func(place launchenv.Place) bool { return place.NeedsMPI })
	if len(places) == 0 && !f.loadsMPI(p.pid) {
		return launchenv.Place{Origin: p.offered[0].Origin}, false
	}
	if len(places) == 0 {
		places = p.offered
	}
	if !f.isInDoubt(p, places) || !f.loadsMPI(p.pid) {
		return f.innermost(p, places), true
	}
	// A world of one says nothing: that is what a program makes of the launcher of another MPI.
	state := f.mpiState(p.pid)
	if state.Size <= 1 {
		return f.innermost(p, places), true
	}
	fitting := slices.DeleteFunc(slices.Clone(places), func(place launchenv.Place) bool {
		return !place.Fits(state.Rank, state.Size)
	})
	if len(fitting) > 0 {
		return f.innermost(p, fitting), true
	}
	place := f.innermost(p, places)
	place.Rank = state.Rank
	place.Size = state.Size
	place.LocalSize = 0
	return place, true
}

// isInDoubt reports whether a process's places disagree, or may all be inherited past a launcher that sets none.
func (f *Finder) isInDoubt(p *process, places []launchenv.Place) bool {
	first := places[0]
	disagrees := func(other launchenv.Place) bool { return !other.Fits(first.Rank, first.Size) }
	return first.NeedsMPI || slices.ContainsFunc(places, disagrees) || f.generationsWith(p, first) > 0
}

// innermost picks the place that was set last on the way to a process, and of several the likeliest.
func (f *Finder) innermost(p *process, places []launchenv.Place) launchenv.Place {
	chosen := places[0]
	for _, place := range places[1:] {
		if f.isSetLater(p, place, chosen) {
			chosen = place
		}
	}
	return chosen
}

func (f *Finder) isSetLater(p *process, place, other launchenv.Place) bool {
	// A wrapper may copy a rank into such variables. Only a launcher makes more ranks of it.
	if place.Family == launchenv.NoFamily && place.Size <= other.Size {
		return false
	}
	own, others := f.generationsWith(p, place), f.generationsWith(p, other)
	if own != others {
		return own < others
	}
	// A parent without variables, as a container has, hides the order.
	agrees := place.Rank == other.Rank && place.Size == other.Size
	return agrees && place.Family != other.Family && place.Family == f.familyOf(f.nearestLauncher(p))
}

// generationsWith counts the ancestors in a row that have a place in their variables too.
func (f *Finder) generationsWith(p *process, place launchenv.Place) int {
	isSame := func(other launchenv.Place) bool { return other.Family == place.Family && isSameRank(other, place) }
	ancestors := f.ancestors(p.pid)
	for count, pid := range ancestors {
		ancestor := f.byPID[pid]
		if ancestor == nil || !slices.ContainsFunc(ancestor.offered, isSame) {
			return count
		}
	}
	return len(ancestors)
}

// sizeByMPI is for a launcher that does not tell the size of its job. It gives 0 if no library does either.
func (f *Finder) sizeByMPI(job *Job) int {
	for _, rank := range job.Ranks {
		if !f.loadsMPI(rank.PID) {
			continue
		}
		if state := f.mpiState(rank.PID); state.Size >= len(job.Ranks) && state.Rank == rank.Number {
			return state.Size
		}
	}
	return 0
}
