package polling

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/loops"
	"github.com/rankscope/rankscope/pkg/target"
)

// slotBehind finds the slot from which a call through a register got its destination. It gives 0 unless every path to
// the call loads the register from the same slot.
//
// With -fno-plt, Clang loads a function's GOT slot once before a loop, and calls through the register in each round.
func (fn *function) slotBehind(img *image.Image, e *exit) target.Address {
	writers, isComplete := fn.lastWriters(e)
	if !isComplete {
		return 0
	}
	var slot target.Address
	for _, at := range writers {
		inst, _ := img.Analyser().Instruction(at)
		differs := slot != 0 && inst.Loads != slot
		if inst.Loads == 0 || differs {
			return 0
		}
		slot = inst.Loads
	}
	return slot
}

// lastWriters lists the instructions that can be the last to write an exit's register. The list is not complete if
// the register can still have the value that the function's caller left there.
func (fn *function) lastWriters(e *exit) (writers []target.Address, isComplete bool) {
	if e.Address == fn.entry {
		return nil, false
	}
	if fn.predecessors == nil {
		fn.predecessors = fn.graph.Reversed()
	}
	seen := loops.Set{}
	pending := slices.Clone(fn.predecessors[e.Address])
	for ; len(pending) > 0; pending = pending[1:] {
		at := pending[0]
		if seen[at] {
			continue
		}
		seen[at] = true
		switch {
		case fn.writes[at]&e.through != 0:
			writers = append(writers, at)
		case at == fn.entry:
			return nil, false
		default:
			pending = append(pending, fn.predecessors[at]...)
		}
	}
	return writers, true
}
