package traceio

import (
	"strings"

	"golang.org/x/image/colornames"

	"github.com/rankscope/rankscope/pkg/trace"
)

// ParseColor accepts three or four numbers up to 1 or up to 255, or a name as in X11 and CSS. It gives nil for anything else.
func ParseColor(text string) *trace.Color {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r == ' ' || r == ',' || r == '\t' })
	// X11 numbers the shades of a colour.
	if named, ok := colornames.Map[strings.TrimRight(strings.Join(words, ""), "0123456789")]; ok {
		return &trace.Color{Red: float64(named.R) / 255, Green: float64(named.G) / 255, Blue: float64(named.B) / 255}
	}
	if len(words) != 3 && len(words) != 4 {
		return nil
	}
	var parts [3]float64
	scale := 1.0
	for i := range parts {
		var ok bool
		if parts[i], ok = ParseNumber([]byte(words[i])); !ok || parts[i] < 0 || parts[i] > 255 {
			return nil
		} else if parts[i] > 1 {
			scale = 255
		}
	}
	return &trace.Color{Red: parts[0] / scale, Green: parts[1] / scale, Blue: parts[2] / scale}
}
