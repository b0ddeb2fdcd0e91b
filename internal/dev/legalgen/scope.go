package legalgen

import (
	"fmt"
	"slices"
)

// Indexes of the program's array of communicators. One that a fragment makes has the fragment's number.
const (
	noComm    = -1
	worldComm = 0
	selfComm  = 1
)

// scope is what the code in a slot may do.
type scope struct {
	// members are the ranks that run the slot, by their numbers in the world and in the order of comm.
	members []int
	// comm is noComm where MPI must not be called.
	comm int
	// anyone says that some of the members run the slot, and the runtime chooses which.
	anyone bool
	// inCallback is inside an MPI call, where no other thread may take over with MPI.
	inCallback bool
	// inHandler allows only what is safe in a signal handler.
	inHandler bool
	// last is the outside of the last stall, which may end MPI.
	last   bool
	module place
}

func (s scope) hasRanks(count int) bool { return s.comm != noComm && len(s.members) >= count }

// mayMoveMPI reports whether another thread may call MPI in place of the one that runs the scope.
func (g *generator) mayMoveMPI(s scope) bool { return g.start.Level >= serialized && !s.inCallback }

func (g *generator) fits(f fragment, s scope) bool {
	if s.inHandler && !f.has("signal-safe") {
		return false
	}
	if g.avoids(f, s) {
		return false
	}
	return !slices.ContainsFunc(f.needs, func(need string) bool { return !g.meets(need, f, s) })
}

// meets defines the needs that a fragment can name.
func (g *generator) meets(need string, f fragment, s scope) bool {
	switch need {
	case "signal-safe":
		return true
	case "once":
		return !g.used[f.name]
	case "last":
		return s.last
	case "no-mpi":
		return !g.Platform.hasMPI()
	case "mpi":
		return s.hasRanks(1)
	case "pair":
		return s.hasRanks(2)
	case "trio":
		return s.hasRanks(3)
	case "mpi4":
		return g.Platform.hasMPI4()
	case "large-counts":
		return g.Platform.hasLargeCounts()
	case "no-session":
		return !g.start.Session
	case "threads":
		return g.start.Level >= funneled
	case "serialized":
		return g.mayMoveMPI(s)
	case "multiple":
		return g.start.Level == multiple && g.mayMoveMPI(s)
	case "openmp":
		return g.Platform.hasOpenMP()
	case "libgomp":
		return g.Platform.hasOpenMP() && !g.Platform.OpenMP.IsLibomp()
	case "detach":
		return g.Platform.hasDetach()
	default:
		panic(fmt.Sprintf("fragment %s has the unknown need %q", f.name, need))
	}
}

// narrow defines the words that describe a slot.
func (n *node) narrow(s scope, word string) (scope, error) {
	switch word {
	case "a", "b", "c":
		s.members = []int{n.cast[word[0]-'a']}
		s.comm = selfComm
	case "a+b":
		s.members = n.cast[:2]
		s.comm = n.number
	case "recast":
		s.members = n.cast
		s.comm = n.number
	case "thread":
		if !n.generator.mayMoveMPI(s) {
			s.comm = noComm
		}
	case "callback":
		s.inCallback = true
	case "no-mpi":
		s.comm = noComm
	case "anyone":
		s.comm = noComm
		s.anyone = true
	case "handler":
		s.comm = noComm
		s.inHandler = true
	default:
		return s, fmt.Errorf("%q does not describe a slot", word)
	}
	return s, nil
}
