package text

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
)

// Fabric prints every port and counter.
func Fabric(w io.Writer, f view.Fabric, o view.Options) error {
	p := newPage(w, o)
	for i, port := range f.Ports() {
		if i > 0 {
			p.blankLine()
		}
		p.port(port)
	}
	return p.flush()
}

func (p *page) port(port view.Port) {
	style := view.Strong
	if port.Down() {
		style = view.Alarm
	}
	p.line(style, port.Heading())
	rows := port.CounterRows()
	if len(rows) == 0 {
		p.line(view.Faint, "  Its driver shows no counters.")
		return
	}
	header := []string{"  COUNTER", "VALUE", "UNIT", "", "MEANING"}
	for _, row := range rows {
		row.Cells[0] = "  " + row.Cells[0]
		if row.Cells[view.RateColumn] != "" {
			header[view.RateColumn] = "RATE"
		}
	}
	p.table(header, rows)
}
