package traceio

import (
	"strings"

	"golang.org/x/image/colornames"

	"github.com/rankscope/rankscope/pkg/trace"
)

// fullByte is the brightest part of a colour that is written in bytes.
const fullByte = 255

// ParseColor accepts three or four numbers up to 1 or up to 255, or a name as in X11 and CSS. It gives nil for
// anything else.
func ParseColor(text string) *trace.Color {
	isSeparator := func(r rune) bool { return r == ' ' || r == ',' || r == '\t' }
	words := strings.FieldsFunc(strings.ToLower(text), isSeparator)
	if color := colorByName(strings.Join(words, "")); color != nil {
		return color
	}
	return colorByNumbers(words)
}

func colorByName(name string) *trace.Color {
	// X11 numbers the shades of a colour, as in "gray3".
	named, known := colornames.Map[strings.TrimRight(name, "0123456789")]
	if !known {
		return nil
	}
	return &trace.Color{
		Red:   float64(named.R) / fullByte,
		Green: float64(named.G) / fullByte,
		Blue:  float64(named.B) / fullByte,
	}
}

// colorByNumbers ignores a fourth number, which is the opacity.
func colorByNumbers(words []string) *trace.Color {
	if len(words) != 3 && len(words) != 4 {
		return nil
	}
	var parts [3]float64
	scale := 1.0
	for i := range parts {
		part, isNumber := ParseNumber([]byte(words[i]))
		if !isNumber || part < 0 || part > fullByte {
			return nil
		}
		if part > 1 {
			scale = fullByte
		}
		parts[i] = part
	}
	return &trace.Color{Red: parts[0] / scale, Green: parts[1] / scale, Blue: parts[2] / scale}
}
