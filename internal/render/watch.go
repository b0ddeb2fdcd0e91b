package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rankscope/rankscope/internal/monitor/timeline"
	"github.com/rankscope/rankscope/internal/monitor/watch"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/fabric"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type watchGroup struct {
	members
	depths [3]int
}

// whereIs gives the MPI call of a process, or else what its main thread does.
func whereIs(p *snapshot.Process) string {
	if i := slices.IndexFunc(p.Threads, func(t snapshot.Thread) bool { return t.Call != nil && !t.Helper }); i >= 0 && p.State != snapshot.Stopped {
		return cmp.Or(p.Threads[i].Call.Name, "in MPI")
	}
	if len(p.Threads) == 0 || p.State == snapshot.Stopped {
		return "(" + string(p.State) + ")"
	}
	if omp := p.OpenMP.Thread(p.Threads[0].ID); omp != nil && (omp.State.Waits() || p.MPI == nil) {
		return "omp " + string(omp.State)
	}
	return "outside MPI"
}

// groupByState has the largest group first.
func groupByState(s *snapshot.Snapshot, o Options) *grouped[string, watchGroup] {
	groups := &grouped[string, watchGroup]{}
	for _, p := range o.listed(s) {
		group := groups.at(whereIs(p))
		for i, depth := range timeline.Depths(p) {
			if len(group.members) == 0 || group.depths[i] < 0 {
				group.depths[i] = depth
			} else {
				group.depths[i] += max(depth, 0)
			}
		}
		group.add(p)
	}
	slices.SortStableFunc(groups.keys, func(a, b string) int { return len(groups.values[b].members) - len(groups.values[a].members) })
	return groups
}

func progressText(status *watch.Status) string {
	if status.Still == 0 {
		return "Making progress."
	}
	return fmt.Sprintf("No progress for %v.", status.Still.Round(100*time.Millisecond))
}

func networkText(status *watch.Status) string {
	f := NewFabric(&status.Fabric)
	if len(f.Nodes) == 0 {
		return "Network: no InfiniBand port."
	}
	var rates [2]float64
	var errors uint64
	ports, down, known, atLeast := 0, 0, false, ""
	for _, node := range f.Nodes {
		for i := range node.Ports {
			port := &node.Ports[i]
			if ports++; port.Down() {
				down++
			}
			for n, counter := range []*fabric.Counter{port.Sent(), port.Received()} {
				gain, read := f.Meters[node.Host].Gain(port, counter)
				if rates[n], known = rates[n]+perSecond(gain), known || read; gain.AtLeast {
					atLeast = "at least "
				}
			}
			for _, counter := range port.Counters {
				if gain, _ := f.Meters[node.Host].Gain(port, &counter); counter.Unit() == fabric.Errors {
					errors += gain.Value
				}
			}
		}
	}
	text := fmt.Sprintf("Network: %s, %d down", count(ports, "port", "ports"), down)
	if known {
		text += fmt.Sprintf("; %s%s/s out, %s/s in, %d new errors", atLeast, byteSize(rates[0]), byteSize(rates[1]), errors)
	}
	return text + "."
}

func (p *page) verdictLine(report *diagnose.Report) {
	summary := report.Evidence
	if len(report.Findings) > 0 {
		summary = report.Findings[0].Summary
	}
	p.raw(p.verdictWord(report) + p.styled(plain, "  "+summary))
}

// WatchScreen prints the live view.
func WatchScreen(w io.Writer, status *watch.Status, o Options) error {
	const shown = 10
	p, groups := newPage(w, o), groupByState(status.Look, o)
	p.line(bold, headline(status.Look))
	p.line(faint, fmt.Sprintf("Sampled about every %v, for %v. Ctrl-C ends.", status.Interval, status.Elapsed.Round(time.Second)))
	var rows []row
	for _, state := range groups.keys[:min(len(groups.keys), shown)] {
		cells := []string{groups.values[state].String(), state}
		for _, depth := range groups.values[state].depths {
			cells = append(cells, strings.Replace(fmt.Sprint(depth), "-1", "-", 1))
		}
		rows = append(rows, row{plain, cells})
	}
	if len(groups.keys) > shown {
		rows = append(rows, row{faint, []string{"...", fmt.Sprintf("%d more", len(groups.keys)-shown)}})
	}
	p.section(o, []string{"RANKS", "IN", "SENDS", "RECEIVES", "UNEXPECTED"}, rows)
	p.missing(status.Look)
	p.paragraph(plain, networkText(status))
	if p.line(plain, progressText(status)); status.Verdict != nil {
		p.verdictLine(status.Verdict)
	}
	return p.done()
}

// WatchLine is the live view in one line, for a log.
func WatchLine(status *watch.Status, o Options) string {
	const shown = 4
	groups, parts := groupByState(status.Look, o), []string{}
	for _, state := range groups.keys[:min(len(groups.keys), shown)] {
		parts = append(parts, groups.values[state].String()+" "+state)
	}
	text := fmt.Sprintf("%7.1fs  %s. %s", status.Elapsed.Seconds(), strings.Join(parts, ", "), progressText(status))
	if len(status.Fabric.Passes) > 0 {
		text += " " + networkText(status)
	}
	if status.Verdict != nil {
		text += " Verdict: " + string(status.Verdict.Verdict) + "."
	}
	return Printable(text)
}

// WatchText prints what a whole watch has seen.
func WatchText(w io.Writer, status *watch.Status, stats *TraceStats, file string, o Options) error {
	p := newPage(w, o)
	p.line(bold, fmt.Sprintf("%s Sampled %s in %v; whatever is shorter than %v can be missed.", headline(status.Look), count(status.Samples, "time", "times"), status.Elapsed.Round(100*time.Millisecond), status.Interval))
	p.stateSums(o, stats.document().States)
	switch p.raw(""); {
	case status.Ended:
		p.line(plain, "The job has ended.")
	case status.Verdict != nil:
		p.verdictLine(status.Verdict)
	default:
		p.line(plain, progressText(status))
	}
	if file != "" {
		p.line(plain, "Saved the timeline as "+file+".")
	}
	return p.done()
}

// WatchJSON is [WatchText] for a program.
func WatchJSON(w io.Writer, status *watch.Status, stats *TraceStats, file string) error {
	var verdict diagnose.Verdict
	if status.Verdict != nil && !status.Ended {
		verdict = status.Verdict.Verdict
	}
	return JSON(w, struct {
		jobJSON
		Sampled  bool              `json:"sampled"`
		Samples  int               `json:"samples"`
		Interval float64           `json:"interval"`
		Still    float64           `json:"seconds_since_progress"`
		Ended    bool              `json:"ended"`
		Verdict  *diagnose.Verdict `json:"verdict"`
		File     *string           `json:"file"`
		statsJSON
	}{newJobJSON(status.Look), true, status.Samples, status.Interval.Seconds(), status.Still.Seconds(), status.Ended, orNull(verdict), orNull(file), stats.document()})
}
