package text

import (
	"io"
	"strconv"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// traceDump prints each span as it ends. A trace has millions, so the cells go straight into the output's buffer.
type traceDump struct {
	pairer *trace.Pairer
	out    traceio.Output
	extra  bool
}

const cellSeparator = ", "

// NewTraceDump returns a writer that prints the rows of PajeNG's pj_dump.
// extra adds the values of the fields that the trace model does not know.
func NewTraceDump(w io.Writer, extra bool, report trace.Report) trace.Writer {
	d := &traceDump{out: traceio.Output{To: w}, extra: extra}
	d.pairer = trace.NewPairer(d.addRow, report)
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
	return d.out.Flush()
}

func (d *traceDump) addRow(span *trace.Span) {
	if span.Type.Kind == trace.DefineLinkType && span.Unpaired {
		return
	}
	d.out.Bytes = append(d.out.Bytes, view.SpanKind(span)...)
	d.addText(view.SpanContainer(span).Name)
	d.addText(span.Type.Name)
	d.addCellsOfKind(span)
	if d.extra {
		d.addFields(span.Extra)
		d.addFields(span.EndExtra)
	}
	d.out.Bytes = append(d.out.Bytes, '\n')
	// The output keeps its error for Write to return.
	_ = d.out.EndRecord()
}

func (d *traceDump) addCellsOfKind(span *trace.Span) {
	switch span.Type.Kind {
	case trace.DefineContainerType:
		d.addSixDigits(span.Start)
		d.addSixDigits(span.End)
		d.addSixDigits(span.End - span.Start)
		d.addText(span.Container.Name)
	case trace.DefineEventType:
		d.addFixed(span.Start)
		d.addText(span.Value)
	case trace.DefineStateType:
		d.addInterval(span)
		d.addFixed(float64(span.Depth))
		d.addText(span.Value)
	case trace.DefineVariableType:
		d.addInterval(span)
		d.addFixed(span.Number)
	case trace.DefineLinkType:
		d.addInterval(span)
		d.addText(span.Value)
		d.addText(span.From.Name)
		d.addText(span.To.Name)
		d.addText(span.Key)
	default:
		// The other kinds are those of events, which no type has.
	}
}

func (d *traceDump) addInterval(span *trace.Span) {
	d.addFixed(span.Start)
	d.addFixed(span.End)
	d.addFixed(span.End - span.Start)
}

func (d *traceDump) addFields(fields []trace.Field) {
	for _, field := range fields {
		d.addText(field.Value)
	}
}

func (d *traceDump) addText(text string) {
	if !isPrintableASCII(text) {
		text = view.Printable(text)
	}
	row := append(d.out.Bytes, cellSeparator...)
	d.out.Bytes = append(row, text...)
}

func (d *traceDump) addFixed(number float64) {
	row := append(d.out.Bytes, cellSeparator...)
	d.out.Bytes = traceio.AppendFixed(row, number)
}

func (d *traceDump) addSixDigits(number float64) {
	row := append(d.out.Bytes, cellSeparator...)
	d.out.Bytes = strconv.AppendFloat(row, number, 'g', 6, 64)
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}
