// Package emulation has the parts of running a target's code ahead that are the same on every processor. It never
// writes to the target.
package emulation

import (
	"maps"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Known is the state of an [arch.Machine]. It remembers what instructions would write to memory, where unoptimised code
// keeps its variables. A write to an address that is not known is taken to change none that is.
type Known struct {
	Registers arch.Registers
	// Flags are known only after a comparison of known numbers.
	Flags   Flags
	memory  target.Memory
	written map[target.Address]cell
}

// cell is what one instruction has written.
type cell struct {
	size  int
	value uint64
	known bool
}

// NewKnown starts from a target's memory and some registers.
func NewKnown(memory target.Memory, registers arch.Registers) Known {
	return Known{Registers: registers, Flags: UndefinedFlags, memory: memory}
}

// Copy gives a state that can change by itself.
func (k *Known) Copy() Known {
	copied := *k
	copied.written = maps.Clone(k.written)
	return copied
}

// KeepCommon keeps what holds in another state too, and reports whether anything was lost.
func (k *Known) KeepCommon(other *Known) (changed bool) {
	// No loop is gone round again for them, so they are never kept.
	k.Flags = UndefinedFlags
	for register := range arch.MaxRegisters {
		ours, known := k.Registers.Get(register)
		theirs, bothKnown := other.Registers.Get(register)
		if known && (!bothKnown || ours != theirs) {
			k.Registers.Forget(arch.SetOf(register))
			changed = true
		}
	}
	for _, cells := range []map[target.Address]cell{k.written, other.written} {
		for at, written := range cells {
			changed = k.meetAt(other, at, written.size) || changed
		}
	}
	return changed
}

func (k *Known) meetAt(other *Known, at target.Address, size int) (changed bool) {
	ours, known := k.Load(at, size)
	theirs, bothKnown := other.Load(at, size)
	if !known || (bothKnown && ours == theirs) {
		return false
	}
	k.Store(at, size, 0, false)
	return true
}

// Load implements [arch.Machine].
func (k *Known) Load(at target.Address, size int) (uint64, bool) {
	for start, written := range k.written {
		overlaps := start < at.Add(int64(size)) && at < start.Add(int64(written.size))
		if overlaps && (start != at || written.size < size || !written.known) {
			return 0, false
		}
	}
	if written, found := k.written[at]; found {
		return arch.Truncate(written.value, size), true
	}
	return arch.Load(k.memory, at, size)
}

// Store notes a write, whose number may be unknown.
func (k *Known) Store(at target.Address, size int, number uint64, known bool) {
	if k.written == nil {
		k.written = map[target.Address]cell{}
	}
	k.written[at] = cell{size: size, value: number, known: known && size <= arch.WordSize}
}

// Set gives a register a number, which may be unknown.
func (k *Known) Set(register arch.Register, number uint64, known bool) {
	k.Registers.Forget(arch.SetOf(register))
	if known {
		k.Registers.Set(register, number)
	}
}

// ArgumentOf is [arch.Machine.Argument] by a convention.
func (k *Known) ArgumentOf(convention *arch.Convention, n int) (uint64, bool) {
	if n < 0 || n >= len(convention.Arguments) {
		return 0, false
	}
	return k.Registers.Get(convention.Arguments[n])
}
