package text

import (
	"fmt"
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Print shows the values of an expression, with the rarest first.
func Print(w io.Writer, s *snapshot.Snapshot, expression string, printed view.Printed, o view.Options) error {
	p := newPage(w, o)
	groups := printed.Groups
	if o.All || len(groups) <= view.ScreenRows {
		p.valueGroups(groups)
	} else {
		// The most common value is what the others are compared with.
		p.valueGroups(groups[:view.ScreenRows-1])
		p.line(view.Faint, fmt.Sprintf("... %d more values. %s", len(groups)-view.ScreenRows, useAllOrRanks))
		p.valueGroups(groups[len(groups)-1:])
	}
	p.valuePlaces(expression, printed.Places)
	if caveat := printed.Caveat(); caveat != "" {
		p.line(view.Faint, caveat)
	}
	p.missingRanks(s)
	return p.flush()
}

func (p *page) valueGroups(groups []*view.ValueGroup) {
	for _, group := range groups {
		style := view.Strong
		if group.State != snapshot.ValueKnown {
			style = view.Warning
		}
		line := p.styled(style, group.Words()) + " " + p.styled(view.Good, group.Members.String())
		if remark := view.JoinCells(group.Threads(), group.Reason); remark != "" {
			line += "  " + p.styled(view.Faint, remark)
		}
		p.styledLine(line)
	}
}

func (p *page) valuePlaces(expression string, places []*view.ValuePlace) {
	const mostShown = 6
	if len(places) == 0 {
		return
	}
	if len(places) == 1 {
		p.paragraph(view.Faint, expression+": "+places[0].Text+".")
		return
	}
	p.blankLine()
	for _, place := range places[:min(len(places), mostShown)] {
		p.line(view.Warning, fmt.Sprintf("%s on %v: %s.", expression, place.Members, place.Text))
	}
	if len(places) > mostShown {
		p.line(view.Faint, fmt.Sprintf("... and %d more. Choose with --frame.", len(places)-mostShown))
	}
}
