package symbolic

// This file tells whether a function can come back to a call with all its variables as they were.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// RoundsOf implements [arch.Dataflow]. It goes on from the call, and ends each path at its first counter.
func (d *Dataflow[I]) RoundsOf(returnAddress target.Address) arch.Rounds {
	call, isCall := d.callBefore(returnAddress)
	if !isCall {
		return arch.Rounds{Uncounted: true}
	}
	var rounds arch.Rounds
	seen := map[target.Address]bool{}
	pending := []target.Address{returnAddress}
	for len(pending) > 0 {
		address := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if seen[address] || !d.function.Contains(address) {
			continue
		}
		seen[address] = true
		inst, isDecoded := d.code[address]
		if !isDecoded || inst == call || d.hasHiddenPaths && jumpsThroughPointer(inst) {
			rounds.Uncounted = true
			continue
		}
		static, counts := d.semantics.CounterOf(d, inst)
		if static != 0 && !slices.Contains(rounds.Counters, static) {
			rounds.Counters = append(rounds.Counters, static)
		}
		if !counts {
			pending = append(pending, inst.Successors()...)
		}
	}
	return rounds
}
