// Package traceio holds what the trace formats share: numbers, colours, output and a queue of events.
package traceio

import (
	"math"
	"strconv"
)

// ParseNumber accepts finite decimal numbers. It is faster than strconv for the short ones that traces hold.
func ParseNumber(text []byte) (float64, bool) {
	// Up to this length, digits and scale are exact, so their quotient is rounded correctly.
	const exact = 15
	var digits, scale uint64
	plain := len(text) > 0 && len(text) <= exact && text[0] != '.'
	for i := 0; plain && i < len(text); i++ {
		if digit := text[i] - '0'; digit <= 9 {
			digits, scale = digits*10+uint64(digit), scale*10
		} else if plain = text[i] == '.' && scale == 0; plain {
			scale = 1
		}
	}
	if plain {
		return float64(int64(digits)) / float64(int64(max(scale, 1))), true
	}
	number, err := strconv.ParseFloat(string(text), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// AppendFixed formats as C's "%f" does.
func AppendFixed(out []byte, x float64) []byte {
	const million = 1_000_000
	scaled := x * million
	whole := int64(scaled + 0.5)
	// Near a tie, the product's own rounding could decide.
	if !(scaled < 1e13) || math.Signbit(x) || math.Abs(scaled-float64(whole)) > 0.49 {
		return strconv.AppendFloat(out, x, 'f', 6, 64)
	}
	if whole < 10*million {
		out = append(out, byte('0'+whole/million))
	} else {
		out = strconv.AppendInt(out, whole/million, 10)
	}
	part := uint32(whole % million)
	return append(out, '.', byte('0'+part/100000), byte('0'+part/10000%10), byte('0'+part/1000%10), byte('0'+part/100%10), byte('0'+part/10%10), byte('0'+part%10))
}

// AppendExact gives the shortest text that reads back as x.
func AppendExact(out []byte, x float64) []byte {
	if size := math.Abs(x); size > 1e21 || size < 1e-18 && x != 0 {
		return strconv.AppendFloat(out, x, 'e', -1, 64)
	}
	return strconv.AppendFloat(out, x, 'f', -1, 64)
}
