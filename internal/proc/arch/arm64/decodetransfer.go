package arm64

// This file decodes loads, stores and atomic operations.

import "github.com/rankscope/rankscope/internal/proc/arch"

// isVectorBit says that the registers which are transferred are not general ones.
const isVectorBit = 26

func (i *instruction) decodeTransfer(word field) bool {
	i.memory = &transfer{
		base:     registerOperand(word.registerOrSP(rn), arch.WordSize),
		offset:   constantOperand(0),
		parts:    []arch.Register{word.register(rd)},
		size:     1 << word.bits(31, 30),
		isVector: word.has(isVectorBit),
	}
	ok := true
	switch class := word.bits(29, 28); {
	case class == 0b00 && i.memory.isVector:
		i.decodeStructures(word)
	case class == 0b00:
		i.decodeOrdered(word)
	case class == 0b01 && !word.has(24):
		i.decodeLiteral(word)
	case class == 0b01:
		i.decodeExtension(word)
	case class == 0b10:
		i.decodePair(word)
	default:
		ok = i.decodeSingle(word)
	}
	if i.op == nothing {
		i.memory = nil
	} else if i.memory.isVector {
		for n := range i.memory.parts {
			i.memory.parts[n] = noRegister
		}
	}
	return ok
}

func (i *instruction) setDirection(isLoad bool) {
	i.op = store
	if isLoad {
		i.op = load
	}
	i.memory.writes = !isLoad
	i.width = arch.WordSize
}

// setInexactTransfer is for an instruction that uses at most size bytes near the address in a register.
func (i *instruction) setInexactTransfer(base arch.Register, size int, writes bool) {
	i.op = opaque
	i.memory = &transfer{
		base:      registerOperand(base, arch.WordSize),
		offset:    constantOperand(0),
		parts:     []arch.Register{noRegister},
		size:      size,
		isVector:  true,
		writes:    writes,
		isInexact: true,
	}
}

// decodeStructures is for ld1 to ld4, and their stores.
func (i *instruction) decodeStructures(word field) {
	const fourVectors = 64
	i.setInexactTransfer(word.registerOrSP(rn), fourVectors, !word.has(22))
	if stepsBase := word.has(23); stepsBase {
		i.clobbers = arch.SetOf(word.registerOrSP(rn))
	}
}

// decodeOrdered is for the exclusive accesses, those that acquire or release, and cas.
func (i *instruction) decodeOrdered(word field) {
	isExclusive, isDouble := !word.has(23), word.has(21)
	switch {
	case !isExclusive && isDouble:
		i.setAtomic(compareAndSwap, word.register(rm), word.register(rm), word.register(rd))
		return
	case isDouble && !word.has(31): // casp
		i.setInexactTransfer(word.registerOrSP(rn), 2*arch.WordSize, true)
		i.clobbers = arch.SetOf(word.register(rm), word.register(rm)|1)
		return
	case isDouble:
		i.memory.parts = append(i.memory.parts, word.register(ra))
	}
	i.setDirection(word.has(22))
	i.memory.isExclusive = isExclusive
	// An exclusive store gives 0 if no other thread has come between.
	if isExclusive && i.op == store {
		i.result = word.register(rm)
	}
}

// setAtomic takes the register that gets the old value, and those of the inputs.
func (i *instruction) setAtomic(op operation, result arch.Register, inputs ...arch.Register) {
	i.op = op
	i.result = result
	i.width = arch.WordSize
	i.memory.writes = true
	i.inputs = nil
	for _, input := range inputs {
		i.inputs = append(i.inputs, registerOperand(input, i.memory.size))
	}
}

func (i *instruction) decodeLiteral(word field) {
	const signedWord, prefetch = 2, 3
	code := word.bits(31, 30)
	i.setDirection(true)
	i.memory.base = constantOperand(uint64(i.address.Add(word.signed(23, 5) * instructionSize)))
	i.memory.size = 4 << code
	switch {
	case i.memory.isVector:
	case code == signedWord:
		i.memory.size = 4
		i.memory.isSigned = true
	case code == prefetch:
		i.op = nothing
	}
}

