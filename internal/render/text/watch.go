package text

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/internal/monitor/watch"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
)

const tenthOfSecond = 100 * time.Millisecond

// WatchScreen prints the live view.
func WatchScreen(w io.Writer, status *watch.Status, o view.Options) error {
	p := newPage(w, o)
	p.line(view.Strong, view.Headline(status.Latest))
	elapsed := status.Elapsed.Round(time.Second)
	p.line(view.Faint, fmt.Sprintf("Sampled about every %v, for %v. Ctrl-C ends.", status.Interval, elapsed))
	header := []string{"RANKS", "IN", "SENDS", "RECEIVES", "UNEXPECTED"}
	p.optionalTable(header, activityRows(view.GroupByActivity(status.Latest, o)))
	p.missingRanks(status.Latest)
	p.timeByRank(status.Profile())
	p.paragraph(view.Plain, networkText(view.NewFabric(&status.Fabric)))
	p.line(view.Plain, progressText(status))
	if status.Verdict != nil {
		p.briefVerdict(status.Verdict)
	}
	return p.flush()
}

func activityRows(groups []*view.ActivityGroup) []view.Row {
	const maxGroups = 10
	var rows []view.Row
	for _, group := range groups[:min(len(groups), maxGroups)] {
		rows = append(rows, view.PlainRow(
			group.Members.String(),
			group.Activity,
			depthText(group.Depths.Sends),
			depthText(group.Depths.Receives),
			depthText(group.Depths.Unexpected),
		))
	}
	if len(groups) > maxGroups {
		more := fmt.Sprintf("%d more", len(groups)-maxGroups)
		rows = append(rows, view.Row{Style: view.Faint, Cells: []string{"...", more}})
	}
	return rows
}

func depthText(depth int) string {
	if depth == timeline.UnknownDepth {
		return view.Dash
	}
	return strconv.Itoa(depth)
}

// WatchLine is the live view in one line, for a log.
func WatchLine(status *watch.Status, o view.Options) string {
	const maxGroups = 4
	groups := view.GroupByActivity(status.Latest, o)
	var activities []string
	for _, group := range groups[:min(len(groups), maxGroups)] {
		activities = append(activities, group.Members.String()+" "+group.Activity)
	}
	line := fmt.Sprintf("%7.1fs  %s.", status.Elapsed.Seconds(), strings.Join(activities, ", "))
	line += " " + progressText(status)
	if len(status.Fabric.Passes) > 0 {
		line += " " + networkText(view.NewFabric(&status.Fabric))
	}
	if status.Verdict != nil {
		line += " Verdict: " + string(status.Verdict.Verdict) + "."
	}
	return view.Printable(line)
}

// WatchSummary prints what a whole watch has seen. file is where the timeline was saved, if it was.
func WatchSummary(w io.Writer, status *watch.Status, stats *view.TraceStats, file string, o view.Options) error {
	p := newPage(w, o)
	p.line(view.Strong, fmt.Sprintf("%s Sampled %s in %v; whatever is shorter than %v can be missed.",
		view.Headline(status.Latest),
		view.Count(status.Samples, "time", "times"),
		status.Elapsed.Round(tenthOfSecond),
		status.Interval))
	p.stateSums(stats.Summary().States)
	p.timeByRank(status.Profile())
	p.blankLine()
	switch {
	case status.Ended:
		p.line(view.Plain, "The job has ended.")
	case status.Verdict != nil:
		p.briefVerdict(status.Verdict)
	default:
		p.line(view.Plain, progressText(status))
	}
	if file != "" {
		p.line(view.Plain, "Saved the timeline as "+file+".")
	}
	return p.flush()
}

func progressText(status *watch.Status) string {
	if status.SinceProgress == 0 {
		return "Making progress."
	}
	return fmt.Sprintf("No progress for %v.", status.SinceProgress.Round(tenthOfSecond))
}

func (p *page) briefVerdict(report *diagnose.Report) {
	summary := report.Evidence
	if len(report.Findings) > 0 {
		summary = report.Findings[0].Summary
	}
	p.verdictLine(report.Verdict, summary)
}
