package polling

import (
	"iter"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/loops"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target"
)

// place is where one of a thread's frames stands.
type place struct {
	*routine
	at target.Address
	// testsOf gives the tests that some steps make, with the arguments that are the same in every round.
	testsOf func(round loops.Set) []mpicall.Test
}

// loop is one that polls.
type loop struct {
	tests []mpicall.Test
	work  mpi.LoopWork
}

// search goes outwards through the loops that a thread is in.
type search struct {
	// found is the best so far, or nil.
	found *loop
	// isIdle says that the thread is in a test, or gives way.
	isIdle bool
	// passed are the frames that have been left behind. Whether they belong to a round is costly to tell, and matters
	// only once a caller is in a loop.
	passed []place
}

// findLoop takes a thread's places, the innermost first. It gives nil unless its innermost loop polls.
func findLoop(isIdle bool, languages ...iter.Seq[place]) *loop {
	s := search{isIdle: isIdle}
	for _, places := range languages {
		for p := range places {
			if !s.goesOnBeyond(p) {
				return s.found
			}
		}
	}
	return s.found
}

// goesOnBeyond looks at the loops of one frame, and reports whether that of a caller may still count.
func (s *search) goesOnBeyond(p place) bool {
	for l := p.innermostLoop(p.at); l != nil; l = l.Outer {
		if !p.repeatsOneSleep(l) && !s.takeLoop(p, l) {
			return false
		}
	}
	s.passed = append(s.passed, p)
	return true
}

// takeLoop reports whether the loop may be only a part of a round, as one over an array of requests is.
func (s *search) takeLoop(p place, l *loops.Loop) bool {
	if !p.effectsOfLoop(l).has(tests) || slices.ContainsFunc(s.passed, place.communicatesOnItsWay) {
		return false
	}
	round := p.graph.CycleThrough(p.at, p.without(l.Members, p.communicatesAt))
	isAtWork := !s.isIdle && p.stepAt(p.at).may == opaque
	if isAtWork || !p.effectsOf(round).has(tests) {
		return false
	}
	s.found = &loop{tests: p.testsOf(round), work: p.workOf(round)}
	return p.counts(round) && slices.ContainsFunc(s.found.tests, mpicall.Test.LacksArguments)
}

// repeatsOneSleep recognises the loop that takes a sleep up again after a signal.
func (r *routine) repeatsOneSleep(l *loops.Loop) bool {
	return r.effectsOfLoop(l)&^iterates == sleeps|resumesSleep && !r.counts(l.Members)
}

func (r *routine) counts(members loops.Set) bool {
	for at := range members {
		if r.steps[at].counts {
			return true
		}
	}
	return false
}

// communicatesOnItsWay holds for a function that cannot both get to its place and return without communicating, such
// as the handler of a message.
func (p place) communicatesOnItsWay() bool {
	return !p.quietSteps(p.entry)[p.at] || !p.hasReturn(p.quietSteps(p.at))
}

// workOf says what a round does besides its tests.
func (r *routine) workOf(round loops.Set) mpi.LoopWork {
	all := r.mayDo(round)
	work := works
	if !all.has(sleeps | readsClock) {
		work |= calculates
	}
	if !all.has(work | opaque) {
		return mpi.NoWork
	}
	idle := r.without(round, r.alwaysDoes(work))
	for at := range round {
		if r.stepAt(at).may.has(tests) && r.graph.CycleThrough(at, idle) != nil {
			return mpi.PossibleWork
		}
	}
	return mpi.SteadyWork
}

// sorted makes the order of work, and so the result within a budget, the same at every look.
func sorted(members loops.Set) []target.Address {
	return slices.Sorted(maps.Keys(members))
}
