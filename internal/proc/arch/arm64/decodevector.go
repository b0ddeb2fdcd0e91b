package arm64

// Of the instructions for floating point, Advanced SIMD and SVE, the analyses need only which general registers, flags
// and memory may change, and whether they calculate.

import "slices"

// pattern is a class of encodings.
type pattern struct{ mask, value field }

func (f field) matchesAny(patterns []pattern) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool { return f.matches(p.mask, p.value) })
}

var (
	// toGeneral are the conversions and moves that end in a general register.
	toGeneral = []pattern{
		{0x5f22fc00, 0x1e200000}, // fcvtns and its like
		{0x5f27fc00, 0x1e260000}, // fmov, fjcvtzs
		{0x5f260000, 0x1e000000}, // to fixed point
		{0xbfe0ec00, 0x0e002c00}, // smov, umov
	}
	floatComparisons = []pattern{
		{0x5f203c00, 0x1e202000}, // fcmp
		{0x5f200c00, 0x1e200400}, // fccmp
		{0x5f3ffc00, 0x1e3e0000}, // fjcvtzs
	}
	vectorArithmetic = []pattern{
		{0x5f20cc00, 0x1e200800}, // fmul, fdiv, fadd, fsub
		{0x5f000000, 0x1f000000}, // fmadd and its like
		{0x5f3ffc00, 0x1e21c000}, // fsqrt
		{0x9f20fc00, 0x0e20d400}, // fadd, fsub on vectors
		{0x9f20ec00, 0x0e20cc00}, // fmla, fmls, fmul on vectors
		{0xbfa0fc00, 0x2e20fc00}, // fdiv on vectors
		{0x9f20f400, 0x0e209400}, // mul, mla, mls on vectors
	}
)

func (i *instruction) decodeVector(word field) {
	if word.matchesAny(toGeneral) {
		i.result = word.register(rd)
	}
	i.setsFlags = word.matchesAny(floatComparisons)
	i.calculates = word.matchesAny(vectorArithmetic)
}

var (
	scalableToGeneral = []pattern{
		{0xff20e000, 0x0420e000}, // counts of elements
		{0xff26e000, 0x0520a000}, // lasta, clasta and their like
		{0xff20c000, 0x25208000}, // counts of predicates
	}
	// scalableToSP are addvl, addpl and rdvl.
	scalableToSP = pattern{0xff20f000, 0x04205000}
)

// decodeScalable is for SVE.
func (i *instruction) decodeScalable(word field) {
	const floatingPoint, stores = 0b011, 0b111
	switch class := word.bits(31, 29); {
	case class.has(2):
		// A gather or a scatter may have its addresses in a vector.
		i.setInexactTransfer(noRegister, unbounded, class == stores)
	case word.matches(scalableToSP.mask, scalableToSP.value):
		i.result = word.registerOrSP(rd)
	case word.matchesAny(scalableToGeneral):
		i.result = word.register(rd)
	default:
		i.setsFlags = true
		i.calculates = class == floatingPoint
	}
}
