package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// WhyDot prints the wait-for graph for Graphviz. Each node is a row of the text view.
func WhyDot(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, o Options) error {
	p, groups := newPage(w, Options{}), foldThreads(s, report, o)
	title := []string{strings.ToUpper(string(report.Verdict)) + "  " + headline(s)}
	if len(report.Findings) > 0 {
		title = append(title, wrap(report.Findings[0].Summary)...)
	}
	p.raw("digraph waits {")
	p.raw("  labelloc=t; label=" + dotLabel(title...) + ";")
	p.raw(`  node [shape=box, style="rounded,filled", fillcolor=white];`)
	// A wait for a rank ends at the thread that stands for it, and at any other culprit in it.
	ofThread, ofRank := map[*diagnose.Thread]int{}, map[mpi.Value][]int{}
	for n, key := range groups.keys {
		group, look := groups.values[key], map[diagnose.State]string{diagnose.Deadlocked: `, color=red`, diagnose.Blocked: `, color=orange`}[key.state]
		if key.culprit {
			look += ", fillcolor=mistyrose, penwidth=2"
		}
		p.raw(fmt.Sprintf("  n%d [label=%s%s];", n, dotLabel(group.who(), key.in, key.at, key.doing), look))
		for _, t := range group.threads {
			ofThread[t] = n
		}
		for _, member := range group.members {
			if len(group.threads) == 0 || key.culprit {
				ofRank[member.Rank] = append(ofRank[member.Rank], n)
			}
		}
	}
	for i := range report.Processes {
		if n, shown := ofThread[report.Processes[i].Focus()]; shown {
			ofRank[report.Processes[i].Rank] = append(ofRank[report.Processes[i].Rank], n)
		}
	}
	edges := dotEdges(report, ofThread, ofRank)
	others := map[string]bool{}
	for _, e := range edges.keys {
		if !strings.HasPrefix(e.to, "n") && !others[e.to] {
			others[e.to] = true
			p.raw(fmt.Sprintf("  %s [shape=ellipse, style=dashed];", e.to))
		}
		p.raw(fmt.Sprintf("  n%d -> %s;", e.from, e.to))
	}
	p.raw("}")
	return p.done()
}

type dotEdge struct {
	from int
	to   string
}

func dotEdges(report *diagnose.Report, ofThread map[*diagnose.Thread]int, ofRank map[mpi.Value][]int) *grouped[dotEdge, bool] {
	type sharedList struct {
		from  int
		ranks *mpi.Value
	}
	edges, drawn := &grouped[dotEdge, bool]{}, map[sharedList]bool{}
	for i := range report.Processes {
		threads, byID := report.Processes[i].Threads, map[int]*diagnose.Thread{}
		for j := range threads {
			byID[threads[j].ID] = &threads[j]
		}
		for j := range threads {
			t := &threads[j]
			from, shown := ofThread[t]
			if !shown {
				continue
			}
			for _, id := range t.WaitsForThreads {
				edges.at(dotEdge{from, fmt.Sprintf("n%d", ofThread[byID[id]])})
			}
			if t.State != diagnose.Free && t.Call == nil && len(t.WaitsForThreads) == 0 {
				edges.at(dotEdge{from, `"any thread"`})
			}
			// The members of a collective share one list, which can be long.
			if len(t.WaitsFor) == 0 || drawn[sharedList{from, &t.WaitsFor[0]}] {
				continue
			}
			drawn[sharedList{from, &t.WaitsFor[0]}] = true
			for _, rank := range t.WaitsFor {
				for _, to := range ofRank[rank] {
					edges.at(dotEdge{from, fmt.Sprintf("n%d", to)})
				}
				if rank == mpi.Any {
					edges.at(dotEdge{from, `"any rank"`})
				} else if len(ofRank[rank]) == 0 {
					edges.at(dotEdge{from, `"ranks not shown"`})
				}
			}
		}
	}
	return edges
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
