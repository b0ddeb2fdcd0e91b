package values

// This file finds the call that has entered a function. Optimized code often keeps an argument nowhere, while its
// caller still knows what it has passed.

import (
	"debug/dwarf"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/debuginfo"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/target"
)

// entry is how a function was entered. The caller is nil if that is not certain.
type entry struct {
	caller *activation
	call   debuginfo.Call
}

// link is a call, and the function that makes it.
type link struct {
	module   *image.Module
	function *debuginfo.Entry
	call     debuginfo.Call
}

func (a *activation) enteredBy() *entry {
	if a.entry == nil {
		a.entry = &entry{}
		a.findEntry()
	}
	return a.entry
}

// findEntry also gives an activation to each function on the way that has ended by a tail call.
func (a *activation) findEntry() {
	if !a.hasFrame || a.index+1 == len(a.trace.Frames) || a.trace.Frames[a.index+1].Interrupted {
		return
	}
	caller := a.activationAt(a.index + 1)
	if caller.function == nil {
		return
	}
	calls := caller.function.Calls()
	found := slices.IndexFunc(calls, func(call debuginfo.Call) bool {
		return !call.IsTail && call.Return == caller.position+1
	})
	if found < 0 {
		return
	}
	search := chainSearch{goal: a.start(), caller: caller}
	if a.function != nil {
		search.goalModule = a.module
	}
	search.follow([]link{{module: caller.module, function: caller.function, call: calls[found]}})
	if len(search.chains) != 1 || search.isUncertain {
		return
	}
	last := &entry{caller: caller, call: calls[found]}
	for _, jump := range search.chains[0][1:] {
		erased := &activation{
			Thread:   a.Thread,
			module:   jump.module,
			function: jump.function,
			position: jump.call.Return - 1,
			index:    caller.index,
			entry:    last,
		}
		last = &entry{caller: erased, call: jump.call}
	}
	a.entry = last
}

// start gives the address at which the function is entered. It reads no debug information of a library for that.
func (a *activation) start() target.Address {
	if a.function == nil {
		return a.frame().Function
	}
	return a.module.LoadedAddress(a.function.Start())
}

// chainSearch finds the ways from a call to a function, through any number of tail calls.
type chainSearch struct {
	caller *activation
	goal   target.Address
	// goalModule is nil unless its debug information is loaded.
	goalModule *image.Module
	chains     [][]link
	// isUncertain says that there may be more of them.
	isUncertain bool
	visits      int
}

func (s *chainSearch) follow(chain []link) {
	const mostVisits = 200
	s.visits++
	last := chain[len(chain)-1]
	destination := s.destinationOf(last)
	if destination == 0 || s.visits > mostVisits {
		s.isUncertain = true
		return
	}
	if destination == s.goal {
		s.chains = append(s.chains, slices.Clone(chain))
	}
	// A call into a third module is not taken to come back by tail calls.
	module := s.caller.img.ModuleAt(destination)
	if module == nil || module != last.module && module != s.goalModule {
		return
	}
	function := treeOf(module).FunctionAt(module.FileAddress(destination))
	if function == nil {
		return
	}
	s.isUncertain = s.isUncertain || !function.ListsAllTailCalls()
	for _, call := range function.Calls() {
		if call.IsTail {
			s.follow(append(chain, link{module: module, function: function, call: call}))
		}
	}
}

// destinationOf gives 0 if it is not known.
func (s *chainSearch) destinationOf(l link) target.Address {
	callee := l.call.Callee()
	switch {
	case callee == nil && l.call.IsTail:
		return 0
	case callee == nil:
		address, _ := s.caller.compute(l.call.Target(), nil)
		return target.Address(address.bits)
	case callee.Start() != 0:
		return l.module.LoadedAddress(callee.Start())
	}
	if instance := onlyInstanceOf(callee); instance != nil {
		return l.module.LoadedAddress(instance.Start())
	}
	if !callee.Flag(dwarf.AttrExternal) {
		return 0
	}
	symbol, found := l.module.Lookup(callee.LinkageName())
	if !found {
		symbol, _ = s.caller.img.Lookup(callee.LinkageName())
	}
	return symbol.Address
}

// onlyInstanceOf finds the code of a function that is inlined elsewhere too. It gives nil if there are several copies.
func onlyInstanceOf(function *debuginfo.Entry) *debuginfo.Entry {
	instances := slices.DeleteFunc(function.Unit.Functions(), func(other *debuginfo.Entry) bool {
		return other.Declaration() != function.Declaration()
	})
	if len(instances) != 1 {
		return nil
	}
	return instances[0]
}

// argument gives the value of the first that fits, or of what that has pointed to.
func (a *activation) argument(fits func(debuginfo.Argument) bool, wantsPointee bool) (operand, error) {
	entered := a.enteredBy()
	if entered.caller == nil {
		return operand{}, errOptimizedOut
	}
	for _, argument := range entered.call.Arguments() {
		if !fits(argument) {
			continue
		}
		if wantsPointee {
			return entered.caller.compute(argument.Pointee, nil)
		}
		return entered.caller.compute(argument.Value, nil)
	}
	return operand{}, errOptimizedOut
}
