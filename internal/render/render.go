// Package render prints snapshots and verdicts as text for people and as JSON.
package render

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/rankscope/rankscope/internal/rankset"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Schema is the version of every JSON document.
const Schema = 1

// Options are the choices that all views share.
type Options struct {
	// Ranks, if not nil, limits the processes that are listed.
	Ranks rankset.Set
	// All turns off folding, cutting and hiding.
	All bool
	// Internal also shows the MPI library's own requests.
	Internal bool
	// Logical continues the stack of an OpenMP worker into the thread that opened its region.
	Logical bool
	Colour  bool
}

func (o Options) lists(p *snapshot.Process) bool {
	return p.State != snapshot.Unreadable && (o.Ranks == nil || p.Rank.IsNumber() && o.Ranks.Contains(int(p.Rank)))
}

// listed returns the processes of the last pass that a view shows.
func (o Options) listed(s *snapshot.Snapshot) []*snapshot.Process {
	var processes []*snapshot.Process
	for i := range s.Latest() {
		if p := &s.Latest()[i]; o.lists(p) {
			processes = append(processes, p)
		}
	}
	return processes
}

// Printable replaces what could move a terminal's cursor or reorder its text.
// Names come from the target, and may hold anything.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "1;31"
	green  style = "1;32"
	yellow style = "1;33"
)

// page writes text. It keeps the first error for the end.
type page struct {
	out    *bufio.Writer
	colour bool
}

func newPage(w io.Writer, o Options) *page { return &page{bufio.NewWriter(w), o.Colour} }

func (p *page) styled(s style, text string) string {
	if text = Printable(text); p.colour && s != plain && text != "" {
		return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	return text
}

// raw writes a line that is already printable.
func (p *page) raw(line string) { _, _ = p.out.WriteString(line + "\n") }

func (p *page) line(s style, text string) { p.raw(p.styled(s, text)) }

// paragraph writes a blank line and then text. It is not wrapped, so that it can be searched for.
func (p *page) paragraph(s style, text string) {
	p.raw("")
	p.line(s, text)
}

func (p *page) done() error { return p.out.Flush() }

type row struct {
	style style
	cells []string
}

// table aligns rows under a header.
func (p *page) table(header []string, rows []row) {
	rows = append([]row{{faint, header}}, rows...)
	var widths []int
	for _, r := range rows {
		for i, cell := range r.cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], len([]rune(cell)))
		}
	}
	for _, r := range rows {
		var line strings.Builder
		for i, cell := range r.cells {
			if widths[i] > 0 {
				fmt.Fprintf(&line, "%-*s", widths[i]+2, cell)
			}
		}
		p.line(r.style, strings.TrimRight(line.String(), " "))
	}
}

// screenRows is how many rows a table gets before it is folded or cut.
const screenRows = 30

func (p *page) cutTable(o Options, header []string, rows []row) {
	if o.All || len(rows) <= screenRows {
		p.table(header, rows)
		return
	}
	p.table(header, rows[:screenRows])
	p.line(faint, fmt.Sprintf("... and %d more rows. Use --all, or --ranks to choose.", len(rows)-screenRows))
}

func count(n int, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return fmt.Sprintf("%d %s", n, plural)
}

// headline gives "4 ranks on 1 node, Open MPI 4.1.4 (ob1)."
func headline(s *snapshot.Snapshot) string {
	hosts, library, threading := map[string]bool{}, "", ""
	for i := range s.Latest() {
		p := &s.Latest()[i]
		if p.Host != "" {
			hosts[p.Host] = true
		}
		if p.OpenMP != nil && p.OpenMP.Info.Started {
			threading = p.OpenMP.Info.Implementation
		}
		if p.MPI != nil && !strings.HasSuffix(library, ")") {
			if library = strings.TrimSpace(p.MPI.Info.Implementation + " " + p.MPI.Info.Version); p.MPI.Info.Transport != "" {
				library += " (" + p.MPI.Info.Transport + ")"
			}
		}
	}
	text := count(len(s.Latest()), "process", "processes")
	if size, missing := s.Size(), len(s.MissingRanks()); missing > 0 {
		text = fmt.Sprintf("%d of %d ranks", size-missing, size)
	} else if size > 0 {
		text = count(size, "rank", "ranks")
	}
	if len(hosts) > 0 {
		text += " on " + count(len(hosts), "node", "nodes")
	}
	if library != "" && threading != "" {
		library += " and " + threading
	}
	return text + ", " + cmp.Or(library, threading, "no MPI") + "."
}

