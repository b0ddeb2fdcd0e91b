package transport

import "testing"

func TestBitsAreCutOutOfAWord(t *testing.T) {
	const word = 0xfffff4_00007_00003
	for _, test := range []struct {
		bits     Bits
		unsigned uint64
		signed   int64
	}{
		{bits: Bits{Shift: 0, Width: 20}, unsigned: 3, signed: 3},
		{bits: Bits{Shift: 20, Width: 20}, unsigned: 7, signed: 7},
		{bits: Bits{Shift: 40, Width: 24}, unsigned: 0xfffff4, signed: -12},
		{bits: Bits{Shift: 20, Width: 3}, unsigned: 7, signed: -1},
		{bits: Bits{Shift: 20, Width: 0}, unsigned: 0, signed: 0},
	} {
		if got := test.bits.Unsigned(word); got != test.unsigned {
			t.Errorf("%+v is %#x, not %#x", test.bits, got, test.unsigned)
		}
		if got := test.bits.Signed(word); got != test.signed {
			t.Errorf("%+v is %d with its sign, not %d", test.bits, got, test.signed)
		}
	}
}

func TestAPartlyMaskedPartIsNeitherIgnoredNorCompared(t *testing.T) {
	bits := Bits{Shift: 8, Width: 8}
	for _, test := range []struct {
		mask              uint64
		ignored, compared bool
	}{
		{mask: 0xff00ff, ignored: true},
		{mask: 0x00ff00, compared: true},
		{mask: 0xff0fff},
	} {
		if got := bits.IgnoredBy(test.mask); got != test.ignored {
			t.Errorf("IgnoredBy(%#x) is %t", test.mask, got)
		}
		if got := bits.ComparedBy(test.mask); got != test.compared {
			t.Errorf("ComparedBy(%#x) is %t", test.mask, got)
		}
	}
}
