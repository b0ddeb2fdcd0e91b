package polling

import (
	"iter"

	"github.com/rankscope/rankscope/internal/proc/loops"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/internal/reader/python/bytecode"
	"github.com/rankscope/rankscope/pkg/target"
)

// scriptLook is one look at a thread that runs Python. What a call enters depends on the values of variables, so
// nothing is kept for the next.
type scriptLook struct {
	*python.Program
	finder *Finder
	// budget is the number of bytes of code that may still be read.
	budget int
	// namespaces has the names that have been looked up in dictionaries.
	namespaces map[namespaceKey]target.Address
}

// script is a routine of Python, with the values of its variables.
type script struct {
	*routine
	look     *scriptLook
	code     *python.Code
	globals  target.Address
	depth    int
	variable variables

	instructions map[target.Address]*bytecode.Instruction
	// callees has those of the calls that have been weighed.
	callees map[target.Address]*scriptCallee
}

// variables gives the object in a Local or in a Cell, or 0.
type variables func(bytecode.Variable) target.Address

// scriptPlaces yields a thread's frames of Python, the innermost first.
func (f *Finder) scriptPlaces(thread Thread) iter.Seq[place] {
	const mostFrames, budget = 8, 48 << 10
	return func(yield func(place) bool) {
		if thread.Interpreter == nil {
			return
		}
		if f.program == nil {
			f.program = thread.Interpreter.Program()
		}
		if f.program == nil {
			return
		}
		look := &scriptLook{Program: f.program, finder: f, budget: budget}
		look.namespaces = map[namespaceKey]target.Address{}
		frames := 0
		for activation := range look.Activations(thread.Trace) {
			p, found := look.placeOf(activation)
			frames++
			if !found || !yield(p) || frames == mostFrames {
				return
			}
		}
	}
}

func (l *scriptLook) placeOf(activation python.Activation) (place, bool) {
	s := l.read(activation.Code, activation.Globals, l.budget)
	if s == nil {
		return place{}, false
	}
	s.variable = func(v bytecode.Variable) target.Address {
		object := l.Variable(activation, v.Index)
		if v.Kind == bytecode.Cell {
			return l.Contents(object)
		}
		return object
	}
	i := bytecode.At(s.code.Instructions, activation.Position)
	if i < 0 {
		return place{}, false
	}
	return place{routine: s.routine, at: target.Address(s.code.Instructions[i].Offset), testsOf: s.testsOf}, true
}

// read gives nil for code that is too large, or is not understood.
func (l *scriptLook) read(object, globals target.Address, largest int) *script {
	code := l.Code(object, min(largest, l.budget))
	if code == nil {
		return nil
	}
	l.budget -= code.Size
	s := &script{
		routine:      newRoutine(0),
		look:         l,
		code:         code,
		globals:      globals,
		instructions: map[target.Address]*bytecode.Instruction{},
		callees:      map[target.Address]*scriptCallee{},
	}
	s.weigh = s.weighCall
	for i := range code.Instructions {
		s.addStep(&code.Instructions[i])
	}
	return s
}

func (s *script) addStep(inst *bytecode.Instruction) {
	at := target.Address(inst.Offset)
	s.instructions[at] = inst
	s.steps[at] = &step{returns: inst.Returns, counts: inst.Iterates, weighed: inst.Call == nil}
	switch inst.Operator {
	case 0, bytecode.Subscript:
	case bytecode.Calculation:
		s.steps[at].behaviour = doing(calculates)
	default:
		s.steps[at].behaviour = doing(iterates)
	}
	s.graph[at] = nil
	for _, next := range inst.Next {
		s.graph[at] = append(s.graph[at], target.Address(next))
	}
}

func (s *script) weighCall(at target.Address) behaviour {
	call := s.instructions[at].Call
	// The variables have their present values. A loop seldom changes what it calls.
	callee := evaluation{script: s}.callee(call.Callee)
	s.callees[at] = callee
	if callee.Code == 0 {
		return callee.behaviour(evaluation{script: s}, call)
	}
	callee.body = s.enter(callee, call)
	if callee.body == nil {
		return behaviour{may: opaque}
	}
	return callee.body.behaviour()
}

// enter reads a function of the script. It may give nil.
func (s *script) enter(callee *scriptCallee, call *bytecode.Call) *script {
	const deepest, largest = 4, 2 << 10
	if s.depth == deepest {
		return nil
	}
	globals := callee.Globals
	if globals == 0 {
		globals = s.globals
	}
	body := s.look.read(callee.Code, globals, largest)
	if body != nil {
		body.depth = s.depth + 1
		body.variable = evaluation{script: s}.bind(callee, call, body.code)
	}
	return body
}

// testsOf gives the tests among some steps, and those of their callees.
func (s *script) testsOf(members loops.Set) []mpicall.Test {
	steady := evaluation{script: s, stores: s.storesOf(members)}
	var found []mpicall.Test
	for _, at := range sorted(members) {
		if !s.stepAt(at).may.has(tests) {
			continue
		}
		callee := s.callees[at]
		call := s.instructions[at].Call
		if body := callee.body; body != nil {
			body.variable = steady.bind(steady.callee(call.Callee), call, body.code)
			found = append(found, body.testsOf(body.quietSteps(body.entry))...)
		} else {
			found = append(found, steady.test(callee.test, call))
		}
	}
	return found
}

func (s *script) storesOf(members loops.Set) map[bytecode.Variable][]*bytecode.Expression {
	stores := map[bytecode.Variable][]*bytecode.Expression{}
	for at := range members {
		for _, store := range s.instructions[at].Stores {
			stores[store.Variable] = append(stores[store.Variable], store.Value)
		}
	}
	return stores
}
