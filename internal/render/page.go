package render

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Printable replaces what could move a terminal's cursor or reorder its text.
// Names come from the target, and may hold anything.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
)

// page writes text. It keeps the first error for the end.
type page struct {
	out    *bufio.Writer
	colour bool
}

func newPage(w io.Writer, o Options) *page { return &page{bufio.NewWriter(w), o.Colour} }

func (p *page) styled(s style, text string) string {
	if text = Printable(text); p.colour && s != plain && text != "" {
		return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	return text
}

// raw writes a line that is already printable.
func (p *page) raw(line string) { _, _ = p.out.WriteString(line + "\n") }

func (p *page) line(s style, text string) { p.raw(p.styled(s, text)) }

// paragraph writes a blank line and then text. It is not wrapped, so that it can be searched for.
func (p *page) paragraph(s style, text string) {
	p.raw("")
	p.line(s, text)
}

func (p *page) done() error { return p.out.Flush() }

type row struct {
	style style
	cells []string
}

// table aligns rows under a header.
func (p *page) table(header []string, rows []row) {
	rows = append([]row{{faint, header}}, rows...)
	var widths []int
	for _, r := range rows {
		for i, cell := range r.cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], len([]rune(cell)))
		}
	}
	for _, r := range rows {
		var line strings.Builder
		for i, cell := range r.cells {
			if widths[i] > 0 {
				fmt.Fprintf(&line, "%-*s", widths[i]+2, cell)
			}
		}
		p.line(r.style, strings.TrimRight(line.String(), " "))
	}
}

// screenRows is how many rows a table gets before it is folded or cut.
const screenRows = 30

func (p *page) cutTable(o Options, header []string, rows []row) {
	p.firstRows(o, header, rows, "Use --all, or --ranks to choose.")
}

func (p *page) firstRows(o Options, header []string, rows []row, remedy string) {
	if o.All || len(rows) <= screenRows {
		p.table(header, rows)
		return
	}
	p.table(header, rows[:screenRows])
	p.line(faint, fmt.Sprintf("... and %d more rows. %s", len(rows)-screenRows, remedy))
}

// section prints a table after a blank line, unless it is empty.
func (p *page) section(o Options, header []string, rows []row) {
	if len(rows) == 0 {
		return
	}
	p.raw("")
	p.firstRows(o, header, rows, "Use --all.")
}
