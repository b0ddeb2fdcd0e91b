package symbolic

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// State is what holds at one place of a function. It implements [arch.State].
type State struct {
	convention *arch.Convention
	// Registers is indexed by their numbers.
	Registers []Value
	// slots has the known parts of the stack, by their offset from the stack pointer at entry.
	slots map[int64]Value
	marks []uint64
}

func stateAtEntry(convention *arch.Convention) *State {
	state := &State{
		convention: convention,
		Registers:  make([]Value, convention.RegisterCount),
		slots:      map[int64]Value{},
	}
	for n, register := range convention.Arguments {
		state.Registers[register] = Value{origin: received, id: uint64(n)}
	}
	state.Registers[convention.StackPointer] = Value{origin: stackAddress}
	return state
}

func (s *State) clone() *State {
	return &State{
		convention: s.convention,
		Registers:  slices.Clone(s.Registers),
		slots:      maps.Clone(s.slots),
		marks:      slices.Clone(s.marks),
	}
}

// StackPointer gives the value of that register.
func (s *State) StackPointer() Value { return s.Registers[s.convention.StackPointer] }

// meet keeps what holds on another path too, and reports whether anything was lost.
func (s *State) meet(other *State) (changed bool) {
	for register := range s.convention.RegisterCount {
		common := s.meetValues(register, s.Registers[register], other.Registers[register])
		if common != s.Registers[register] {
			s.Registers[register] = common
			changed = true
		}
	}
	countBefore := len(s.slots) + len(s.marks)
	maps.DeleteFunc(s.slots, func(offset int64, v Value) bool { return v != other.slots[offset] })
	s.marks = slices.DeleteFunc(s.marks, func(mark uint64) bool { return !slices.Contains(other.marks, mark) })
	return changed || len(s.slots)+len(s.marks) != countBefore
}

func (s *State) meetValues(register arch.Register, ours, theirs Value) Value {
	if ours.origin == unknown || ours == theirs {
		return ours
	}
	// Two loads of one variable still tell where the value is, if no call has been
	// made since. None has, if the register would not have survived it.
	ours.id = 0
	theirs.id = 0
	if ours == theirs && ours.global != 0 && !s.convention.CalleeSaved.Has(register) {
		return ours
	}
	return Value{}
}

// Forget makes some registers unknown.
func (s *State) Forget(set arch.RegisterSet) {
	for register := range s.convention.RegisterCount {
		if set.Has(register) {
			s.Registers[register] = Value{}
		}
	}
}

func (s *State) forgetConstants() {
	for register, v := range s.Registers {
		if v.origin == constant {
			s.Registers[register] = Value{}
		}
	}
	maps.DeleteFunc(s.slots, func(_ int64, v Value) bool { return v.origin == constant })
}

// Marks implements [arch.State].
func (s *State) Marks() []uint64 { return s.marks }

// slotAddress places an offset from the stack pointer at entry.
func (s *State) slotAddress(activation *arch.Activation, offset int64) target.Address {
	return activation.CFA.Add(offset - s.convention.PushedByCall)
}

// Describes implements [arch.State].
func (s *State) Describes(activation arch.Activation) bool {
	sp := s.StackPointer()
	return sp.origin != stackAddress || s.slotAddress(&activation, sp.offset) == activation.SP
}

// DistanceToCFA implements [arch.State].
func (s *State) DistanceToCFA(register arch.Register) (int64, bool) {
	held := s.Registers[register]
	return s.convention.PushedByCall - held.offset, held.origin == stackAddress && !held.narrow
}

// Received implements [arch.State].
func (s *State) Received(activation arch.Activation, n, width int) (uint64, bool) {
	number, ok := s.findCopy(&activation, Value{origin: received, id: uint64(n)}, width)
	return arch.Truncate(number, width), ok
}

// Passed implements [arch.State].
func (s *State) Passed(activation arch.Activation, n, width int) (uint64, bool) {
	argument := s.argument(n)
	if argument.narrow && width > 4 {
		return 0, false
	}
	number, ok := s.findCopy(&activation, argument, width)
	if !ok {
		number, ok = s.recompute(&activation, argument, width)
	}
	return arch.Truncate(number, width), ok
}

// argument gives what a call that is about to be made finds in a register, or on top of the stack.
func (s *State) argument(n int) Value {
	onStack := int64(n - len(s.convention.Arguments))
	sp := s.StackPointer()
	switch {
	case onStack < 0:
		return s.Registers[s.convention.Arguments[n]]
	case sp.origin == stackAddress:
		return s.slots[sp.offset+onStack*arch.WordSize]
	default:
		return Value{}
	}
}

// findCopy reads a value from a register or stack slot that still holds it.
func (s *State) findCopy(activation *arch.Activation, wanted Value, width int) (uint64, bool) {
	for register, held := range s.Registers {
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
		at := s.slotAddress(activation, offset)
		// A callee may have overwritten what lies below the stack pointer.
		if held.reveals(wanted, width) && at >= activation.SP {
			number, ok := arch.Load(activation.Memory, at, width)
			return number + uint64(wanted.offset-held.offset), ok
		}
	}
	return 0, false
}

// recompute gets a value of which no copy is left from its origin.
func (s *State) recompute(activation *arch.Activation, v Value, width int) (uint64, bool) {
	switch {
	case v.origin == constant:
		return uint64(v.offset), true
	case v.origin == stackAddress:
		return uint64(s.slotAddress(activation, v.offset)), activation.CFA != 0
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
