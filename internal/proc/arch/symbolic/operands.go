package symbolic

// This file has the reads and writes from which a processor builds the effects of its instructions.

import (
	"maps"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Read gives a register's value. One that is not known is named after the instruction that reads it, so that its copies
// are known to be equal.
func (s *State) Read(instruction target.Address, register arch.Register) Value {
	if s.Registers[register].origin == unknown {
		s.Registers[register] = producedBy(instruction, uint8(register))
	}
	return s.Registers[register]
}

// Load gives the value of size bytes of memory. part counts the loads of one instruction.
func (s *State) Load(instruction target.Address, part int, at Value, size int) Value {
	loaded := producedBy(instruction, inMemory+uint8(part))
	switch at.origin {
	case stackAddress:
		if held, known := s.slots[at.offset]; known {
			return held
		}
		loaded.narrow = size < arch.WordSize
		s.slots[at.offset] = loaded
	case constant:
		loaded.global = target.Address(at.offset)
	case unknown, received, produced:
	}
	return loaded
}

// Store writes size bytes to any address.
func (s *State) Store(escapes *Escapes, at Value, size int, v Value) {
	switch at.origin {
	case stackAddress:
		s.StoreInStack(at, size, v)
	case unknown, received, produced: // A pointer may lead to the stack, but a fixed address does not.
		s.ForgetEscaped(escapes)
	case constant:
	}
}

// StoreInStack writes size bytes to an address, if that is known to be on the stack.
func (s *State) StoreInStack(at Value, size int, v Value) {
	if at.origin != stackAddress {
		return
	}
	end := at.offset + int64(size)
	maps.DeleteFunc(s.slots, func(offset int64, old Value) bool {
		return offset < end && at.offset < offset+old.size()
	})
	v = v.Sized(size)
	// The upper half of a wider load from a short constant's slot would be a guess.
	isShortConstant := v.origin == constant && size != arch.WordSize
	if v.origin != unknown && !isShortConstant {
		s.slots[at.offset] = v
	}
}

// Escapes are the places in its frame whose address a function takes.
type Escapes struct{ offsets []int64 }

// Record notes a value, if it is such an address.
func (e *Escapes) Record(address Value) {
	if address.origin == stackAddress && !slices.Contains(e.offsets, address.offset) {
		e.offsets = append(e.offsets, address.offset)
	}
}

// ForgetEscaped drops the slots that other code can write. An object's size is
// not known, so any slot above its start may be part of it; but a saved argument is not.
func (s *State) ForgetEscaped(escapes *Escapes) {
	if len(escapes.offsets) == 0 {
		return
	}
	lowest := slices.Min(escapes.offsets)
	maps.DeleteFunc(s.slots, func(offset int64, v Value) bool {
		if v.origin == received {
			return slices.Contains(escapes.offsets, offset)
		}
		return offset >= lowest
	})
}
