package symbolic

// A caller rarely keeps a copy of an argument. But it has worked each one out just before the call, mostly from values
// that it does keep, so the instructions since the last call or meeting of paths can be applied again.

import (
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/controlflow"
	"github.com/rankscope/rankscope/pkg/target"
)

// replay is one run over the instructions that lead to a call.
type replay[I controlflow.Instruction] struct {
	semantics  Semantics[I]
	block      []I
	activation arch.Activation
	// start is what the registers are known to have held before the first instruction.
	start arch.Registers
	// stores are those that an earlier run has found, and position is the index of the present instruction.
	stores   []placedStore
	position int
}

// Store is a write to memory. One whose address is not known may have changed anything.
type Store struct {
	At         target.Address
	Size       int
	HasAddress bool
}

type placedStore struct {
	Store
	position int
}

// Replay implements [arch.Dataflow].
func (d *Dataflow[I]) Replay(returnAddress target.Address, activation arch.Activation, n, width int) (uint64, bool) {
	convention := d.semantics.Convention()
	call, isCall := d.callBefore(returnAddress)
	if !isCall || n >= len(convention.Arguments) {
		return 0, false
	}
	block := d.blockBefore(call)
	if len(block) == 0 {
		return 0, false
	}
	r := &replay[I]{semantics: d.semantics, block: block, activation: activation}
	r.start = d.registersBefore(block[0], &activation)
	r.activation.Registers.Set(convention.StackPointer, uint64(activation.SP))
	// The addresses of stores may come from loads, which other stores may have made invalid.
	const runs = 3
	var registers arch.Registers
	for range runs {
		registers = r.run()
	}
	number, known := registers.Get(convention.Arguments[n])
	return arch.Truncate(number, width), known
}

// blockBefore lists the instructions that run, without a call, on every path to one.
func (d *Dataflow[I]) blockBefore(last I) []I {
	const longest = 64
	var block []I
	inst, found := d.onlyPredecessor(last)
	for found && !controlflow.IsCall(inst) && len(block) < longest {
		block = append(block, inst)
		inst, found = d.onlyPredecessor(inst)
	}
	slices.Reverse(block)
	return block
}

// onlyPredecessor gives false unless just one instruction leads to another.
func (d *Dataflow[I]) onlyPredecessor(inst I) (only I, ok bool) {
	if !d.joins[inst.Address()] {
		return d.EndingAt(inst.Address())
	}
	if d.hasHiddenPaths || inst.Address() == d.function.Start {
		return only, false
	}
	var found []I
	for _, other := range d.code {
		destination := jumpDestination(other)
		// The function's cold part may jump back to anywhere.
		if destination != 0 && !d.function.Contains(destination) {
			return only, false
		}
		if slices.Contains(other.Successors(), inst.Address()) {
			found = append(found, other)
		}
	}
	if len(found) != 1 {
		return only, false
	}
	return found[0], true
}

// registersBefore has those that hold a constant, or an address in the frame, on every path to an instruction.
func (d *Dataflow[I]) registersBefore(inst I, activation *arch.Activation) arch.Registers {
	var registers arch.Registers
	state := d.StateBefore(inst.Address())
	if state == nil {
		return registers
	}
	for register, held := range state.Registers {
		isFixed := held.origin == constant || held.origin == stackAddress && !held.narrow
		if number, known := state.recompute(activation, held, arch.WordSize); isFixed && known {
			registers.Set(arch.Register(register), number)
		}
	}
	return registers
}

// run gives the registers at the call.
func (r *replay[I]) run() arch.Registers {
	registers := r.start
	var stores []placedStore
	for i, inst := range r.block {
		r.position = i
		r.restoreKept(&registers)
		// What the block has written is in the target's memory by now.
		if store, doesStore := r.semantics.Rerun(inst, &registers, r); doesStore {
			stores = append(stores, placedStore{Store: store, position: i})
		}
	}
	r.stores = stores
	return registers
}

// restoreKept sets each register that the callee must keep, if the rest of the block at most steps it by constants.
func (r *replay[I]) restoreKept(registers *arch.Registers) {
	convention := r.semantics.Convention()
	for register := range convention.RegisterCount {
		if !convention.CalleeSaved.Has(register) && register != convention.StackPointer {
			continue
		}
		number, known := r.activation.Registers.Get(register)
		for _, inst := range slices.Backward(r.block[r.position:]) {
			if known && inst.Written().Has(register) {
				number, known = r.semantics.Undo(inst, number)
			}
		}
		if known {
			registers.Set(register, number)
		}
	}
}

// ReadMemory refuses what has been overwritten since the present instruction ran.
func (r *replay[I]) ReadMemory(p []byte, at target.Address) error {
	end := at.Add(int64(len(p)))
	isOverwritten := slices.ContainsFunc(r.stores, func(s placedStore) bool {
		overlaps := s.At < end && at < s.At.Add(int64(s.Size))
		return s.position >= r.position && (overlaps || !s.HasAddress)
	})
	// A function's own variables lie above its stack pointer. The callee's frames are below.
	const calleeFrames = 1 << 16
	isCallees := at < r.activation.SP && at >= r.activation.SP-calleeFrames
	if isOverwritten || isCallees {
		return target.ErrUnreadable
	}
	return r.activation.Memory.ReadMemory(p, at)
}
