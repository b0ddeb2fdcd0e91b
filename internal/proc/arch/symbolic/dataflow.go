// Package symbolic follows values through a function without knowing their numbers. It implements [arch.Dataflow] for
// any processor that gives the [Semantics] of its instructions.
package symbolic

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// Semantics is what a processor's instructions do.
type Semantics[I controlflow.Instruction] interface {
	Decode(target.Address) (I, bool)
	Convention() *arch.Convention
	// Apply changes a state as an instruction does.
	Apply(state *State, escapes *Escapes, inst I)
	// CounterOf reports whether an instruction steps a variable that lasts across a call: one on the stack, in a
	// register that callees keep, or a static one, whose address it gives.
	CounterOf(function *Dataflow[I], inst I) (static target.Address, counts bool)
	// Rerun applies an instruction to the registers that are known. It writes no memory, and says which it would have.
	Rerun(inst I, registers *arch.Registers, memory target.Memory) (Store, bool)
	// Undo gives what a register held before an instruction stepped it by a constant.
	Undo(inst I, after uint64) (before uint64, ok bool)
}

// Dataflow implements [arch.Dataflow]. It keeps a state only at the joins, and
// gets to any other place by applying the instructions from the join before it.
type Dataflow[I controlflow.Instruction] struct {
	semantics Semantics[I]
	function  arch.Code
	onCall    arch.MarkFunc
	// code has the instructions that can be reached from the function's start.
	code map[target.Address]I
	// joins are the function's start and the targets of its jumps, and atJoin is what holds on reaching them.
	joins   map[target.Address]bool
	atJoin  map[target.Address]*State
	escapes Escapes
	// hasHiddenPaths says that some paths lie behind a jump table or an unknown instruction.
	// They could come back with other constants.
	hasHiddenPaths bool
}

// Solve analyses a function. onCall may be nil.
func Solve[I controlflow.Instruction](semantics Semantics[I], function arch.Code, onCall arch.MarkFunc) *Dataflow[I] {
	d := &Dataflow[I]{
		semantics: semantics,
		function:  function,
		onCall:    onCall,
		code:      map[target.Address]I{},
		joins:     map[target.Address]bool{function.Start: true},
	}
	if !d.decodeFunction() {
		return d
	}
	d.solve()
	// The first solution was made before it was known which slots escape and whether paths are hidden.
	if d.hasHiddenPaths || len(d.escapes.offsets) > 0 {
		d.solve()
	}
	return d
}

// decodeFunction gives false for a function that is too large.
func (d *Dataflow[I]) decodeFunction() bool {
	const maxInstructions = 1 << 15
	pending := []target.Address{d.function.Start}
	for len(pending) > 0 && len(d.code) <= maxInstructions {
		last := len(pending) - 1
		address := pending[last]
		pending = pending[:last]
		if _, isDecoded := d.code[address]; isDecoded || !d.function.Contains(address) {
			continue
		}
		inst, ok := d.semantics.Decode(address)
		if !ok {
			d.hasHiddenPaths = true
			continue
		}
		if destination := jumpDestination(inst); destination != 0 {
			d.joins[destination] = true
		}
		d.code[address] = inst
		pending = append(pending, inst.Successors()...)
	}
	return len(d.code) <= maxInstructions
}

