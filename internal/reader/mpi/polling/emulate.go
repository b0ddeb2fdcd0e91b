package polling

import (
	"slices"

	"github.com/rankscope/rankscope/internal/catalog/calls"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/loops"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/pkg/target"
)

// emulation goes round a loop, from the registers and memory that a thread has now, until nothing more is lost. What
// is then still known at a test is the same in every round, wherever the thread was caught.
type emulation struct {
	finder *Finder
	// budget is the number of instructions left, and depth that of the calls under way.
	budget, depth int
	tests         []mpicall.Test
}

// machines has what holds before each instruction.
type machines map[target.Address]arch.Machine

func (f *Finder) emulate(fn *function, round loops.Set, frame *stack.Frame) []mpicall.Test {
	const mostInstructions = 8000
	e := &emulation{finder: f, budget: mostInstructions}
	start := f.img.Analyser().Emulate(frame.Registers, frame.SP)
	e.collect(fn, round, e.solve(fn, round, frame.PC, start))
	return e.tests
}

// solve gives nil if the budget does not suffice.
func (e *emulation) solve(fn *function, members loops.Set, from target.Address, start arch.Machine) machines {
	before := machines{from: start}
	pending := []target.Address{from}
	for len(pending) > 0 {
		if e.budget <= 0 {
			return nil
		}
		at := pending[0]
		pending = pending[1:]
		after := e.apply(fn, at, before[at])
		for _, next := range fn.graph[at] {
			if members[next] && before.reach(next, after) && !slices.Contains(pending, next) {
				pending = append(pending, next)
			}
		}
	}
	return before
}

// reach adds a path to an instruction, and reports whether that has changed what holds there.
func (m machines) reach(at target.Address, state arch.Machine) bool {
	if known := m[at]; known != nil {
		return known.Meet(state)
	}
	m[at] = state.Clone()
	return true
}

func (e *emulation) apply(fn *function, at target.Address, before arch.Machine) arch.Machine {
	e.budget--
	after := before.Clone()
	after.Step(at)
	if call := fn.exits[at]; call != nil && call.isAccessor() {
		e.takeResult(after, call, before)
	}
	return after
}

// isAccessor recognises a small function that only returns a value, as those of C++ do that are not inlined.
func (x *exit) isAccessor() bool {
	const largest = 96
	return x.callee != nil && x.callee.code.Size <= largest && x.callee.behaviour() == behaviour{}
}

func (e *emulation) takeResult(after arch.Machine, call *exit, before arch.Machine) {
	var result arch.Machine
	for at, state := range e.enter(call, before) {
		switch {
		case !call.callee.steps[at].returns:
		case call.callee.exits[at] != nil:
			return
		case result == nil:
			result = state
		default:
			result.Meet(state)
		}
	}
	if result != nil {
		after.TakeResult(result)
	}
}

// enter solves a callee. It may give nil.
func (e *emulation) enter(call *exit, before arch.Machine) machines {
	const deepest = 6
	if before == nil || e.depth == deepest {
		return nil
	}
	start := before.Clone()
	if call.Kind == arch.Call {
		start.Call()
	}
	callee := call.callee
	e.depth++
	defer func() { e.depth-- }()
	return e.solve(callee, callee.quietSteps(callee.entry), callee.entry, start)
}

// collect adds the tests among some steps, and those of their callees. The machines may be nil.
func (e *emulation) collect(fn *function, members loops.Set, before machines) {
	const deepest, mostTests = 6, 32
	for _, at := range sorted(members) {
		call := fn.exits[at]
		switch {
		case call == nil || !fn.stepAt(at).may.has(tests) || len(e.tests) == mostTests:
		case call.test != "":
			e.tests = append(e.tests, e.finder.readTest(call.test, emulatedArguments(call, before[at])))
		case e.depth < deepest:
			inCallee := e.enter(call, before[at])
			e.depth++
			e.collect(call.callee, call.callee.quietSteps(call.callee.entry), inCallee)
			e.depth--
		}
	}
}

// emulatedArguments takes a machine that may be nil.
func emulatedArguments(call *exit, machine arch.Machine) arguments {
	if machine == nil {
		return arguments{value: func(int, int) (uint64, bool) { return 0, false }}
	}
	return arguments{
		value:     func(n, _ int) (uint64, bool) { return machine.Argument(n) },
		load:      machine.Load,
		byAddress: calls.IsFortranProcedure(call.symbol, call.test),
	}
}
