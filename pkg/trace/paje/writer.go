package paje

import (
	"cmp"
	"io"
	"strconv"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// Writer writes what PajeNG and ViTE can read, whatever it is given: an end without a
// start is left out, and half a link becomes an event of the root.
type Writer struct {
	out    *encoder
	pairer *trace.Pairer
	links  linkState

	// Aliases are numbers from 1. The root and its type are not in these maps.
	typeAliases      map[*trace.Type]string
	containerAliases map[*trace.Container]string
	lastAlias        int

	definedValues map[valueKey]bool
	closing       bool
}

type valueKey struct {
	owner *trace.Type
	// word is the value as it is written. Different values may give the same word.
	word string
}

// NewWriter returns a [trace.Writer].
func NewWriter(w io.Writer, report trace.Report) *Writer {
	writer := &Writer{
		out:              newEncoder(w),
		links:            linkState{lanes: map[laneKey][]lane{}},
		typeAliases:      map[*trace.Type]string{},
		containerAliases: map[*trace.Container]string{},
		definedValues:    map[valueKey]bool{},
	}
	writer.pairer = trace.NewPairer(writer.spanEnded, report)
	return writer
}

// Write implements [trace.Writer].
func (w *Writer) Write(e *trace.Event) error {
	// The Pairer replaces the change of a variable by the new value.
	operand := e.Number
	hadEffect := w.pairer.Add(e)
	switch {
	case !hadEffect:
		// The Pairer has reported it.
	case e.Kind == trace.StartLink || e.Kind == trace.EndLink:
		// spanEnded writes a link when it is whole.
	case e.Kind == trace.DefineValue:
		w.defineValue(e)
	case isDefinition(e.Kind):
		w.typeAliases[e.Type] = w.defineType(e)
	case e.Kind == trace.DestroyContainer && e.Container.Parent == nil:
		// No line destroys the root.
		return w.out.Err
	default:
		w.writeTimedEvent(e, operand)
	}
	return w.out.EndRecord()
}

func (w *Writer) writeTimedEvent(e *trace.Event, operand float64) {
	eventType := w.typeAlias(e.Type)
	container := w.containerAlias(e.Container)
	switch e.Kind {
	case trace.CreateContainer:
		alias := w.newAlias()
		w.containerAliases[e.Container] = alias
		parent := w.containerAlias(e.Container.Parent)
		w.out.writeTimed(e.Kind, e.Time, e.Extra, alias, eventType, parent, e.Container.Name)
	case trace.DestroyContainer, trace.PopState, trace.ResetState:
		w.out.writeTimed(e.Kind, e.Time, e.Extra, eventType, container)
	case trace.SetVariable, trace.AddVariable, trace.SubVariable:
		number := string(traceio.AppendExact(nil, operand))
		w.out.writeTimed(e.Kind, e.Time, e.Extra, eventType, container, number)
	default:
		w.out.writeTimed(e.Kind, e.Time, e.Extra, eventType, container, e.Value)
	}
}

func (w *Writer) defineValue(e *trace.Event) {
	key := valueKey{owner: e.Type, word: string(appendWord(nil, e.Value))}
	if w.definedValues[key] {
		return
	}
	w.definedValues[key] = true
	// A value is its own alias, so that no value without a definition can be mistaken for it.
	alias := e.Value
	w.out.writeDefinition(e.Kind, e.Extra, alias, w.typeAlias(e.Type), e.Value, colorText(e.Color))
}

// defineType returns the type's new alias.
func (w *Writer) defineType(e *trace.Event) string {
	alias := w.newAlias()
	parent := w.typeAlias(e.Type.Parent)
	switch e.Kind {
	case trace.DefineVariableType:
		w.out.writeDefinition(e.Kind, e.Extra, alias, parent, e.Type.Name, colorText(e.Color))
	case trace.DefineLinkType:
		from := w.typeAlias(e.Type.From)
		to := w.typeAlias(e.Type.To)
		w.out.writeDefinition(e.Kind, e.Extra, alias, parent, from, to, e.Type.Name)
	default:
		w.out.writeDefinition(e.Kind, e.Extra, alias, parent, e.Type.Name)
	}
	return alias
}

// spanEnded writes the lines that only the Pairer knows of.
func (w *Writer) spanEnded(s *trace.Span) {
	switch {
	case s.Type.Kind == trace.DefineLinkType && s.Unpaired:
		w.writeUnpairedHalf(s)
	case s.Type.Kind == trace.DefineLinkType:
		w.writeLink(s)
	case s.Type.Kind == trace.DefineContainerType && w.closing && s.Container.Parent != nil:
		// PajeNG would end the containers that are left at the time of the last line, which need not be the latest.
		w.out.writeTimed(trace.DestroyContainer, s.End, nil, w.typeAliases[s.Type], w.containerAliases[s.Container])
	}
}

func (w *Writer) newAlias() string {
	w.lastAlias++
	return strconv.Itoa(w.lastAlias)
}

func (w *Writer) typeAlias(t *trace.Type) string { return cmp.Or(w.typeAliases[t], rootAlias) }

func (w *Writer) containerAlias(c *trace.Container) string {
	return cmp.Or(w.containerAliases[c], rootAlias)
}

// Flush writes out all that is complete. The output is then a valid trace.
func (w *Writer) Flush() error { return w.out.Flush() }

// Close implements [trace.Writer].
func (w *Writer) Close() error {
	w.closing = true
	if err := w.pairer.Close(); err != nil {
		return err
	}
	w.writeUnpairedCount()
	return w.out.Flush()
}
