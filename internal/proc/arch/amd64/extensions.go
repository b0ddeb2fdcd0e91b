package amd64

// This file says what the instructions of the processor's extensions can change: general registers and memory.

import (
	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/proc/arch"
)

const (
	// unnamed is the operation of an instruction for which x86asm has none.
	unnamed = ^x86asm.Op(0)
	// notFollowed stands for an operand, or a part of an address, whose value no analysis knows.
	notFollowed  = x86asm.X0
	widestVector = 64
	// processorState is more than xsave writes.
	processorState = 1 << 14
)

// isOurs reports an instruction that x86asm does not know, or takes for another.
func (e *encoding) isOurs() bool {
	switch {
	case e.scheme != legacy:
		return true
	case e.table == map0F38:
		// Of this table and the next it reads only the older ones, and movbe and crc32.
		return e.opcode >= 0xc8 && !e.has(map0F38, 0xf0, 0xf1)
	case e.table == map0F3A:
		return e.opcode >= 0xcc
	case e.opcode == 0x01:
		return !e.hasMemory || e.selector == prefixF3
	case e.opcode == 0xae:
		return e.selector != noPrefix
	case e.opcode == 0xc7:
		// All but cmpxchg16b.
		return e.reg&7 != 1
	default:
		return e.isHint() || e.has(map0F, 0x2b, 0x78, 0x79)
	}
}

// isHint reports a prefetch, or an instruction that older processors pass over, such as endbr64.
func (e *encoding) isHint() bool {
	return e.is(legacy, map0F, 0x0d, 0x18, 0x19, 0x1a, 0x1b, 0x1c, 0x1d, 0x1e, 0x1f)
}

// instruction describes the code that the encoding was parsed from. Memory is its first operand only if it may be
// written. No register is an operand: those that it writes are listed apart.
func (e *encoding) instruction(code []byte) instruction {
	named := e.named(code)
	inst := instruction{Inst: x86asm.Inst{Op: named.Op, Len: e.length}, clobbers: e.clobbered()}
	if !e.hasMemory {
		return inst
	}
	inst.MemBytes = named.MemBytes
	inst.Args = x86asm.Args{notFollowed, e.address(named)}
	if e.stores() {
		inst.Args = x86asm.Args{e.address(named)}
		inst.MemBytes = e.storedBytes(named)
	}
	return inst
}

// named asks x86asm, for the name and the size of the operand in memory.
func (e *encoding) named(code []byte) x86asm.Inst {
	if !e.hasOperandByte() || e.isHint() && e.clobbered() == 0 {
		return x86asm.Inst{Op: x86asm.NOP}
	}
	if e.scheme == legacy || e.table > map0F3A {
		return x86asm.Inst{Op: unnamed}
	}
	decoded, err := x86asm.Decode(code[e.escapeAt:e.length], 64)
	if err != nil || decoded.Op == 0 {
		return x86asm.Inst{Op: unnamed}
	}
	return decoded
}

func (e *encoding) address(named x86asm.Inst) x86asm.Mem {
	address := e.memory
	theirs, isNamed := (&instruction{Inst: named}).memoryOperand()
	switch {
	case !e.compressed:
	case isNamed && !e.broadcasts:
		address.Disp = theirs.Disp
	case e.storesHalf():
		address.Disp *= 2
	default:
		address.Index = notFollowed
	}
	if e.hasManyAddresses() {
		address.Index = notFollowed
	}
	return address
}

// hasManyAddresses reports a gather, a scatter, or the rows of a tile.
func (e *encoding) hasManyAddresses() bool {
	return e.is(vex, map0F38, 0x4b, 0x90, 0x91, 0x92, 0x93) ||
		e.is(evex, map0F38, 0x90, 0x91, 0x92, 0x93, 0xa0, 0xa1, 0xa2, 0xa3, 0xc6, 0xc7)
}

func (e *encoding) storesHalf() bool { return e.is(evex, mapHalves, 0x11, 0x7e) }

// storedBytes is never too little.
func (e *encoding) storedBytes(named x86asm.Inst) int {
	switch {
	case e.storesHalf():
		return 2
	case e.is(legacy, map0F, 0xc7):
		return processorState
	case named.MemBytes == 0, e.compresses():
		// For a compressing store, x86asm gives the size of one element.
		return widestVector
	default:
		return named.MemBytes
	}
}

