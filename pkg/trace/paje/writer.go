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

// Writer writes what PajeNG and ViTE can read, whatever it is given: an end without a
// start is left out, and half a link becomes an event of the root.
type Writer struct {
	out   traceio.Output
	pairs *trace.Pairer
	forms map[trace.Kind]form
	// numbers are those of the definitions with extra fields.
	numbers    map[string]int
	types      map[*trace.Type]string
	containers map[*trace.Container]string
	values     map[valueKey]bool
	aliases    int
	links      linkWriter
	closing    bool
}

type valueKey struct {
	kind *trace.Type
	name string
}

// NewWriter returns a [trace.Writer].
func NewWriter(w io.Writer, report trace.Report) *Writer {
	writer := &Writer{
		out: traceio.Output{To: w}, forms: forms(), numbers: map[string]int{},
		types: map[*trace.Type]string{}, containers: map[*trace.Container]string{}, values: map[valueKey]bool{},
	}
	writer.pairs = trace.NewPairer(writer.ended, report)
	for kind := trace.DefineContainerType; kind <= trace.NewEvent; kind++ {
		writer.define(kind, int(kind-1), nil)
	}
	return writer
}

func (w *Writer) define(kind trace.Kind, number int, extra []trace.Field) {
	form := w.forms[kind]
	w.out.Add("%EventDef ", form.name, " ", strconv.Itoa(number), "\n")
	for _, field := range form.fields {
		fieldType := map[role]string{timeField: "date", colorField: "color"}[field]
		if field == valueField && definer(kind) == trace.DefineVariableType {
			fieldType = "double"
		} else if fieldType == "" {
			fieldType = "string"
		}
		w.out.Add("% ", field.names()[0], " ", fieldType, "\n")
	}
	var taken []string
	for r := range roles {
		taken = append(taken, r.names()...)
	}
	for _, field := range extra {
		name := strings.Map(func(r rune) rune {
			if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
				return '_'
			}
			return r
		}, field.Name)
		for name == "" || slices.Contains(taken, name) || strings.HasSuffix(name, "EventDef") {
			name += "_"
		}
		if taken = append(taken, name); !slices.Contains([]string{"int", "double", "hex", "date", "color"}, field.Type) {
			field.Type = "string"
		}
		w.out.Add("% ", name, " ", field.Type, "\n")
	}
	w.out.Add("%EndEventDef\n")
}

// begin starts a line, after the definition that its extra fields need.
func (w *Writer) begin(kind trace.Kind, extra []trace.Field) {
	number := int(kind - 1)
	if len(extra) > 0 {
		key := []byte{byte(kind)}
		for _, field := range extra {
			key = append(append(append(append(key, field.Name...), 0), field.Type...), 0)
		}
		if number = w.numbers[string(key)]; number == 0 {
			number = len(w.forms) + len(w.numbers)
			w.numbers[string(key)] = number
			w.define(kind, number, extra)
		}
	}
	w.out.Bytes = strconv.AppendInt(w.out.Bytes, int64(number), 10)
}

func (w *Writer) number(x float64) { w.out.Bytes = traceio.AppendExact(append(w.out.Bytes, ' '), x) }

// finish ends a line with these words and the extra fields.
func (w *Writer) finish(extra []trace.Field, words ...string) {
	for _, word := range words {
		w.word(word)
	}
	for _, field := range extra {
		w.word(field.Value)
	}
	w.out.Add("\n")
}

// word writes any text as one word. The format has no escapes, and no empty word.
func (w *Writer) word(text string) {
	if text != "" && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '#' }) {
		w.out.Add(" ", text)
		return
	}
	if text == "" {
		text = " "
	}
	w.out.Add(` "`, strings.Map(func(r rune) rune {
		if r == '"' {
			return '\''
		} else if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text), `"`)
}

func (w *Writer) newAlias() string {
	w.aliases++
	return strconv.Itoa(w.aliases)
}

func aliasOf[T trace.Type | trace.Container](aliases map[*T]string, item *T) string {
	if alias, known := aliases[item]; known {
		return alias
	}
	return "0"
}

func colorText(c *trace.Color) string {
	if c == nil {
		return "0.5 0.5 0.5"
	}
	return fmt.Sprintf("%.4g %.4g %.4g", c.Red, c.Green, c.Blue)
}

// Write implements [trace.Writer].
func (w *Writer) Write(e *trace.Event) error {
	// Links are written when they are whole. The Pairer turns a change into the new value.
	change := e.Number
	if !w.pairs.Add(e) || e.Kind == trace.StartLink || e.Kind == trace.EndLink {
		return w.out.EndRecord()
	}
	if e.Kind < trace.CreateContainer {
		w.writeDefinition(e)
		return w.out.EndRecord()
	}
	if e.Kind == trace.DestroyContainer && e.Container.Parent == nil {
		return w.out.Err
	}
	kind, container := aliasOf(w.types, e.Type), aliasOf(w.containers, e.Container)
	w.begin(e.Kind, e.Extra)
	w.number(e.Time)
	switch e.Kind {
	case trace.CreateContainer:
		w.containers[e.Container] = w.newAlias()
		w.finish(e.Extra, w.containers[e.Container], kind, aliasOf(w.containers, e.Container.Parent), e.Container.Name)
	case trace.DestroyContainer, trace.PopState, trace.ResetState:
		w.finish(e.Extra, kind, container)
	case trace.SetVariable, trace.AddVariable, trace.SubVariable:
		w.finish(e.Extra, kind, container, string(traceio.AppendExact(nil, change)))
	default:
		w.finish(e.Extra, kind, container, e.Value)
	}
	return w.out.EndRecord()
}

func (w *Writer) writeDefinition(e *trace.Event) {
	if e.Kind == trace.DefineValue {
		// A value is its own alias, so one that has no definition cannot be mistaken for it.
		start := len(w.out.Bytes)
		w.word(e.Value)
		key := valueKey{e.Type, string(w.out.Bytes[start:])}
		if w.out.Bytes = w.out.Bytes[:start]; !w.values[key] {
			w.values[key] = true
			w.begin(e.Kind, e.Extra)
			w.finish(e.Extra, e.Value, aliasOf(w.types, e.Type), e.Value, colorText(e.Color))
		}
		return
	}
	w.types[e.Type] = w.defineType(e)
}

// defineType returns the alias.
func (w *Writer) defineType(e *trace.Event) string {
	alias, parent := w.newAlias(), aliasOf(w.types, e.Type.Parent)
	switch w.begin(e.Kind, e.Extra); e.Kind {
	case trace.DefineVariableType:
		w.finish(e.Extra, alias, parent, e.Type.Name, colorText(e.Color))
	case trace.DefineLinkType:
		w.finish(e.Extra, alias, parent, aliasOf(w.types, e.Type.From), aliasOf(w.types, e.Type.To), e.Type.Name)
	default:
		w.finish(e.Extra, alias, parent, e.Type.Name)
	}
	return alias
}

// Flush writes out all that is complete. The output is then a valid trace.
func (w *Writer) Flush() error { return w.out.Flush() }

// Close implements [trace.Writer].
func (w *Writer) Close() error {
	w.closing = true
	if err := w.pairs.Close(); err != nil {
		return err
	}
	w.countHalves()
	return w.out.Flush()
}
