package arch

import "iter"

// Register is a general register, by its DWARF number.
type Register uint8

// MaxRegisters is the most general registers that a supported processor has.
// Every frame holds that many, so it is no larger than it must be.
const MaxRegisters Register = 32

// RegisterSet is a set of registers.
type RegisterSet uint32

// SetOf returns the set of some registers. A number that is no register's adds nothing.
func SetOf(registers ...Register) RegisterSet {
	var set RegisterSet
	for _, register := range registers {
		set |= 1 << register
	}
	return set
}

// Has reports whether a register is in the set.
func (s RegisterSet) Has(register Register) bool { return s&(1<<register) != 0 }

// Registers holds the general registers whose values are known. In the zero value none is.
type Registers struct {
	values [MaxRegisters]uint64
	known  RegisterSet
}

// Get returns a register's value, if it is known.
func (r *Registers) Get(register Register) (uint64, bool) {
	if register >= MaxRegisters || !r.known.Has(register) {
		return 0, false
	}
	return r.values[register], true
}

// Set records a register's value.
func (r *Registers) Set(register Register, value uint64) {
	r.values[register] = value
	r.known |= 1 << register
}

// Forget makes some registers unknown.
func (r *Registers) Forget(set RegisterSet) { r.known &^= set }

// Values ranges over the known values, in the order of the registers' numbers.
func (r *Registers) Values() iter.Seq[uint64] { return r.ValuesIn(r.known) }

// ValuesIn is like [Registers.Values], for the registers of a set.
func (r *Registers) ValuesIn(set RegisterSet) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for register := range MaxRegisters {
			if (set & r.known).Has(register) && !yield(r.values[register]) {
				return
			}
		}
	}
}
