package amd64

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// abstractState is what holds at one place of a function. It implements [arch.State].
type abstractState struct {
	registers [registerCount]value
	// slots has the known parts of the stack, by their offset from the stack pointer at entry.
	slots map[int64]value
	marks []uint64
}

func stateAtEntry() *abstractState {
	state := &abstractState{slots: map[int64]value{}}
	for n, register := range convention.Arguments {
		state.registers[register] = value{origin: received, id: uint64(n)}
	}
	state.registers[rsp] = value{origin: stackAddress}
	return state
}

func (s *abstractState) clone() *abstractState {
	return &abstractState{registers: s.registers, slots: maps.Clone(s.slots), marks: slices.Clone(s.marks)}
}

// meet keeps what holds on another path too, and reports whether anything was lost.
func (s *abstractState) meet(other *abstractState) (changed bool) {
	for register := range registerCount {
		common := meetValues(register, s.registers[register], other.registers[register])
		if common != s.registers[register] {
			s.registers[register] = common
			changed = true
		}
	}
	countBefore := len(s.slots) + len(s.marks)
	maps.DeleteFunc(s.slots, func(offset int64, v value) bool { return v != other.slots[offset] })
	s.marks = slices.DeleteFunc(s.marks, func(mark uint64) bool { return !slices.Contains(other.marks, mark) })
	return changed || len(s.slots)+len(s.marks) != countBefore
}

func meetValues(register arch.Register, ours, theirs value) value {
	if ours.origin == unknown || ours == theirs {
		return ours
	}
	// Two loads of one variable still tell where the value is, if no call has been
	// made since. None has, if the register would not have survived it.
	ours.id = 0
	theirs.id = 0
	if ours == theirs && ours.global != 0 && !convention.CalleeSaved.Has(register) {
		return ours
	}
	return value{}
}

func (s *abstractState) forgetRegisters(set arch.RegisterSet) {
	for register := range registerCount {
		if set.Has(register) {
			s.registers[register] = value{}
		}
	}
}

func (s *abstractState) forgetConstants() {
	for register, v := range s.registers {
		if v.origin == constant {
			s.registers[register] = value{}
		}
	}
	maps.DeleteFunc(s.slots, func(_ int64, v value) bool { return v.origin == constant })
}

// Marks implements [arch.State].
func (s *abstractState) Marks() []uint64 { return s.marks }

// slotAddress places an offset from the stack pointer at entry, which points to the return address.
func slotAddress(activation *arch.Activation, offset int64) target.Address {
	return activation.CFA.Add(offset - arch.WordSize)
}

// Describes implements [arch.State].
func (s *abstractState) Describes(activation arch.Activation) bool {
	sp := s.registers[rsp]
	return sp.origin != stackAddress || slotAddress(&activation, sp.offset) == activation.SP
}

// DistanceToCFA implements [arch.State].
func (s *abstractState) DistanceToCFA(register arch.Register) (int64, bool) {
	held := s.registers[register]
	return arch.WordSize - held.offset, held.origin == stackAddress && !held.narrow
}

// Received implements [arch.State].
func (s *abstractState) Received(activation arch.Activation, n, width int) (uint64, bool) {
	number, ok := s.findCopy(&activation, value{origin: received, id: uint64(n)}, width)
	return truncate(number, width), ok
}

// Passed implements [arch.State].
func (s *abstractState) Passed(activation arch.Activation, n, width int) (uint64, bool) {
	argument := s.argument(n)
	if argument.narrow && width > 4 {
		return 0, false
	}
	number, ok := s.findCopy(&activation, argument, width)
	if !ok {
		number, ok = recompute(&activation, argument, width)
	}
	return truncate(number, width), ok
}

// argument gives what a call that is about to be made finds in a register, or on top of the stack.
func (s *abstractState) argument(n int) value {
	onStack := int64(n - len(convention.Arguments))
	sp := s.registers[rsp]
	switch {
	case onStack < 0:
		return s.registers[convention.Arguments[n]]
	case sp.origin == stackAddress:
		return s.slots[sp.offset+onStack*arch.WordSize]
	default:
		return value{}
	}
}

// findCopy reads a value from a register or stack slot that still holds it.
func (s *abstractState) findCopy(activation *arch.Activation, wanted value, width int) (uint64, bool) {
	for register, held := range s.registers {
		number, known := activation.Registers.Get(arch.Register(register))
		if known && held.reveals(wanted, width) {
			return number + uint64(wanted.offset-held.offset), true
		}
	}
	if activation.CFA == 0 {
		return 0, false
	}
	for _, offset := range slices.Sorted(maps.Keys(s.slots)) {
		held := s.slots[offset]
		at := slotAddress(activation, offset)
		// A callee may have overwritten what lies below the stack pointer.
		if held.reveals(wanted, width) && at >= activation.SP {
			number, ok := arch.Load(activation.Memory, at, width)
			return number + uint64(wanted.offset-held.offset), ok
		}
	}
	return 0, false
}

// recompute gets a value of which no copy is left from its origin.
func recompute(activation *arch.Activation, v value, width int) (uint64, bool) {
	switch {
	case v.origin == constant:
		return uint64(v.offset), true
	case v.origin == stackAddress:
		return uint64(slotAddress(activation, v.offset)), activation.CFA != 0
	case v.global != 0:
		number, ok := arch.Load(activation.Memory, v.global, width)
		return number + uint64(v.offset), ok
	case v.origin == received && activation.Received != nil:
		number, ok := activation.Received(int(v.id), width)
		return number + uint64(v.offset), ok
	default:
		return 0, false
	}
}