// solve runs blocks until no join's state changes. Taking the lowest address first needs few rounds.
func (d *Dataflow[I]) solve() {
	d.atJoin = map[target.Address]*State{d.function.Start: stateAtEntry(d.semantics.Convention())}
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
func (d *Dataflow[I]) runBlock(join target.Address) (changed []target.Address) {
	state := d.stateLeaving(join)
	for inst, ok := d.code[join]; ok; inst, ok = d.nextInBlock(inst) {
		d.step(state, inst)
		for _, successor := range inst.Successors() {
			if d.joins[successor] && d.function.Contains(successor) && d.reach(successor, state) {
				changed = append(changed, successor)
			}
		}
	}
	return changed
}

// reach adds a path to a join, and reports whether that has changed the join's state.
func (d *Dataflow[I]) reach(join target.Address, state *State) bool {
	if known := d.atJoin[join]; known != nil {
		return known.meet(state)
	}
	d.atJoin[join] = state.clone()
	return true
}

func (d *Dataflow[I]) stateLeaving(join target.Address) *State {
	state := d.atJoin[join].clone()
	if d.hasHiddenPaths {
		state.forgetConstants()
	}
	return state
}

// continuesBlock reports whether what follows an instruction is reached from it, and only from it.
func (d *Dataflow[I]) continuesBlock(inst I) bool {
	return !d.joins[inst.Next()] && slices.Contains(inst.Successors(), inst.Next())
}

// nextInBlock gives false at the end of a block.
func (d *Dataflow[I]) nextInBlock(inst I) (I, bool) {
	next, isDecoded := d.code[inst.Next()]
	return next, isDecoded && d.continuesBlock(inst)
}

// jumpDestination gives 0 for all but a direct jump.
func jumpDestination[I controlflow.Instruction](inst I) target.Address {
	branch, _ := inst.Branch()
	if branch.Kind == arch.Call {
		return 0
	}
	return branch.Destination
}

func jumpsThroughPointer[I controlflow.Instruction](inst I) bool {
	branch, _ := inst.Branch()
	return branch.Kind == arch.Jump && branch.Destination == 0
}

func (d *Dataflow[I]) step(state *State, inst I) {
	branch, _ := inst.Branch()
	if branch.Kind == arch.Call && d.onCall != nil {
		state.marks = d.onCall(branch, state)
	}
	d.semantics.Apply(state, &d.escapes, inst)
	// A jump through a pointer is a tail call only if the frame has been taken down. Otherwise it uses a jump table.
	frameIsGone := state.StackPointer() == Value{origin: stackAddress}
	if jumpsThroughPointer(inst) && !frameIsGone {
		d.hasHiddenPaths = true
	}
}

// StateBefore gives nil for an address that no known path reaches.
func (d *Dataflow[I]) StateBefore(wanted target.Address) *State {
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
		inst, isDecoded := d.code[address]
		if !isDecoded || !d.continuesBlock(inst) {
			return nil
		}
		d.step(state, inst)
		address = inst.Next()
	}
	return state
}

// Before implements [arch.Dataflow].
func (d *Dataflow[I]) Before(address target.Address) (arch.State, bool) {
	state := d.StateBefore(address)
	if state == nil {
		return nil, false
	}
	return state, true
}

// BeforeCall implements [arch.Dataflow].
func (d *Dataflow[I]) BeforeCall(returnAddress target.Address) (arch.State, bool) {
	call, isCall := d.callBefore(returnAddress)
	if !isCall {
		return nil, false
	}
	return d.Before(call.Address())
}

// callBefore gives false if no call that can be reached has that return address.
func (d *Dataflow[I]) callBefore(returnAddress target.Address) (I, bool) {
	inst, found := d.EndingAt(returnAddress)
	return inst, found && controlflow.IsCall(inst)
}

// At gives the instruction at an address, if that can be reached.
func (d *Dataflow[I]) At(address target.Address) (I, bool) {
	inst, found := d.code[address]
	return inst, found
}

// EndingAt gives false if no instruction that can be reached ends at an address.
func (d *Dataflow[I]) EndingAt(end target.Address) (inst I, found bool) {
	const longestInstruction = 15
	for length := target.Address(1); length <= longestInstruction; length++ {
		if candidate, ok := d.code[end-length]; ok && candidate.Next() == end {
			return candidate, true
		}
	}
	return inst, false
}

// Instructions lists those that can be reached, in address order.
func (d *Dataflow[I]) Instructions() []I {
	return slices.SortedFunc(maps.Values(d.code), func(a, b I) int { return cmp.Compare(a.Address(), b.Address()) })
}

// Calls implements [arch.Dataflow].
func (d *Dataflow[I]) Calls() []arch.Branch { return controlflow.Calls(d.Instructions()) }
