package text

import (
	"fmt"
	"io"
	"math"

	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Profile prints the tree of a job's samples, and ends with what makes the job slow. The snapshot is united.
func Profile(w io.Writer, s *snapshot.Snapshot, report *profile.Report, o view.Options) error {
	most, leastShare := 40, 0.01
	if o.All {
		most, leastShare = math.MaxInt, 0
	}
	p := newPage(w, o)
	p.jobHeading(s)
	p.line(view.Plain, view.SamplingNote(report.Profile))
	p.missingRanks(s)
	root := view.MergeSamples(report, o)
	isCut := root.Prune(most, leastShare)
	p.paragraph(view.Faint, "TIME   OWN")
	for _, node := range root.Children {
		p.timeBranch(node, nil, "", "")
	}
	note := "TIME is the share of all threads' time, and OWN leaves out what a function calls."
	if isCut {
		note += " --all adds small branches."
	}
	p.line(view.Faint, note)
	p.timeByRank(report)
	return p.flush()
}

// timeBranch indents only where stacks part, and names the ranks only where they are not the caller's.
func (p *page) timeBranch(node, caller *view.TimeNode, firstPrefix, prefix string) {
	own := ""
	if node.OwnShare > 0 {
		own = view.Percent(node.OwnShare)
	}
	frame := view.Frame{Function: node.Function, Place: node.Place(), Application: node.Application}
	line := fmt.Sprintf("%4s  %4s  ", view.Percent(node.Share), own) + firstPrefix + p.styledFrame(frame)
	if caller == nil || len(caller.Members) != len(node.Members) {
		line += "  " + p.styled(view.Good, node.Members.String())
	}
	p.styledLine(line)
	if len(node.Children) == 1 {
		p.timeBranch(node.Children[0], node, prefix, prefix)
		return
	}
	for i, child := range node.Children {
		first, further := view.TreePrefixes(i == len(node.Children)-1)
		p.timeBranch(child, nil, prefix+first, prefix+further)
	}
}

func (p *page) timeByRank(report *profile.Report) {
	const mostRows = 10
	rows := view.TimeRows(report, p.options)
	if len(rows) > mostRows && !p.options.All {
		more := view.Row{Style: view.Faint, Cells: []string{"...", fmt.Sprintf("%d more", len(rows)-mostRows)}}
		rows = append(rows[:mostRows], more)
	}
	p.optionalTable(view.TimeHeader(), rows)
	for i, note := range view.SlownessNotes(report) {
		if i == 0 {
			p.blankLine()
		}
		p.line(view.Strong, note)
	}
}
