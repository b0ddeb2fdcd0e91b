package arm64

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// Belief is what the analyses take from the decoder. The tests that need real jobs' helpers are outside the package.
type Belief struct {
	Writes arch.RegisterSet
	// Stores says that it may write memory, and Bytes how many it uses there if that is known.
	Stores bool
	Bytes  int
	// Base and Offset are the address of that memory, if HasAddress.
	HasAddress  bool
	Base        arch.Register
	Offset      int64
	Destination target.Address
	SetsFlags   bool
	// IsFollowed says that a machine works out its result.
	IsFollowed bool
}

// Believe decodes a word.
func Believe(word uint32, address target.Address) (Belief, bool) {
	inst, ok := decodeWord(field(word), address)
	if !ok {
		return Belief{}, false
	}
	belief := Belief{Writes: inst.Written(), Destination: inst.destination, SetsFlags: inst.setsFlags}
	belief.IsFollowed = inst.op >= move && inst.op <= compareIf
	if memory := inst.memory; memory != nil {
		belief.Stores = memory.writes
		if !memory.isInexact {
			belief.Bytes = memory.bytes()
			belief.Base = memory.base.register
			belief.Offset, belief.HasAddress = memory.offset.number(arch.WordSize)
		}
	}
	return belief, true
}
