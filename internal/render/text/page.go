// Package text prints views for a person at a terminal.
package text

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/rankscope/rankscope/internal/render/view"
)

// page writes lines and tables. Its first error is kept until flush.
type page struct {
	out     *bufio.Writer
	options view.Options
}

func newPage(w io.Writer, o view.Options) *page {
	return &page{out: bufio.NewWriter(w), options: o}
}

func (p *page) flush() error {
	return p.out.Flush()
}

// styled makes a text printable, and colours it if the page has colour.
func (p *page) styled(style view.Style, text string) string {
	text = view.Printable(text)
	if !p.options.Colour || style == view.Plain || text == "" {
		return text
	}
	return "\x1b[" + ansiCode(style) + "m" + text + "\x1b[0m"
}

func ansiCode(style view.Style) string {
	switch style {
	case view.Strong:
		return "1"
	case view.Faint:
		return "2"
	case view.Good:
		return "1;32" // bold green
	case view.Warning:
		return "1;33" // bold yellow
	case view.Alarm:
		return "1;31" // bold red
	default:
		return "0"
	}
}

// styledLine writes a line whose parts come from [page.styled].
func (p *page) styledLine(line string) {
	_, _ = p.out.WriteString(line + "\n")
}

func (p *page) blankLine() {
	p.styledLine("")
}

func (p *page) line(style view.Style, text string) {
	p.styledLine(p.styled(style, text))
}

// paragraph writes a blank line and then text. It is not wrapped, so that it can be searched for.
func (p *page) paragraph(style view.Style, text string) {
	p.blankLine()
	p.line(style, text)
}

// table aligns rows under a header. A column that is empty throughout takes no room.
func (p *page) table(header []string, rows []view.Row) {
	const gap = 2
	rows = append([]view.Row{{Style: view.Faint, Cells: header}}, rows...)
	widths := columnWidths(rows)
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row.Cells {
			if widths[i] > 0 {
				fmt.Fprintf(&line, "%-*s", widths[i]+gap, cell)
			}
		}
		p.line(row.Style, strings.TrimRight(line.String(), " "))
	}
}

func columnWidths(rows []view.Row) []int {
	var widths []int
	for _, row := range rows {
		for i, cell := range row.Cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	return widths
}

// These tell how to see what is cut.
const (
	useAll        = "Use --all."
	useAllOrRanks = "Use --all, or --ranks to choose."
)

// cutTable writes a blank line and as many rows as fit a screen.
func (p *page) cutTable(header []string, rows []view.Row, remedy string) {
	p.blankLine()
	if p.options.All || len(rows) <= view.ScreenRows {
		p.table(header, rows)
		return
	}
	p.table(header, rows[:view.ScreenRows])
	p.line(view.Faint, fmt.Sprintf("... and %d more rows. %s", len(rows)-view.ScreenRows, remedy))
}

// optionalTable is a cut table that is left out if it has no rows.
func (p *page) optionalTable(header []string, rows []view.Row) {
	if len(rows) > 0 {
		p.cutTable(header, rows, useAll)
	}
}
