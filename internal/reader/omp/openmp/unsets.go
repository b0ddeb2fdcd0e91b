package openmp

// A lock in an array, on the heap or on a stack has no address that a function's code alone could show. Nor has a
// critical section whose code an optimiser has merged with another's. But a thread's registers and variables show which
// it is going to release, and so which it holds.

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/callsite"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// inferOwnersFromUnsets gives each simple lock or critical section without an owner the one thread, if there is just
// one, that will release it on every path without taking it first. That only directs the blame.
func (s *Stacks) inferOwnersFromUnsets(state *State, traces []stack.Trace) {
	lacksOwner := func(lock *ompd.Lock) bool {
		return lock.Owner == 0 && (lock.Kind == ompd.SimpleLock || lock.Kind == ompd.CriticalLock)
	}
	if !slices.ContainsFunc(state.Locks, lacksOwner) {
		return
	}
	threads := map[int]ompd.Thread{}
	for _, thread := range state.Threads {
		threads[thread.OSThread] = *thread
	}
	// The process stands still meanwhile, so the threads of a large team share a number of instructions.
	const forProcess, forThread = 16000, 1000
	holders := map[target.Address][]int{}
	for _, trace := range traces {
		thread := threads[trace.Thread.ID]
		search := unsetSearch{stacks: s, number: thread.Number, budget: min(forProcess/len(traces), forThread)}
		search.taken = []target.Address{thread.Lock}
		for _, lock := range search.inFrames(trace.Frames) {
			holders[lock] = append(holders[lock], trace.Thread.ID)
		}
	}
	for _, lock := range state.Locks {
		if candidates := holders[lock.Address]; lacksOwner(lock) && len(candidates) == 1 {
			lock.Owner = candidates[0]
			lock.OwnerInferred = true
			lock.OwnerUnproven = true
		}
	}
}

// unsetSearch follows the code that one thread may run next.
type unsetSearch struct {
	stacks *Stacks
	// number is the thread's in the team of the frame that is followed, or noNumber.
	number int
	// budget is the number of instructions left, and depth that of the calls under way.
	budget, depth int
	// taken are the locks that some path sets. To unset one of them shows nothing.
	taken []target.Address
	// isLost says that some path sets a lock that is not known, which may be any.
	isLost bool
}

const noNumber = -1

// path is one way through a function, with the locks that it has unset.
type path struct {
	at      target.Address
	machine arch.Machine
	unset   []target.Address
}

func (u *unsetSearch) inFrames(frames []stack.Frame) []target.Address {
	releasers := []string{"omp_unset_lock", "GOMP_critical_name_end", "__kmpc_end_critical"}
	var held []target.Address
	for i := range frames {
		frame := &frames[i]
		if entryPoint(frame.Symbol).Construct == Fork {
			u.number = noNumber
		}
		if frame.InSystemLibrary() || !u.stacks.mayCall(frame, releasers...) {
			continue
		}
		function := arch.Code{Start: frame.Function, Size: int64(frame.FunctionEnd - frame.Function)}
		start := path{at: frame.PC, machine: u.stacks.image.Analyser().Emulate(frame.Registers, frame.SP)}
		held = append(held, u.onEveryPath(function, start)...)
	}
	slices.Sort(held)
	return slices.Compact(held)
}

// onEveryPath gives the locks that a function unsets, whichever way it goes on.
func (u *unsetSearch) onEveryPath(function arch.Code, start path) []target.Address {
	type visit struct{ at, unsetSum target.Address }
	visited := map[visit]bool{}
	var ended []path
	for pending := []path{start}; len(pending) > 0; pending = pending[1:] {
		p := pending[0]
		here := visit{at: p.at}
		for _, lock := range p.unset {
			here.unsetSum += lock
		}
		if visited[here] {
			continue
		}
		visited[here] = true
		next := u.advance(function, &p)
		if len(next) == 0 {
			ended = append(ended, p)
		}
		pending = append(pending, next...)
	}
	return unsetByAll(ended)
}

func unsetByAll(paths []path) []target.Address {
	if len(paths) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(paths[0].unset), func(lock target.Address) bool {
		return slices.ContainsFunc(paths, func(p path) bool { return !slices.Contains(p.unset, lock) })
	})
}

// advance applies a path's instruction, and gives the ways on. There are none where the search ends.
func (u *unsetSearch) advance(function arch.Code, p *path) []path {
	if u.budget <= 0 || u.isLost || !function.Contains(p.at) {
		return nil
	}
	u.budget--
	inst, _ := u.stacks.image.Analyser().Instruction(p.at)
	isTailCall := inst.Branch.Kind == arch.Jump && !function.Contains(inst.Branch.Destination)
	if inst.Branch.Kind == arch.Call || isTailCall {
		p.unset = slices.Concat(p.unset, u.unsetByCall(inst.Branch, p.machine))
	}
	successors := possibleSuccessors(inst, p.machine)
	p.machine.Step(p.at)
	if inst.Branch.Kind == arch.Call && u.asksForNumber(inst.Branch) {
		p.machine.SetResult(uint64(u.number))
	}
	next := make([]path, len(successors))
	for i, at := range successors {
		next[i] = path{at: at, machine: p.machine, unset: p.unset}
		if i > 0 {
			next[i].machine = p.machine.Clone()
		}
	}
	return next
}

func possibleSuccessors(inst arch.Instruction, before arch.Machine) []target.Address {
	if inst.Branch.Kind != arch.ConditionalJump {
		return inst.Successors
	}
	isTaken, isKnown := before.Takes(inst.Branch.Address)
	return slices.DeleteFunc(inst.Successors, func(next target.Address) bool {
		return isKnown && isTaken != (next == inst.Branch.Destination)
	})
}

func (u *unsetSearch) asksForNumber(call arch.Branch) bool {
	callee, _ := callsite.Destination(u.stacks.image, call)
	return u.number != noNumber && hasAnyPrefix(callee.Name, "omp_get_thread_num")
}

func (u *unsetSearch) unsetByCall(call arch.Branch, before arch.Machine) []target.Address {
	callee, _ := callsite.Destination(u.stacks.image, call)
	entry, releases := unlockPoint(callee.Name)
	if !releases {
		entry = entryPoint(strings.Replace(callee.Name, "omp_test_lock", "omp_set_lock", 1))
	}
	if entry.Construct != SetLock && entry.Construct != Critical {
		return u.unsetByHelper(callee, call, before)
	}
	argument, isKnown := before.Argument(entry.Argument)
	lock := target.Address(argument)
	switch {
	case entry.Argument == noArgument:
		// gcc's critical section without a name has calls of its own, which are merged with no other's.
	case !releases:
		u.taken = append(u.taken, lock)
		u.isLost = !isKnown
	case isKnown && !slices.Contains(u.taken, lock):
		return []target.Address{lock}
	}
	return nil
}

// unsetByHelper enters a small function of the application's, such as the destructor of a guard.
func (u *unsetSearch) unsetByHelper(helper image.Symbol, call arch.Branch, before arch.Machine) []target.Address {
	const largest, deepest = 256, 3
	if helper.Address == 0 || helper.Size > largest || u.depth == deepest {
		return nil
	}
	start := path{at: helper.Address, machine: before.Clone()}
	if call.Kind == arch.Call {
		start.machine.Call()
	}
	u.depth++
	defer func() { u.depth-- }()
	return u.onEveryPath(helper.Code(), start)
}