// decodeExtension follows ldapur and stlur. The rest tag, copy or fill memory, and may change each register they name.
func (i *instruction) decodeExtension(word field) {
	if word.matches(0x04200c00, 0) {
		i.decodeDirection(word)
		i.memory.offset = constantOperand(uint64(word.signed(20, 12)))
		return
	}
	i.setInexactTransfer(noRegister, unbounded, true)
	i.clobbers = arch.SetOf(word.register(rd), word.registerOrSP(rn), word.register(rm))
	i.setsFlags = true
}

// unbounded is the size of a transfer whose length is in a register.
const unbounded = 1 << 30

func (i *instruction) decodePair(word field) {
	const signedWords, after, before = 1, 1, 3
	code := word.bits(31, 30)
	i.setDirection(word.has(22))
	i.memory.parts = append(i.memory.parts, word.register(ra))
	i.memory.size = word.widthIf(31)
	scale := i.memory.size
	switch {
	case i.memory.isVector:
		i.memory.size = 4 << code
		scale = i.memory.size
	case code == signedWords && i.op == load:
		i.memory.isSigned = true
	case code == signedWords: // stgp
		i.memory.size = arch.WordSize
		scale = 2 * arch.WordSize
	}
	mode := word.bits(24, 23)
	i.memory.displace(word.signed(21, 15)*int64(scale), mode == before, mode == after)
}

// displace sets the offset, by which the base register may step before or after the access.
func (t *transfer) displace(offset int64, stepsBefore, stepsAfter bool) {
	if !stepsAfter {
		t.offset = constantOperand(uint64(offset))
	}
	if stepsBefore || stepsAfter {
		t.step = offset
	}
}

func (i *instruction) decodeSingle(word field) bool {
	const atomic, after, indexed, before = 0, 1, 2, 3
	mode := word.bits(11, 10)
	scale := i.decodeDirection(word)
	switch {
	case word.has(24):
		i.memory.offset = constantOperand(uint64(word.bits(21, 10)) << scale)
	case !word.has(21):
		i.memory.displace(word.signed(20, 12), mode == before, mode == after)
	case mode == indexed:
		i.memory.offset = extendedRegister(word, scale*int(word.bits(12, 12)))
	case mode == atomic:
		return !i.memory.isVector && i.decodeAtomic(word)
	default: // ldraa, ldrab
		i.setInexactTransfer(noRegister, arch.WordSize, false)
		i.clobbers = arch.SetOf(word.register(rd), word.registerOrSP(rn))
	}
	return true
}

// decodeDirection is for one register. It gives the logarithm of the size.
func (i *instruction) decodeDirection(word field) (scale int) {
	const toWord, toHalfWord = 2, 3
	code := word.bits(23, 22)
	scale = int(word.bits(31, 30))
	i.setDirection(code != 0)
	switch {
	case i.memory.isVector:
		i.setDirection(code.has(0))
		scale += 4 * int(code.bits(1, 1))
		i.memory.size = 1 << scale
	case code == toWord && i.memory.size == arch.WordSize: // prfm
		i.op = nothing
	case code == toWord:
		i.memory.isSigned = true
	case code == toHalfWord:
		i.memory.isSigned = true
		i.width = 4
	}
	return scale
}

func (i *instruction) decodeAtomic(word field) bool {
	const swp, ldapr = 0b1000, 0b1100
	code := word.bits(15, 12)
	i.memory.isSigned = false
	if code == ldapr {
		i.setDirection(true)
		return true
	}
	i.setAtomic(exchange, word.register(rd), word.register(rm))
	size := i.memory.size
	formulas := [...]func(old, input, _ uint64) uint64{
		func(old, input, _ uint64) uint64 { return old + input },
		func(old, input, _ uint64) uint64 { return old &^ input },
		func(old, input, _ uint64) uint64 { return old ^ input },
		func(old, input, _ uint64) uint64 { return old | input },
		func(old, input, _ uint64) uint64 {
			return uint64(max(arch.Signed(old, size), arch.Signed(input, size)))
		},
		func(old, input, _ uint64) uint64 {
			return uint64(min(arch.Signed(old, size), arch.Signed(input, size)))
		},
		func(old, input, _ uint64) uint64 { return max(old, input) },
		func(old, input, _ uint64) uint64 { return min(old, input) },
		swp: func(_, input, _ uint64) uint64 { return input },
	}
	if int(code) >= len(formulas) {
		return false
	}
	i.formula = formulas[code]
	return true
}
