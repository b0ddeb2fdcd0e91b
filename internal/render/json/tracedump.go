package json

import (
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// traceDump streams one document, with a line for each span as it ends.
type traceDump struct {
	pairer  *trace.Pairer
	out     traceio.Output
	hasRows bool
}

type spanRow struct {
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

// NewTraceDump returns a writer that prints the rows of the text dump, and also the halves of links.
func NewTraceDump(w io.Writer, report trace.Report) trace.Writer {
	d := &traceDump{out: traceio.Output{To: escapingWriter{out: w}}}
	d.pairer = trace.NewPairer(d.addRow, report)
	d.out.Add(`{"schema": `, strconv.Itoa(Schema), `, "rows": [`)
	return d
}

func (d *traceDump) Write(event *trace.Event) error {
	d.pairer.Add(event)
	return d.out.Err
}

func (d *traceDump) Close() error {
	if err := d.pairer.Close(); err != nil {
		return err
	}
	d.out.Add("\n]}\n")
	return d.out.Flush()
}

func (d *traceDump) addRow(span *trace.Span) {
	if d.hasRows {
		d.out.Add(",")
	}
	d.hasRows = true
	// Only a number that is not finite could fail to encode.
	text, _ := json.Marshal(newSpanRow(span))
	d.out.Add("\n", string(text))
	// The output keeps its error for Write to return.
	_ = d.out.EndRecord()
}

func newSpanRow(span *trace.Span) spanRow {
	row := spanRow{
		Kind:      strings.ToLower(view.SpanKind(span)),
		Container: view.SpanContainer(span).Name,
		Type:      span.Type.Name,
		Start:     span.Start,
		End:       span.End,
		Unpaired:  span.Unpaired,
		Fields:    extraFields(span),
	}
	switch span.Type.Kind {
	case trace.DefineContainerType:
		row.Name = &span.Container.Name
	case trace.DefineVariableType:
		row.Number = &span.Number
	case trace.DefineStateType:
		row.Value = &span.Value
		row.Depth = &span.Depth
	case trace.DefineLinkType:
		row.Value = &span.Value
		row.From = containerName(span.From)
		row.To = containerName(span.To)
		row.Key = &span.Key
	default:
		row.Value = &span.Value
	}
	return row
}

func containerName(container *trace.Container) *string {
	if container == nil {
		return nil
	}
	return &container.Name
}

// extraFields prefers the value at a span's start to that at its end.
func extraFields(span *trace.Span) map[string]string {
	fields := map[string]string{}
	for _, field := range span.EndExtra {
		fields[field.Name] = field.Value
	}
	for _, field := range span.Extra {
		fields[field.Name] = field.Value
	}
	return fields
}