// stores reports whether the operand in memory may be written.
func (e *encoding) stores() bool {
	switch {
	case e.scheme == legacy:
		writesShadowStack := e.has(map0F38, 0xf5) || e.has(map0F38, 0xf6) && e.selector == noPrefix
		return e.has(map0F, 0x01, 0x2b, 0xae, 0xc7) || e.has(map0F38, 0xf9, 0xfc) || writesShadowStack
	case e.table == map0F:
		return e.has(map0F, 0x11, 0x13, 0x17, 0x29, 0x2b, 0x7f, 0x91, 0xae, 0xd6, 0xe7) || e.movesScalarOut()
	case e.table != map0F38:
		return e.has(map0F3A, 0x14, 0x15, 0x16, 0x17, 0x19, 0x1b, 0x1d, 0x39, 0x3b) || e.storesHalf()
	case e.scheme == vex:
		// The masked moves, and those of tiles.
		return e.has(map0F38, 0x2e, 0x2f, 0x49, 0x4b, 0x8e) || e.comparesAndAdds()
	default:
		narrows := e.selector == prefixF3 && e.opcode <= 0x35 && e.opcode&0xf <= 5
		return narrows || e.compresses() || e.has(map0F38, 0xa0, 0xa1, 0xa2, 0xa3)
	}
}

func (e *encoding) compresses() bool { return e.is(evex, map0F38, 0x63, 0x8a, 0x8b) }

// movesScalarOut reports vmovd, vmovq or vmovw from a vector.
func (e *encoding) movesScalarOut() bool {
	return (e.has(map0F, 0x7e) || e.has(mapHalves, 0x7e)) && e.selector == prefix66
}

func (e *encoding) comparesAndAdds() bool { return e.table == map0F38 && e.opcode>>4 == 0xe }

// clobbered gives the general registers that the instruction may change.
func (e *encoding) clobbered() arch.RegisterSet {
	var set arch.RegisterSet
	if e.writesReg() {
		set |= arch.SetOf(encodingOrder[e.reg])
	}
	if e.writesRM() && !e.hasMemory {
		set |= arch.SetOf(encodingOrder[e.rm])
	}
	// blsr and its kin, the low half of mulx, and AMD's TBM.
	if e.scheme != legacy && e.has(map0F38, 0xf3, 0xf6) || e.is(xop, mapXOP, 0x01, 0x02) {
		set |= arch.SetOf(encodingOrder[e.vvvv])
	}
	switch {
	case e.is(vex, map0F3A, 0x61, 0x63):
		// The comparisons of strings that give an index.
		set |= arch.SetOf(rcx)
	case e.is(legacy, map0F, 0x01):
		// xgetbv, rdtscp, rdpkru, and calls of a hypervisor or an enclave.
		set |= arch.SetOf(rax, rbx, rcx, rdx)
	}
	return set
}

func (e *encoding) writesReg() bool {
	if e.scheme == legacy {
		// adcx, adox and encodekey.
		return e.has(map0F38, 0xf6, 0xfa, 0xfb)
	}
	isScalar := e.selector == prefixF3 || e.selector == prefixF2
	convertsToInteger := e.has(map0F, 0x2c, 0x2d, 0x78, 0x79) ||
		e.has(mapHalves, 0x2c, 0x2d, 0x6c, 0x6d, 0x78, 0x79)
	movesMask := e.has(map0F, 0x50, 0x93, 0xd7)
	extractsWord := e.has(map0F, 0xc5)
	worksOnBits := e.has(map0F38, 0xf2, 0xf5, 0xf6, 0xf7) || e.has(map0F3A, 0xf0) ||
		e.has(mapXOPDword, 0x10)
	readsVector := isScalar && convertsToInteger || movesMask || extractsWord
	return readsVector || worksOnBits || e.comparesAndAdds()
}

func (e *encoding) writesRM() bool {
	if e.scheme == legacy {
		readsShadowStack := e.has(map0F, 0x1e) && e.selector == prefixF3 && e.reg&7 == 1
		readsSegmentBase := e.has(map0F, 0xae) && e.reg&7 <= 1
		readsStatusWord := e.has(map0F, 0x01) && e.reg&7 == 4
		readsRandom := e.has(map0F, 0xc7)
		return readsShadowStack || readsSegmentBase || readsStatusWord || readsRandom
	}
	return e.movesScalarOut() || e.has(map0F3A, 0x14, 0x15, 0x16, 0x17) || e.has(mapXOP, 0x12)
}
