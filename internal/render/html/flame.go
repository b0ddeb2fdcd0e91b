package html

import (
	"fmt"
	"strconv"

	"github.com/rankscope/rankscope/internal/profile"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// timeSection is what the template shows of a profile.
type timeSection struct {
	Caption  string
	Findings []string
	Flames   []flame
	Rows     int
	Ranks    table
}

// flame is one box of the flame graph. Its start and its share are parts of the width.
type flame struct {
	Function, Title, Kind string
	Row                   int
	Start, Share          string
}

// newTimeSection gives nil for a job that was not sampled.
func newTimeSection(s *snapshot.Snapshot, o view.Options) *timeSection {
	const mostFlames, leastShare = 1500, 0.001
	if s.Profile == nil {
		return nil
	}
	report := profile.Explain(s, s.Profile)
	rows := view.TimeRows(report, o)
	section := &timeSection{
		Caption:  view.SamplingNote(s.Profile),
		Findings: view.SlownessNotes(report),
		Ranks:    newTable(view.TimeHeader(), rows[:min(len(rows), view.ScreenRows)]),
	}
	root := view.MergeSamples(report, o)
	root.Prune(mostFlames, leastShare)
	section.addFlames(root, 0, 0)
	return section
}

func (t *timeSection) addFlames(node *view.TimeNode, row int, start float64) {
	const mostRows = 64
	if row == mostRows {
		return
	}
	number := func(part float64) string { return strconv.FormatFloat(part, 'f', 7, 64) }
	box := flame{
		Function: node.Function,
		Title: fmt.Sprintf("%s: %s of the time, on %v",
			view.JoinCells(node.Function, node.Place()), view.Percent(node.Share), node.Members),
		Row:   row,
		Start: number(start),
		Share: number(node.Share),
	}
	switch {
	case node.IsMPI:
		box.Kind = "mpi"
	case node.Application:
		box.Kind = "program"
	}
	t.Flames = append(t.Flames, box)
	t.Rows = max(t.Rows, row+1)
	for _, child := range node.Children {
		t.addFlames(child, row+1, start)
		start += child.Share
	}
}
