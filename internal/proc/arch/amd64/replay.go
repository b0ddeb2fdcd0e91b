package amd64

// A caller rarely keeps a copy of an argument. But it has worked each one out just before the call, mostly from values
// that it does keep, so the instructions since the last call or meeting of paths can be applied again.

import (
	"slices"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// replay is one run over the instructions that lead to a call.
type replay struct {
	block      []*instruction
	activation arch.Activation
	// start is what the registers are known to have held before the first instruction.
	start arch.Registers
	// stores are those that an earlier run has found, and position is the index of the present instruction.
	stores   []store
	position int
}

// store is a write to memory. One whose address is not known may have changed anything.
type store struct {
	position   int
	at         target.Address
	size       int
	hasAddress bool
}

// Replay implements [arch.Dataflow].
func (d *dataflow) Replay(returnAddress target.Address, activation arch.Activation, n, width int) (uint64, bool) {
	call := d.callBefore(returnAddress)
	if call == nil || n >= len(convention.Arguments) {
		return 0, false
	}
	block := d.blockBefore(call)
	if len(block) == 0 {
		return 0, false
	}
	r := &replay{block: block, activation: activation, start: d.registersBefore(block[0], &activation)}
	r.activation.Registers.Set(rsp, uint64(activation.SP))
	// The addresses of stores may come from loads, which other stores may have made invalid.
	const runs = 3
	var registers arch.Registers
	for range runs {
		registers = r.run()
	}
	number, known := registers.Get(convention.Arguments[n])
	return truncate(number, width), known
}

// blockBefore lists the instructions that run, without a call, on every path to one.
func (d *dataflow) blockBefore(last *instruction) []*instruction {
	const longest = 64
	var block []*instruction
	for inst := d.onlyPredecessor(last); inst != nil && inst.Op != x86asm.CALL && len(block) < longest; {
		block = append(block, inst)
		inst = d.onlyPredecessor(inst)
	}
	slices.Reverse(block)
	return block
}

// onlyPredecessor gives nil unless just one instruction leads to another.
func (d *dataflow) onlyPredecessor(inst *instruction) *instruction {
	if !d.joins[inst.address] {
		return d.endingAt(inst.address)
	}
	if d.hasHiddenPaths || inst.address == d.function.Start {
		return nil
	}
	var found []*instruction
	for _, other := range d.code {
		destination, isDirect := other.destination()
		// The function's cold part may jump back to anywhere.
		if isDirect && other.Op != x86asm.CALL && !d.function.Contains(destination) {
			return nil
		}
		if slices.Contains(other.successors(), inst.address) {
			found = append(found, other)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// endingAt gives nil if no instruction that can be reached ends at an address.
func (d *dataflow) endingAt(end target.Address) *instruction {
	for length := target.Address(1); length <= maxInstructionLength; length++ {
		if inst := d.code[end-length]; inst != nil && inst.next() == end {
			return inst
		}
	}
	return nil
}

// registersBefore has those that hold a constant, or an address in the frame, on every path to an instruction.
func (d *dataflow) registersBefore(inst *instruction, activation *arch.Activation) arch.Registers {
	var registers arch.Registers
	state := d.stateBefore(inst.address)
	if state == nil {
		return registers
	}
	for register, held := range state.registers {
		isFixed := held.origin == constant || held.origin == stackAddress && !held.narrow
		if number, known := recompute(activation, held, arch.WordSize); isFixed && known {
			registers.Set(arch.Register(register), number)
		}
	}
	return registers
}

// run gives the registers at the call.
func (r *replay) run() arch.Registers {
	m := &machine{analyser: analyser{memory: r}, registers: r.start, written: map[target.Address]cell{}}
	var stores []store
	for i, inst := range r.block {
		r.position = i
		r.restoreKept(&m.registers)
		if inst.mayStore() {
			at, hasAddress := m.address(inst)
			stores = append(stores, store{position: i, at: at, size: inst.storedBytes(), hasAddress: hasAddress})
		}
		m.apply(inst)
		// What the block has written is in the target's memory by now.
		clear(m.written)
	}
	r.stores = stores
	return m.registers
}

// restoreKept sets each register that the callee must keep, if the rest of the block at most steps it by constants.
func (r *replay) restoreKept(registers *arch.Registers) {
	for register := range registerCount {
		if !convention.CalleeSaved.Has(register) && register != rsp {
			continue
		}
		number, known := r.activation.Registers.Get(register)
		for _, inst := range slices.Backward(r.block[r.position:]) {
			if known && inst.written().Has(register) {
				number, known = inst.undo(number)
			}
		}
		if known {
			registers.Set(register, number)
		}
	}
}

// undo gives what a register held before an instruction stepped it. A step of 4 bytes has lost the upper half, which
// compilers keep at 0.
func (i *instruction) undo(after uint64) (before uint64, ok bool) {
	width := i.operandWidth()
	amount, byConstant := i.immediate()
	switch {
	case i.Op == x86asm.PUSH:
		return after + arch.WordSize, true
	case width < 4:
		return 0, false
	case i.Op == x86asm.ADD && byConstant:
		return truncate(after-uint64(amount), width), true
	case i.Op == x86asm.SUB && byConstant:
		return truncate(after+uint64(amount), width), true
	case i.Op == x86asm.INC:
		return truncate(after-1, width), true
	case i.Op == x86asm.DEC:
		return truncate(after+1, width), true
	default:
		return 0, false
	}
}

// ReadMemory refuses what has been overwritten since the present instruction ran.
func (r *replay) ReadMemory(p []byte, at target.Address) error {
	end := at.Add(int64(len(p)))
	isOverwritten := slices.ContainsFunc(r.stores, func(s store) bool {
		overlaps := s.at < end && at < s.at.Add(int64(s.size))
		return s.position >= r.position && (overlaps || !s.hasAddress)
	})
	// A function's own variables lie above its stack pointer. The callee's frames are below.
	const calleeFrames = 1 << 16
	isCallees := at < r.activation.SP && at >= r.activation.SP-calleeFrames
	if isOverwritten || isCallees {
		return target.ErrUnreadable
	}
	return r.activation.Memory.ReadMemory(p, at)
}

// mayStore leaves out a push, which overwrites no variable.
func (i *instruction) mayStore() bool {
	switch i.Op {
	case x86asm.CMP, x86asm.TEST, x86asm.BT, x86asm.NOP, x86asm.PUSH, x86asm.DIV, x86asm.IDIV:
		return false
	case x86asm.XCHG:
		_, usesMemory := i.memoryOperand()
		return usesMemory
	default:
		return i.firstOperandIsMemory()
	}
}

// storedBytes allows for a string instruction.
func (i *instruction) storedBytes() int {
	const longestString = 1 << 30
	if i.written().Has(rdi) {
		return longestString
	}
	return i.MemBytes
}
