package amd64

import (
	"cmp"
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// dataflow implements [arch.Dataflow]. It keeps a state only at the joins, and
// gets to any other place by applying the instructions from the join before it.
type dataflow struct {
	function arch.Code
	onCall   arch.MarkFunc
	// code has the instructions that can be reached from the function's start.
	code map[target.Address]*instruction
	// joins are the function's start and the targets of its jumps, and atJoin is what holds on reaching them.
	joins  map[target.Address]bool
	atJoin map[target.Address]*abstractState
	// escaped are the stack offsets whose address the function takes.
	escaped []int64
	// hasHiddenPaths says that some paths lie behind a jump table or an unknown instruction.
	// They could come back with other constants.
	hasHiddenPaths bool
}

// Dataflow implements [arch.Analyser].
func (a analyser) Dataflow(function arch.Code, onCall arch.MarkFunc) arch.Dataflow {
	return a.solveDataflow(function, onCall)
}

func (a analyser) solveDataflow(function arch.Code, onCall arch.MarkFunc) *dataflow {
	d := &dataflow{
		function: function,
		onCall:   onCall,
		code:     map[target.Address]*instruction{},
		joins:    map[target.Address]bool{function.Start: true},
	}
	if !d.decodeFunction(a) {
		return d
	}
	d.solve()
	// The first solution was made before it was known which slots escape and whether paths are hidden.
	if d.hasHiddenPaths || len(d.escaped) > 0 {
		d.solve()
	}
	return d
}

// decodeFunction gives false for a function that is too large.
func (d *dataflow) decodeFunction(a analyser) bool {
	const maxInstructions = 1 << 15
	pending := []target.Address{d.function.Start}
	for len(pending) > 0 && len(d.code) <= maxInstructions {
		last := len(pending) - 1
		address := pending[last]
		pending = pending[:last]
		if d.code[address] != nil || !d.function.Contains(address) {
			continue
		}
		inst, ok := a.decode(address)
		if !ok {
			d.hasHiddenPaths = true
			continue
		}
		if destination, direct := inst.destination(); direct && inst.Op != x86asm.CALL {
			d.joins[destination] = true
		}
		d.code[address] = inst
		pending = append(pending, inst.successors()...)
	}
	return len(d.code) <= maxInstructions
}

// solve runs blocks until no join's state changes. Taking the lowest address first needs few rounds.
func (d *dataflow) solve() {
	d.atJoin = map[target.Address]*abstractState{d.function.Start: stateAtEntry()}
	pending := []target.Address{d.function.Start}
	for len(pending) > 0 {
		join := pending[0]
		pending = pending[1:]
		for _, changed := range d.runBlock(join) {
			if i, found := slices.BinarySearch(pending, changed); !found {
				pending = slices.Insert(pending, i, changed)
			}
		}
	}
}

// runBlock goes from a join to the next. It returns the joins whose states it has changed.
func (d *dataflow) runBlock(join target.Address) (changed []target.Address) {
	state := d.stateLeaving(join)
	for inst := d.code[join]; inst != nil; inst = d.nextInBlock(inst) {
		d.step(state, inst)
		for _, successor := range inst.successors() {
			if d.joins[successor] && d.function.Contains(successor) && d.reach(successor, state) {
				changed = append(changed, successor)
			}
		}
	}
	return changed
}

// reach adds a path to a join, and reports whether that has changed the join's state.
func (d *dataflow) reach(join target.Address, state *abstractState) bool {
	if known := d.atJoin[join]; known != nil {
		return known.meet(state)
	}
	d.atJoin[join] = state.clone()
	return true
}

func (d *dataflow) stateLeaving(join target.Address) *abstractState {
	state := d.atJoin[join].clone()
	if d.hasHiddenPaths {
		state.forgetConstants()
	}
	return state
}

// continuesBlock reports whether what follows an instruction is reached from it, and only from it.
func (d *dataflow) continuesBlock(inst *instruction) bool {
	return !d.joins[inst.next()] && slices.Contains(inst.successors(), inst.next())
}

// nextInBlock gives nil at the end of a block.
func (d *dataflow) nextInBlock(inst *instruction) *instruction {
	if !d.continuesBlock(inst) {
		return nil
	}
	return d.code[inst.next()]
}

func (d *dataflow) step(state *abstractState, inst *instruction) {
	if inst.Op == x86asm.CALL && d.onCall != nil {
		call, _ := inst.branch()
		state.marks = d.onCall(call, state)
	}
	d.apply(state, inst)
	// A jump through a pointer is a tail call only if the frame has been taken down. Otherwise it uses a jump table.
	frameIsGone := state.registers[rsp] == value{origin: stackAddress}
	if inst.jumpsThroughPointer() && !frameIsGone {
		d.hasHiddenPaths = true
	}
}

// stateBefore gives nil for an address that no known path reaches.
func (d *dataflow) stateBefore(wanted target.Address) *abstractState {
	var nearestJoin target.Address
	for join := range d.atJoin {
		if join <= wanted {
			nearestJoin = max(nearestJoin, join)
		}
	}
	if nearestJoin == 0 {
		return nil
	}
	state := d.stateLeaving(nearestJoin)
	for address := nearestJoin; address != wanted; {
		inst := d.code[address]
		if inst == nil || !d.continuesBlock(inst) {
			return nil
		}
		d.step(state, inst)
		address = inst.next()
	}
	return state
}

// Before implements [arch.Dataflow].
func (d *dataflow) Before(address target.Address) (arch.State, bool) {
	state := d.stateBefore(address)
	if state == nil {
		return nil, false
	}
	return state, true
}

// BeforeCall implements [arch.Dataflow].
func (d *dataflow) BeforeCall(returnAddress target.Address) (arch.State, bool) {
	call := d.callBefore(returnAddress)
	if call == nil {
		return nil, false
	}
	return d.Before(call.address)
}

// callBefore gives nil if no call that can be reached has that return address.
func (d *dataflow) callBefore(returnAddress target.Address) *instruction {
	for length := target.Address(shortestCall); length <= longestCall; length++ {
		inst := d.code[returnAddress-length]
		if inst != nil && inst.Op == x86asm.CALL && inst.next() == returnAddress {
			return inst
		}
	}
	return nil
}

// Calls implements [arch.Dataflow].
func (d *dataflow) Calls() []arch.Branch {
	var calls []arch.Branch
	for _, inst := range d.code {
		if inst.Op == x86asm.CALL {
			call, _ := inst.branch()
			calls = append(calls, call)
		}
	}
	slices.SortFunc(calls, func(a, b arch.Branch) int { return cmp.Compare(a.Address, b.Address) })
	return calls
}
