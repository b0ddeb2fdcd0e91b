package traceio

import (
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestTheShortcutsAgreeWithStrconv(t *testing.T) {
	// The last digits make ties, second points and exponents likely.
	texts := rapid.StringMatching(`-?[0-9]{0,9}\.?[0-9]{0,6}[5.e]?[0-9]?`)
	rapid.Check(t, func(t *rapid.T) {
		for range 200 {
			compareWithStrconv(t, texts.Draw(t, "text"))
		}
	})
}

func compareWithStrconv(t *rapid.T, text string) {
	want, err := strconv.ParseFloat(text, 64)
	got, accepted := ParseNumber([]byte(text))
	if accepted != (err == nil) {
		t.Fatalf("%q: accepted is %v, and strconv says %v", text, accepted, err)
	}
	if accepted && math.Float64bits(got) != math.Float64bits(want) {
		t.Fatalf("%q was read as %v", text, got)
	}
	printed := string(AppendFixed(nil, want))
	if printed != strconv.FormatFloat(want, 'f', 6, 64) {
		t.Fatalf("%v was printed as %s", want, printed)
	}
}
