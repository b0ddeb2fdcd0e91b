// Package traceio holds what the trace formats share: numbers, colours, output and a queue of events.
package traceio

import (
	"math"
	"strconv"
)

// MaxTime bounds the times, in seconds, that a reader accepts.
const MaxTime = 1e30

// ParseNumber accepts finite decimal numbers. It is faster than strconv for the short ones that traces hold.
func ParseNumber(text []byte) (float64, bool) {
	// Up to this length the digits and the scale are exact, so their quotient is rounded correctly.
	const maxExactLength = 15
	if len(text) == 0 || len(text) > maxExactLength || text[0] == '.' {
		return parseAnyNumber(text)
	}
	var digits int64
	var scale int64 // 0 before the decimal point
	for _, char := range text {
		digit := char - '0'
		switch {
		case digit <= 9:
			digits = digits*10 + int64(digit)
			scale *= 10
		case char == '.' && scale == 0:
			scale = 1
		default:
			return parseAnyNumber(text)
		}
	}
	return float64(digits) / float64(max(scale, 1)), true
}

func parseAnyNumber(text []byte) (float64, bool) {
	number, err := strconv.ParseFloat(string(text), 64)
	finite := !math.IsNaN(number) && !math.IsInf(number, 0)
	return number, err == nil && finite
}

// AppendFixed formats as C's "%f" does. It is faster than strconv for the times that traces hold.
func AppendFixed(out []byte, x float64) []byte {
	const million = 1_000_000
	scaled := x * million
	millionths := int64(scaled + 0.5)
	inRange := scaled < 1e13 && !math.Signbit(x)
	// Near a tie, the rounding of the product could decide the last digit.
	nearTie := math.Abs(scaled-float64(millionths)) > 0.49
	if !inRange || nearTie {
		return strconv.AppendFloat(out, x, 'f', 6, 64)
	}
	whole := millionths / million
	if whole < 10 {
		out = append(out, byte('0'+whole))
	} else {
		out = strconv.AppendInt(out, whole, 10)
	}
	fraction := uint32(millionths % million)
	high := &threeDigits[fraction/1000]
	low := &threeDigits[fraction%1000]
	return append(out, '.', high[0], high[1], high[2], low[0], low[1], low[2])
}

// threeDigits spells the numbers from 000 to 999.
var threeDigits = spellThreeDigits()

func spellThreeDigits() (table [1000][3]byte) {
	for n := range table {
		table[n] = [3]byte{byte('0' + n/100), byte('0' + n/10%10), byte('0' + n%10)}
	}
	return table
}

// AppendExact gives the shortest text that reads back as x. Only a huge or a tiny number gets an exponent.
func AppendExact(out []byte, x float64) []byte {
	magnitude := math.Abs(x)
	huge := magnitude > 1e21
	tiny := magnitude < 1e-18 && x != 0
	if huge || tiny {
		return strconv.AppendFloat(out, x, 'e', -1, 64)
	}
	return strconv.AppendFloat(out, x, 'f', -1, 64)
}
