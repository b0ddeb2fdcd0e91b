package polling

import (
	"github.com/rankscope/rankscope/internal/proc/loops"
	"github.com/rankscope/rankscope/pkg/target"
)

// effects is a set of things that code does.
type effects uint16

const (
	tests effects = 1 << iota
	sleeps
	// resumesSleep is a sleep that programs repeat when a signal has ended it early.
	resumesSleep
	readsClock
	// calculates is arithmetic. Beside a clock or a sleep, it is taken to be about time.
	calculates
	// iterates is light in itself, and is work in a loop of its own.
	iterates
	// works takes time.
	works
	// opaque is a call that cannot be followed.
	opaque
)

func (e effects) has(some effects) bool { return e&some != 0 }

// step is an instruction.
type step struct {
	// returns says that the function can end here, and counts that a variable is stepped.
	returns, counts bool
	// weighed says that the rest has been filled in, which may take a look at a callee.
	weighed bool
	behaviour
}

// behaviour is what a step or a whole function does.
type behaviour struct {
	// may has the effects of any path, and always those of all.
	may, always effects
	// communicates says that every path makes an MPI call other than a test. A thread that passes here has got what it
	// waited for.
	communicates bool
}

func doing(e effects) behaviour { return behaviour{may: e, always: e} }

// routine is the control flow of a function.
type routine struct {
	entry target.Address
	graph loops.Graph
	steps map[target.Address]*step
	// weigh says what the step at an address does.
	weigh func(target.Address) behaviour

	nest loops.Nest
	// effectsOfLoops and whole are filled in when they are first needed.
	effectsOfLoops map[*loops.Loop]effects
	whole          *behaviour
}

func newRoutine(entry target.Address) *routine {
	return &routine{
		entry:          entry,
		graph:          loops.Graph{},
		steps:          map[target.Address]*step{},
		effectsOfLoops: map[*loops.Loop]effects{},
	}
}

func (r *routine) innermostLoop(at target.Address) *loops.Loop {
	if r.nest == nil {
		r.nest = r.graph.Nest(r.entry)
	}
	return r.nest[at]
}

func (r *routine) stepAt(at target.Address) *step {
	s := r.steps[at]
	if !s.weighed {
		s.weighed = true
		s.behaviour = r.weigh(at)
	}
	return s
}

func (r *routine) effectsOf(members loops.Set) effects {
	var all effects
	for _, at := range sorted(members) {
		all |= r.stepAt(at).may
	}
	return all
}

func (r *routine) effectsOfLoop(l *loops.Loop) effects {
	all, known := r.effectsOfLoops[l]
	if !known {
		all = r.effectsOf(l.Members)
		r.effectsOfLoops[l] = all
	}
	return all
}

// isInWorkLoop reports whether a step is in a loop that computes, or that spins until some time.
func (r *routine) isInWorkLoop(at target.Address) bool {
	l := r.innermostLoop(at)
	if l == nil {
		return false
	}
	all := r.effectsOfLoop(l)
	return !all.has(tests|sleeps) && all.has(calculates|iterates|readsClock|works)
}

// without returns the steps of a set that do not pass a test.
func (r *routine) without(members loops.Set, test func(target.Address) bool) loops.Set {
	kept := make(loops.Set, len(members))
	for _, at := range sorted(members) {
		if !test(at) {
			kept[at] = true
		}
	}
	return kept
}

func (r *routine) communicatesAt(at target.Address) bool { return r.stepAt(at).communicates }

// alwaysDoes returns a test for the steps that surely have one of some effects.
func (r *routine) alwaysDoes(wanted effects) func(target.Address) bool {
	return func(at target.Address) bool {
		return r.stepAt(at).always.has(wanted) || (wanted.has(works) && r.isInWorkLoop(at))
	}
}

// quietSteps are those that a thread can reach from one without communicating.
func (r *routine) quietSteps(from target.Address) loops.Set {
	reached := loops.Set{}
	pending := []target.Address{from}
	for len(pending) > 0 {
		at := pending[0]
		pending = pending[1:]
		if r.steps[at] != nil && !reached[at] && !r.communicatesAt(at) {
			reached[at] = true
			pending = append(pending, r.graph[at]...)
		}
	}
	return reached
}

func (r *routine) hasReturn(members loops.Set) bool {
	for at := range members {
		if r.steps[at].returns {
			return true
		}
	}
	return false
}

// behaviour is what a call of the whole function does, on its paths that do not communicate.
func (r *routine) behaviour() behaviour {
	if r.whole != nil {
		return *r.whole
	}
	// This is what a recursive call finds.
	r.whole = &behaviour{may: opaque}
	quiet := r.quietSteps(r.entry)
	whole := behaviour{may: r.mayDo(quiet), communicates: !r.hasReturn(quiet)}
	for _, effect := range []effects{calculates, works} {
		avoiding := r.graph.Reachable(r.entry, r.without(quiet, r.alwaysDoes(effect)))
		if !r.hasReturn(avoiding) {
			whole.always |= effect
		}
	}
	r.whole = &whole
	return whole
}

// mayDo is effectsOf, with the work of the loops among the steps.
func (r *routine) mayDo(members loops.Set) effects {
	all := r.effectsOf(members)
	for at := range members {
		if r.isInWorkLoop(at) {
			return all | works
		}
	}
	return all
}