// crashes come before anything else that a view shows.
func (p *page) crashes(s *snapshot.Snapshot) {
	const shown = 4
	found := 0
	for i := range s.Latest() {
		if process := &s.Latest()[i]; process.Crash != nil {
			if found++; found <= shown {
				p.line(red, diagnose.DescribeCrash(s, process))
			}
		}
	}
	if found > shown {
		p.line(red, fmt.Sprintf("%d more have crashed.", found-shown))
	}
}

func (p *page) missing(s *snapshot.Snapshot) {
	if missing := s.MissingRanks(); len(missing) > 0 {
		p.paragraph(yellow, "Missing: "+rankset.Named("rank", missing)+".")
	}
}

// Warnings gives each problem once, with the ranks that have it.
func Warnings(s *snapshot.Snapshot, most int) (warnings []string) {
	var problems grouped[string, []int]
	for i := range s.Latest() {
		p := &s.Latest()[i]
		for _, problem := range p.Problems {
			if ranks := problems.at(problem); p.Rank.IsNumber() {
				*ranks = append(*ranks, int(p.Rank))
			}
		}
	}
	for _, problem := range problems.keys[:min(len(problems.keys), most)] {
		if ranks := *problems.values[problem]; len(ranks) > 0 {
			problem = rankset.Named("rank", rankset.Sorted(ranks)) + ": " + problem
		}
		warnings = append(warnings, problem)
	}
	if len(problems.keys) > most {
		warnings = append(warnings, fmt.Sprintf("there are %d more warnings", len(problems.keys)-most))
	}
	return warnings
}

// members is a set of processes that share a row.
type members []*snapshot.Process

func (m *members) add(p *snapshot.Process) {
	if len(*m) == 0 || (*m)[len(*m)-1] != p {
		*m = push(*m, p)
	}
}

// push is append with doubling. The smaller steps of a long list leave four times its size as garbage.
func push[T any](list []T, item T) []T {
	if len(list) == cap(list) {
		list = slices.Grow(list, len(list)+1)
	}
	return append(list, item)
}

func (m members) String() string {
	var pids []int
	ranks := make([]int, 0, len(m))
	for _, p := range m {
		if p.Rank.IsNumber() {
			ranks = append(ranks, int(p.Rank))
		} else {
			pids = append(pids, p.PID)
		}
	}
	var parts []string
	if len(ranks) > 0 {
		parts = append(parts, rankset.Brief(rankset.Sorted(ranks)))
	}
	if len(pids) > 0 {
		parts = append(parts, rankset.Named("pid", rankset.Sorted(pids)))
	}
	return strings.Join(parts, " ")
}

// grouped collects values under keys, in order of first appearance.
type grouped[K comparable, V any] struct {
	keys   []K
	values map[K]*V
}

func (g *grouped[K, V]) at(key K) *V {
	if g.values[key] == nil {
		if g.values == nil {
			g.values = map[K]*V{}
		}
		g.keys, g.values[key] = append(g.keys, key), new(V)
	}
	return g.values[key]
}

// relative gives a peer as "rank+1", going round the job's ends.
func relative(peer, own mpi.Value, size int) string {
	if !peer.IsNumber() || !own.IsNumber() {
		return peer.String()
	}
	offset := (int(peer-own)%size + size) % size
	if offset > size/2 {
		offset -= size
	}
	return fmt.Sprintf("rank%+d", offset)
}

func siteText(site snapshot.Site) string {
	text := site.Function
	if site.File != "" && site.Line != 0 {
		text = fmt.Sprintf("%s:%d %s", path.Base(site.File), site.Line, text)
	}
	return orDash(strings.TrimSpace(text))
}

func orDash(text string) string {
	if text == "" {
		return "-"
	}
	return text
}
