package render

import (
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// dump prints each span as it ends.
type dump struct {
	*trace.Pairer
	out traceio.Output
	// extra adds the values of the fields that the model does not know.
	extra  bool
	rows   int
	ending string
}

// DumpText returns a writer that prints the rows of PajeNG's pj_dump.
func DumpText(w io.Writer, extra bool, report trace.Report) trace.Writer {
	d := &dump{out: traceio.Output{To: w}, extra: extra}
	d.Pairer = trace.NewPairer(d.row, report)
	return d
}

// DumpJSON returns a writer that prints the same rows, and the halves of links, as a document.
func DumpJSON(w io.Writer, report trace.Report) trace.Writer {
	d := &dump{out: traceio.Output{To: escaping{w}}, ending: "\n]}\n"}
	d.out.Add(`{"schema": `, strconv.Itoa(Schema), `, "rows": [`)
	d.Pairer = trace.NewPairer(d.object, report)
	return d
}

func (d *dump) Write(e *trace.Event) error {
	d.Add(e)
	return d.out.Err
}

func (d *dump) Close() error {
	_ = d.Pairer.Close()
	d.out.Add(d.ending)
	return d.out.Flush()
}

func appendCell(row []byte, text string) []byte {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			text = Printable(text)
			break
		}
	}
	return append(append(row, ',', ' '), text...)
}

func appendFixed(row []byte, number float64) []byte {
	return traceio.AppendFixed(append(row, ',', ' '), number)
}

func spanKind(s *trace.Span) string {
	return [...]string{
		trace.DefineContainerType: "Container", trace.DefineVariableType: "Variable", trace.DefineStateType: "State", trace.DefineEventType: "Event", trace.DefineLinkType: "Link",
	}[s.Type.Kind]
}

// holder gives the root as its own parent.
func holder(s *trace.Span) *trace.Container {
	if s.Type.Kind == trace.DefineContainerType && s.Container.Parent != nil {
		return s.Container.Parent
	}
	return s.Container
}

func (d *dump) row(s *trace.Span) {
	if s.Type.Kind == trace.DefineLinkType && s.Unpaired {
		return
	}
	row := appendCell(appendCell(append(d.out.Bytes, spanKind(s)...), holder(s).Name), s.Type.Name)
	switch s.Type.Kind {
	case trace.DefineContainerType:
		for _, time := range []float64{s.Start, s.End, s.End - s.Start} {
			row = strconv.AppendFloat(append(row, ',', ' '), time, 'g', 6, 64)
		}
		row = appendCell(row, s.Container.Name)
	case trace.DefineEventType:
		row = appendCell(appendFixed(row, s.Start), s.Value)
	default:
		row = appendFixed(appendFixed(appendFixed(row, s.Start), s.End), s.End-s.Start)
	}
	switch s.Type.Kind {
	case trace.DefineStateType:
		row = appendCell(appendFixed(row, float64(s.Depth)), s.Value)
	case trace.DefineVariableType:
		row = appendFixed(row, s.Number)
	case trace.DefineLinkType:
		row = appendCell(appendCell(appendCell(appendCell(row, s.Value), s.From.Name), s.To.Name), s.Key)
	}
	if d.extra {
		for _, fields := range [][]trace.Field{s.Extra, s.EndExtra} {
			for _, field := range fields {
				row = appendCell(row, field.Value)
			}
		}
	}
	d.out.Bytes = append(row, '\n')
	_ = d.out.EndRecord()
}

type spanJSON struct {
	Kind      string            `json:"kind"`
	Container string            `json:"container"`
	Type      string            `json:"type"`
	Start     float64           `json:"start"`
	End       float64           `json:"end"`
	Name      *string           `json:"name,omitempty"`
	Value     *string           `json:"value,omitempty"`
	Number    *float64          `json:"number,omitempty"`
	Depth     *int              `json:"depth,omitempty"`
	From      *string           `json:"from,omitempty"`
	To        *string           `json:"to,omitempty"`
	Key       *string           `json:"key,omitempty"`
	Unpaired  bool              `json:"unpaired"`
	Fields    map[string]string `json:"fields,omitempty"`
}

func (d *dump) object(s *trace.Span) {
	row := spanJSON{Kind: strings.ToLower(spanKind(s)), Container: holder(s).Name, Type: s.Type.Name, Start: s.Start, End: s.End, Unpaired: s.Unpaired, Fields: map[string]string{}}
	switch row.Value = &s.Value; s.Type.Kind {
	case trace.DefineContainerType:
		row.Name, row.Value = &s.Container.Name, nil
	case trace.DefineVariableType:
		row.Number, row.Value = &s.Number, nil
	case trace.DefineStateType:
		row.Depth = &s.Depth
	case trace.DefineLinkType:
		if row.Key = &s.Key; s.From != nil {
			row.From = &s.From.Name
		}
		if s.To != nil {
			row.To = &s.To.Name
		}
	}
	for _, fields := range [][]trace.Field{s.EndExtra, s.Extra} {
		for _, field := range fields {
			row.Fields[field.Name] = field.Value
		}
	}
	if d.rows++; d.rows > 1 {
		d.out.Add(",")
	}
	text, _ := json.Marshal(row)
	d.out.Add("\n", string(text))
	_ = d.out.EndRecord()
}
