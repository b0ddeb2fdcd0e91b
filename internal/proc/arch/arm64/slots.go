package arm64

// No instruction has room for an address. Code names a static word in two steps: adrp gives its page, and a load adds
// the rest. This file looks back over those steps.

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/pkg/target"
)

// slotLoadedInto gives the static word whose value a register has on every way to an instruction, or 0.
func (a analyser) slotLoadedInto(register arch.Register, at target.Address) target.Address {
	loader, found := a.lastWriter(register, at)
	if !found {
		return 0
	}
	return a.slotLoadedBy(loader, at)
}

// slotLoadedBy gives the static word that an instruction loads whole, if the code runs straight on to another.
func (a analyser) slotLoadedBy(loader *instruction, user target.Address) target.Address {
	if loader.op != load || loader.memory.isVector || loader.memory.size != arch.WordSize {
		return 0
	}
	offset, isFixed := loader.memory.offset.number(arch.WordSize)
	page, found := a.lastWriter(loader.memory.base.register, loader.address)
	isOneWord := len(loader.memory.parts) == 1 && loader.memory.step == 0
	if !isFixed || !isOneWord || !found || page.makes != pageAddress {
		return 0
	}
	// Compilers merge the ends of paths that call different functions through one register.
	if a.isJumpedInto(arch.Code{Start: page.Next(), Size: int64(user - page.address)}) {
		return 0
	}
	return target.Address(page.inputs[0].constant).Add(offset)
}

// lastWriter finds the instruction that sets a register in the straight code before an address.
func (a analyser) lastWriter(register arch.Register, before target.Address) (*instruction, bool) {
	const farthest = 12
	for back := range target.Address(farthest) {
		inst, ok := a.decodeAlone(before - (back+1)*instructionSize)
		if !ok || !inst.fallsThrough() || inst.op == call {
			return nil, false
		}
		if inst.Written().Has(register) {
			return inst, true
		}
	}
	return nil, false
}

func (i *instruction) fallsThrough() bool { return i.op != jump && i.op != ret && i.op != trap }

// isJumpedInto reports whether a jump in the same or a neighbouring page leads into some code.
func (a analyser) isJumpedInto(code arch.Code) bool {
	var text [pageSize]byte
	middle := code.Start &^ (pageSize - 1)
	for _, page := range []target.Address{middle - pageSize, middle, middle + pageSize} {
		if a.memory.ReadMemory(text[:], page) != nil {
			continue
		}
		for address, word := range wordsOf(text[:], page) {
			if code.Contains(directDestination(word, address)) {
				return true
			}
		}
	}
	return false
}

// directDestination gives 0 for all but a direct branch.
func directDestination(word field, address target.Address) target.Address {
	var inst instruction
	inst.address = address
	if word.bits(28, 26) != 0b101 || !inst.decodeControl(word) {
		return 0
	}
	return inst.destination
}
