package html

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// jobSections is what the template shows of a snapshot.
type jobSections struct {
	Verdict         *diagnose.Report
	Headline, Taken string
	Graph           drawing
	Waits           table
	Stacks          []stackBranch
	// Time is nil unless the job was sampled.
	Time *timeSection
	// Queues has no header if the job has no MPI library.
	Queues     table
	QueueNotes []string
	Teams      []teamSection
	Ports      []portSection
	// Unread says what could not be read.
	Unread []string
}

type teamSection struct {
	Who, Text string
}

type portSection struct {
	Heading  string
	Alarming bool
	Counters table
}

func newJobSections(s *snapshot.Snapshot, verdict *diagnose.Report, o view.Options) jobSections {
	graph := view.NewWaitGraph(s, verdict, o)
	sections := jobSections{
		Verdict:  verdict,
		Headline: view.Headline(s),
		Graph:    drawGraph(graph, s),
		Waits:    newTable([]string{"RANKS", "IN", "AT", "WAITS FOR", "NOTES"}, view.ThreadRows(graph.Nodes)),
		Stacks:   stackBranches(view.MergeStacks(s, o)),
		Time:     newTimeSection(s, o),
		Ports:    portSections(view.NewFabric(s)),
	}
	processes := s.Latest()
	if taken := processes[0].Time; !taken.IsZero() {
		sections.Taken = taken.UTC().Format("2006-01-02 15:04:05 UTC")
	}
	if note := view.MissingNote(s); note != "" {
		sections.Unread = append(sections.Unread, note)
	}
	if slices.ContainsFunc(processes, func(p snapshot.Process) bool { return p.MPI != nil }) {
		sections.addQueues(view.SummarizeQueues(s, o, verdict.Culprits))
	}
	if slices.ContainsFunc(processes, func(p snapshot.Process) bool { return p.OpenMP != nil }) {
		sections.Teams = teamSections(view.FoldTeamTrees(s, o))
	}
	sections.Unread = append(sections.Unread, view.Warnings(s, view.ScreenRows)...)
	return sections
}

func (j *jobSections) addQueues(summary view.QueueSummary) {
	rows := summary.Rows
	j.QueueNotes = summary.Notes
	if len(rows) > view.ScreenRows {
		const note = "These are the first rows, from the culprits on. Each rank's details have its own."
		rows = rows[:view.ScreenRows]
		j.QueueNotes = append(j.QueueNotes, note)
	}
	// The reader of a page cannot give a flag.
	for _, row := range rows {
		row.Cells[view.StatusColumn] = strings.Replace(row.Cells[view.StatusColumn], "see --all", "see its details", 1)
	}
	j.Queues = newTable(view.QueueHeader(), rows)
	j.Unread = append(j.Unread, summary.Problems...)
}

func teamSections(trees []view.TeamTree) []teamSection {
	const maxTrees = view.ScreenRows
	var sections []teamSection
	for _, tree := range trees[:min(len(trees), maxTrees)] {
		sections = append(sections, teamSection{Who: tree.Members.String(), Text: tree.Text})
	}
	if len(trees) > maxTrees {
		more := fmt.Sprintf("… and %d more that differ. Each rank's details have its own.", len(trees)-maxTrees)
		sections = append(sections, teamSection{Text: more})
	}
	return sections
}

// portSections has the ports in trouble first.
func portSections(f view.Fabric) []portSection {
	const maxPorts = 64
	var alarming, calm []portSection
	for _, port := range f.Ports() {
		rows := port.CounterRows()
		errorsRose := slices.ContainsFunc(rows, func(row view.Row) bool { return row.Style == view.Alarm })
		section := portSection{
			Heading:  port.Heading(),
			Alarming: port.Down() || errorsRose,
			Counters: newTable([]string{"COUNTER", "VALUE", "UNIT", "RATE", "MEANING"}, rows),
		}
		if section.Alarming {
			alarming = append(alarming, section)
		} else {
			calm = append(calm, section)
		}
	}
	sections := slices.Concat(alarming, calm)
	if len(sections) <= maxPorts {
		return sections
	}
	more := fmt.Sprintf("… and %d more ports: see `rankscope fabric`", len(sections)-maxPorts)
	return append(sections[:maxPorts], portSection{Heading: more})
}
