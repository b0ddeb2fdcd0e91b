package discover

import (
	"cmp"
	"slices"

	"github.com/rankscope/rankscope/internal/linux/launchenv"
)

// Memory reads from inside a process what /proc does not show. It gives zero values where it cannot.
type Memory interface {
	// MPI tells a rank from its wrapper script and its children, which have the same environment.
	MPI(pid int) MPIState
	// Variables gives those of launchers, as the C library holds them now.
	Variables(pid int) map[string]string
}

// MPIState is what a process's MPI library says of it.
type MPIState struct {
	Use MPIUse
	// Rank and Size are in MPI_COMM_WORLD. Size is 0 if they are not known.
	Rank, Size int
	// Job is the library's name for the world, and may be empty.
	Job string
	// Launcher is the family of the one that comes with the library.
	Launcher launchenv.Family
	// LoadsPMIx says that the process has that library. An MPICH without it speaks PMI-1 or PMI-2.
	LoadsPMIx bool
}

// MPIUse says how much a process has to do with MPI.
type MPIUse int

// The uses, from least to most.
const (
	NoMPI MPIUse = iota
	LoadedMPI
	InitializedMPI
)

func (f *Finder) mpiState(pid int) MPIState {
	state, known := f.states[pid]
	if !known {
		state = f.memory.MPI(pid)
		f.states[pid] = state
	}
	return state
}

func (f *Finder) mpiUse(pid int) MPIUse { return f.mpiState(pid).Use }

// recoverPlaces finds the ranks whose variables /proc does not show. It has only those that
// a program was started with, and setproctitle writes over them.
func (f *Finder) recoverPlaces() {
	var withoutVariables []*process
	for _, p := range f.unplacedWithMPI() {
		place, launched := launchenv.Parse(f.memory.Variables(p.pid))
		// Open MPI gives such variables to a program that no launcher started, too.
		if launched && place.Size > 1 {
			p.place = place
			p.launched = true
		} else {
			withoutVariables = append(withoutVariables, p)
		}
	}
	for _, p := range withoutVariables {
		f.placeByMPI(p)
	}
	// These depend on the places of other processes.
	clear(f.families)
	for _, p := range f.all {
		p.lineage = nil
	}
}

// whereRanksAreExpected has the processes below launchers, and those that may be orphans.
func (f *Finder) whereRanksAreExpected() map[*process]bool {
	isExpected := map[*process]bool{}
	for _, p := range f.all {
		if launchenv.FamilyOfProgram(p.program) == launchenv.NoFamily {
			continue
		}
		for _, below := range f.subtree(p)[1:] {
			isExpected[below] = true
		}
		for _, orphan := range f.possibleOrphansOf(p) {
			isExpected[orphan] = true
		}
	}
	return isExpected
}

// possibleOrphansOf lists the younger children of a process's ancestors, any of which may have asked to adopt orphans.
func (f *Finder) possibleOrphansOf(p *process) []*process {
	var orphans []*process
	for _, ancestor := range f.ancestors(p.pid) {
		for _, child := range f.children[ancestor] {
			if child != p && child.startTicks >= p.startTicks {
				orphans = append(orphans, child)
			}
		}
	}
	return orphans
}

func (f *Finder) unplacedWithMPI() []*process {
	isExpected := f.whereRanksAreExpected()
	var unplaced []*process
	for _, p := range f.all {
		if isExpected[p] && !p.launched && !p.unreadable {
			unplaced = append(unplaced, p)
		}
	}
	f.prepareRuntimes(unplaced)
	return slices.DeleteFunc(unplaced, func(p *process) bool { return !f.loadsMPI(p.pid) })
}

// placeByMPI gives a process the rank that its library holds, in the world of a peer if it has one.
// Its launcher or the name of its world must say who its peers are.
func (f *Finder) placeByMPI(p *process) {
	state := f.mpiState(p.pid)
	launcher := cmp.Or(f.nearestLauncher(p), f.launcherByPipe(p))
	if state.Size <= 1 || launcher == 0 && state.Job == "" {
		return
	}
	var worlds []launchenv.Place
	for _, peer := range f.all {
		if !f.mayShareWorld(peer, launcher, state) {
			continue
		}
		world := peer.place
		world.Rank = 0
		world.Socket = 0
		if !slices.Contains(worlds, world) {
			worlds = append(worlds, world)
		}
	}
	switch {
	case len(worlds) == 0 && launcher != 0:
		p.place = launchenv.Place{Namespace: state.Job, Size: state.Size, Family: f.familyOf(launcher)}
	case len(worlds) == 1:
		p.place = worlds[0]
	default:
		return
	}
	p.place.Rank = state.Rank
	p.launched = true
}

// mayShareWorld reports whether a process is a rank in a world of the size and the name of a state,
// and of a launcher unless that is 0.
func (f *Finder) mayShareWorld(peer *process, launcher int, state MPIState) bool {
	if !peer.launched || peer.place.Size != state.Size {
		return false
	}
	if launcher != 0 && f.lineageOf(peer).launcher != launcher {
		return false
	}
	return state.Job == "" || f.mpiState(peer.pid).Job == state.Job
}
