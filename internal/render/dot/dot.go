// Package dot prints the wait-for graph in the language of Graphviz.
package dot

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Why prints a verdict's graph. Each node is a row of the verdict's table.
func Why(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, o view.Options) error {
	s = s.United()
	report = report.United()
	graph := view.NewWaitGraph(s, report, o)
	lines := []string{
		"digraph waits {",
		"  labelloc=t; label=" + label(title(s, report)...) + ";",
		`  node [shape=box, style="rounded,filled", fillcolor=white];`,
	}
	for i, node := range graph.Nodes {
		text := label(node.Who(), node.In, node.At, node.Doing)
		lines = append(lines, fmt.Sprintf("  n%d [label=%s%s];", i, text, colours(node.Situation)))
	}
	for _, name := range graph.Placeholders() {
		lines = append(lines, fmt.Sprintf("  %q [shape=ellipse, style=dashed];", name))
	}
	for _, edge := range graph.Edges {
		lines = append(lines, edgeStatement(edge))
	}
	lines = append(lines, "}")

	out := bufio.NewWriter(w)
	for _, line := range lines {
		// The writer keeps its first error for Flush.
		_, _ = out.WriteString(line + "\n")
	}
	return out.Flush()
}

func title(s *snapshot.Snapshot, report *diagnose.Report) []string {
	lines := []string{strings.ToUpper(string(report.Verdict)) + "  " + view.Headline(s)}
	if len(report.Findings) > 0 {
		lines = append(lines, wrap(report.Findings[0].Summary)...)
	}
	return lines
}

// colours gives the attributes that follow a node's label.
func colours(situation view.Situation) string {
	var attributes string
	switch situation.State {
	case diagnose.Deadlocked:
		attributes = ", color=red"
	case diagnose.Blocked:
		attributes = ", color=orange"
	case diagnose.Free:
	}
	if situation.Culprit {
		attributes += ", fillcolor=mistyrose, penwidth=2"
	}
	return attributes
}

func edgeStatement(edge view.WaitEdge) string {
	if edge.Placeholder != "" {
		return fmt.Sprintf("  n%d -> %q;", edge.From, edge.Placeholder)
	}
	return fmt.Sprintf("  n%d -> n%d;", edge.From, edge.To)
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// label quotes the lines that have a value.
func label(lines ...string) string {
	var escaped []string
	for _, line := range lines {
		if line != "" && line != view.Dash {
			escaped = append(escaped, escaper.Replace(view.Printable(line)))
		}
	}
	return `"` + strings.Join(escaped, `\n`) + `"`
}

// wrap breaks a text between words, since Graphviz does not.
func wrap(text string) []string {
	const width = 90
	var lines []string
	line := ""
	for word := range strings.FieldsSeq(text) {
		switch {
		case line == "":
			line = word
		case len(line)+len(word) < width:
			line += " " + word
		default:
			lines = append(lines, line)
			line = word
		}
	}
	return append(lines, line)
}
