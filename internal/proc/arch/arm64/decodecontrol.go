package arm64

// This file decodes branches and system instructions.

import (
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/arch/emulation"
)

// Some whole instructions.
const (
	wordSystemCall = 0xd4000001
	wordYield      = 0xd503203f
	wordWaitEvent  = 0xd503205f
	wordISB        = 0xd5033fdf
)

func (i *instruction) decodeControl(word field) bool {
	switch {
	case word.bits(30, 26) == 0b00101: // b, bl
		i.setBranch(word.has(31))
		i.destination = i.address.Add(word.signed(25, 0) * instructionSize)
	case word.bits(30, 26) == 0b01101:
		i.decodeTestOfBits(word)
	case word.bits(31, 24) == 0b01010100:
		i.op = jumpIf
		i.condition = conditionNamed(word.bits(3, 0))
		i.destination = i.address.Add(word.signed(23, 5) * instructionSize)
	case word == wordSystemCall:
		i.op = systemCall
		i.clobbers = arch.SetOf(x0)
	case word.bits(31, 24) == 0b11010100:
		i.op = trap
	case word.bits(31, 22) == 0b1101010100:
		i.decodeSystem(word)
	case word.bits(31, 25) == 0b1101011:
		return i.decodeIndirectBranch(word)
	default:
		return false
	}
	return true
}

func (i *instruction) setBranch(isCall bool) {
	i.op = jump
	if isCall {
		i.op = call
		i.clobbers = callerSaved
		i.setsFlags = true
	}
}

// decodeTestOfBits is for cbz, cbnz, tbz and tbnz. Their condition is on the result of the test, not on the flags.
func (i *instruction) decodeTestOfBits(word field) {
	mask := ^uint64(0)
	distance := word.signed(23, 5)
	if word.has(25) {
		mask = 1 << (word.bits(31, 31)<<5 | word.bits(23, 19))
		distance = word.signed(18, 5)
	}
	i.set(jumpIfBits, i.input(word, rd), constantOperand(mask))
	i.condition = emulation.Condition{AnyOf: emulation.Zero, IsNegated: word.has(24)}
	i.destination = i.address.Add(distance * instructionSize)
}

// takesWith reports whether jumpIfBits jumps, given its inputs.
func (i *instruction) takesWith(inputs [3]uint64) bool {
	return i.condition.HoldsFor(emulation.FlagsOfResult(inputs[0]&inputs[1], i.width))
}

// decodeIndirectBranch takes those that check a signature for the plain ones.
func (i *instruction) decodeIndirectBranch(word field) bool {
	const br, blr, returns = 0, 1, 2
	register := word.register(rn)
	switch code := word.bits(23, 21); code {
	case br, blr:
		i.setBranch(code == blr)
	case returns:
		i.op = ret
		if checksSignature := word.has(11); checksSignature {
			register = linkRegister
		}
	default:
		return false
	}
	i.inputs = []operand{registerOperand(register, arch.WordSize)}
	return register != noRegister
}

func (i *instruction) decodeSystem(word field) {
	const (
		allButRegister = 0xffffffe0
		// mrs of tpidr_el0, and dc zva.
		readsThreadPointer, zeroesBlock = 0xd53bd040, 0xd50b7420
		largestBlock                    = 2048
	)
	switch {
	case word == wordYield, word == wordWaitEvent, word == wordISB:
		i.op = pause
	case word.matches(0xffffe01f, 0xd503201f): // Hints and barriers. Among them are bti and paciasp.
		i.op = nothing
	case word.matches(allButRegister, readsThreadPointer):
		i.op = readThreadPointer
		i.result = word.register(rd)
	case word.matches(allButRegister, zeroesBlock):
		i.setInexactTransfer(word.register(rd), largestBlock, true)
	case word.has(21): // Any other mrs.
		i.result = word.register(rd)
		i.setsFlags = true
	default:
		i.setsFlags = true
	}
}
