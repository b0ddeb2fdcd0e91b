package paje

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// encoder writes lines, and the %EventDef blocks that they need.
type encoder struct {
	traceio.Output
	// extendedNumbers are the numbers of the blocks with extra fields, by their signatures.
	extendedNumbers map[string]int
}

// newEncoder writes a block without extra fields for each kind of event.
func newEncoder(w io.Writer) *encoder {
	out := &encoder{Output: traceio.Output{To: w}, extendedNumbers: map[string]int{}}
	for kind := firstKind; kind <= lastKind; kind++ {
		out.writeEventDef(kind, plainNumber(kind), nil)
	}
	return out
}

// plainNumber is the number of an event without extra fields.
func plainNumber(kind trace.Kind) int { return int(kind - firstKind) }

// extendedNumber is the number of an event with extra fields. It writes the block if that is new.
func (out *encoder) extendedNumber(kind trace.Kind, extra []trace.Field) int {
	signature := []byte{byte(kind)}
	for _, field := range extra {
		signature = append(signature, field.Name...)
		signature = append(signature, 0)
		signature = append(signature, field.Type...)
		signature = append(signature, 0)
	}
	number, known := out.extendedNumbers[string(signature)]
	if !known {
		number = plainNumber(lastKind) + 1 + len(out.extendedNumbers)
		out.extendedNumbers[string(signature)] = number
		out.writeEventDef(kind, number, extra)
	}
	return number
}

func (out *encoder) writeEventDef(kind trace.Kind, number int, extra []trace.Field) {
	syntax := syntaxOf[kind]
	out.Add("%EventDef ", syntax.name, " ", strconv.Itoa(number), "\n")
	for _, field := range syntax.fields {
		out.Add("% ", field.name(), " ", standardFieldType(kind, field), "\n")
	}
	taken := slices.Concat(fieldNames[:]...)
	for _, field := range extra {
		name := extraFieldName(field.Name, taken)
		taken = append(taken, name)
		out.Add("% ", name, " ", extraFieldType(field.Type), "\n")
	}
	out.Add("%EndEventDef\n")
}

func standardFieldType(kind trace.Kind, f field) string {
	switch {
	case f == timeField:
		return "date"
	case f == colorField:
		return "color"
	case f == valueField && typeKindOf(kind) == trace.DefineVariableType:
		return "double"
	default:
		return "string"
	}
}

// extraFieldType gives "string" for a type that the format does not have.
func extraFieldType(wanted string) string {
	switch wanted {
	case "int", "double", "hex", "date", "color":
		return wanted
	default:
		return "string"
	}
}

// extraFieldName makes a name that no reader takes for another field or for a keyword.
func extraFieldName(wanted string, taken []string) string {
	name := strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, wanted)
	for name == "" || slices.Contains(taken, name) || strings.HasSuffix(name, "EventDef") {
		name += "_"
	}
	return name
}

// writeDefinition writes a line that has no time.
func (out *encoder) writeDefinition(kind trace.Kind, extra []trace.Field, words ...string) {
	out.beginLine(kind, extra)
	out.endLine(extra, words)
}

// writeTimed writes a line whose first field is the time.
func (out *encoder) writeTimed(kind trace.Kind, time float64, extra []trace.Field, words ...string) {
	out.beginLine(kind, extra)
	out.Add(" ")
	out.Bytes = traceio.AppendExact(out.Bytes, time)
	out.endLine(extra, words)
}

func (out *encoder) beginLine(kind trace.Kind, extra []trace.Field) {
	number := plainNumber(kind)
	if len(extra) > 0 {
		number = out.extendedNumber(kind, extra)
	}
	out.Bytes = strconv.AppendInt(out.Bytes, int64(number), 10)
}

func (out *encoder) endLine(extra []trace.Field, words []string) {
	for _, word := range words {
		out.addWord(word)
	}
	for _, field := range extra {
		out.addWord(field.Value)
	}
	out.Add("\n")
}

func (out *encoder) addWord(text string) {
	out.Bytes = appendWord(append(out.Bytes, ' '), text)
}

// appendWord writes any text as one word. The format has no escapes, and no empty word.
func appendWord(line []byte, text string) []byte {
	if text == "" {
		text = " "
	}
	if !needsQuotes(text) {
		return append(line, text...)
	}
	line = append(line, '"')
	line = append(line, strings.Map(quotable, text)...)
	return append(line, '"')
}

func needsQuotes(text string) bool {
	for _, char := range []byte(text) {
		if char <= ' ' || char > '~' || char == '"' || char == '#' {
			return true
		}
	}
	return false
}

// quotable replaces a character that cannot stand between quotation marks.
func quotable(r rune) rune {
	switch {
	case r == '"':
		return '\''
	case unicode.IsControl(r):
		return ' '
	default:
		return r
	}
}

// colorText gives grey for no colour.
func colorText(c *trace.Color) string {
	if c == nil {
		return "0.5 0.5 0.5"
	}
	return fmt.Sprintf("%.4g %.4g %.4g", c.Red, c.Green, c.Blue)
}
