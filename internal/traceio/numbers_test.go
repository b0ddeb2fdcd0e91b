package traceio

import (
	"math"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestTheShortcutsAgreeWithStrconv(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 200 {
			text := rapid.StringMatching(`-?[0-9]{0,9}\.?[0-9]{0,6}[5.e]?[0-9]?`).Draw(t, "text")
			want, err := strconv.ParseFloat(text, 64)
			if got, ok := ParseNumber([]byte(text)); ok != (err == nil) || ok && math.Float64bits(got) != math.Float64bits(want) {
				t.Fatalf("%q gave %v, %v", text, got, ok)
			}
			if got := string(AppendFixed(nil, want)); got != strconv.FormatFloat(want, 'f', 6, 64) {
				t.Fatalf("%v gave %s", want, got)
			}
		}
	})
}
