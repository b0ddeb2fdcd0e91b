package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// WhyDot prints the wait-for graph for Graphviz. Each node is a row of the text view.
func WhyDot(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, o Options) error {
	p, graph := newPage(w, Options{}), newWaitGraph(s, report, o)
	title := []string{strings.ToUpper(string(report.Verdict)) + "  " + headline(s)}
	if len(report.Findings) > 0 {
		title = append(title, wrap(report.Findings[0].Summary)...)
	}
	p.raw("digraph waits {")
	p.raw("  labelloc=t; label=" + dotLabel(title...) + ";")
	p.raw(`  node [shape=box, style="rounded,filled", fillcolor=white];`)
	for n, key := range graph.keys {
		look := map[diagnose.State]string{diagnose.Deadlocked: `, color=red`, diagnose.Blocked: `, color=orange`}[key.state]
		if key.culprit {
			look += ", fillcolor=mistyrose, penwidth=2"
		}
		p.raw(fmt.Sprintf("  n%d [label=%s%s];", n, dotLabel(graph.values[key].who(), key.in, key.at, key.doing), look))
	}
	for _, name := range graph.others() {
		p.raw(fmt.Sprintf("  %q [shape=ellipse, style=dashed];", name))
	}
	for _, e := range graph.edges {
		if e.other != "" {
			p.raw(fmt.Sprintf("  n%d -> %q;", e.from, e.other))
		} else {
			p.raw(fmt.Sprintf("  n%d -> n%d;", e.from, e.to))
		}
	}
	p.raw("}")
	return p.done()
}

func dotLabel(lines ...string) string {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" || line == "-" })
	for i, line := range lines {
		lines[i] = strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(Printable(line))
	}
	return `"` + strings.Join(lines, `\n`) + `"`
}

func wrap(text string) []string {
	const width = 90
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		if last := &lines[len(lines)-1]; len(*last)+len(word) < width {
			*last = strings.TrimSpace(*last + " " + word)
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
