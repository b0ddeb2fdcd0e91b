package render

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/base/rankset"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

//go:embed page
var pageFiles embed.FS

// Report is what goes on one page. Either the snapshot or the timeline may be nil.
type Report struct {
	Snapshot *snapshot.Snapshot
	Timeline *Timeline
	// Source gives the lines of a file, or nil.
	Source  func(path string) []string
	Version string
	Options
}

// reportPage is what the template shows. All else is in Data, from which the page's script draws.
type reportPage struct {
	Report
	Verdict         *diagnose.Report
	Headline, Taken string
	Graph           drawing
	Waits, Queues   pageTable
	QueueNotes      []string
	Stacks          []stackNode
	Teams           []pageText
	Ports           []pagePort
	Unread          []string

	Data, ScriptHash string
	Style            template.CSS
	Script           template.JS
	// places are those of the processes in the last pass.
	places map[*snapshot.Process]int
}

type pageTable struct {
	Header []string
	// Blocks are the rows of one set of ranks each.
	Blocks [][]pageRow
}

type pageRow struct {
	Strong bool
	Cells  []string
}

type pageText struct{ Who, Text string }

type pagePort struct {
	Heading  string
	Alarming bool
	Counters pageTable
}

type stackNode struct {
	Function, Place, Who string
	Application          bool
	// Chain are the frames that follow without parting, and Children what parts after them.
	Chain, Children []stackNode
}

const pageRows = 200

func newPageTable(header []string, rows []row) pageTable {
	t := pageTable{Header: header}
	for _, r := range rows[:min(len(rows), pageRows)] {
		if r.cells[0] != "" || len(t.Blocks) == 0 {
			t.Blocks = append(t.Blocks, nil)
		}
		last := &t.Blocks[len(t.Blocks)-1]
		*last = append(*last, pageRow{r.style != plain && r.style != faint, r.cells[:len(header)]})
	}
	if len(rows) > pageRows {
		t.Blocks = append(t.Blocks, []pageRow{{Cells: []string{fmt.Sprintf("… and %d more rows", len(rows)-pageRows)}}})
	}
	return t
}

// HTML writes a page that needs no other file and no network.
func (r Report) HTML(w io.Writer) error {
	page := &reportPage{Report: r, places: map[*snapshot.Process]int{}}
	data := pageData{Timeline: r.Timeline.drawn()}
	if r.Snapshot != nil {
		page.describe()
		data.Job = page.newJobData()
	}
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	if err := json.NewEncoder(compressor).Encode(data); err != nil {
		return err
	}
	_ = compressor.Close()
	var script []byte
	for _, name := range []string{"base", "details", "map", "timeline", "filter"} {
		part, _ := pageFiles.ReadFile("page/" + name + ".js")
		script = append(script, part...)
	}
	style, _ := pageFiles.ReadFile("page/style.css")
	hash := sha256.Sum256(script)
	// The template would escape the plus signs of ordinary base64.
	page.Data, page.ScriptHash = base64.RawURLEncoding.EncodeToString(packed.Bytes()), base64.StdEncoding.EncodeToString(hash[:])
	page.Style, page.Script = template.CSS(style), template.JS(script)
	layout, err := template.New("report.html").Funcs(template.FuncMap{"text": pageSafe}).ParseFS(pageFiles, "page/report.html")
	if err != nil {
		return err
	}
	return layout.Execute(w, page)
}

// pageSafe is [Printable] for text that may have several lines.
func pageSafe(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Printable(line)
	}
	return strings.Join(lines, "\n")
}

func (r *reportPage) describe() {
	s := r.Snapshot
	r.Verdict, r.Headline = diagnose.Explain(s), headline(s)
	for i := range s.Latest() {
		r.places[&s.Latest()[i]] = i
	}
	if taken := s.Latest()[0].Time; !taken.IsZero() {
		r.Taken = taken.UTC().Format("2006-01-02 15:04:05 UTC")
	}
	graph := newWaitGraph(s, r.Verdict, r.Options)
	r.Graph, r.Waits = r.draw(graph), newPageTable([]string{"RANKS", "IN", "AT", "WAITS FOR", "NOTES"}, whyRows(graph.grouped))
	tree, _ := stackTree(s, r.Options)
	room := 10 * pageRows
	r.Stacks = stackNodes(tree, &room)
	if slices.ContainsFunc(s.Latest(), func(p snapshot.Process) bool { return p.MPI != nil }) {
		queues := summarizeQueues(s, r.Options, r.Verdict.Culprits)
		if len(queues.rows) > screenRows {
			queues.rows, queues.notes = queues.rows[:screenRows], append(queues.notes, "These are the first rows, from the culprits on. Each rank's details have its own.")
		}
		for _, r := range queues.rows {
			r.cells[len(queueHeader())-1] = strings.Replace(r.cells[len(queueHeader())-1], "see --all", "see its details", 1)
		}
		r.Queues, r.QueueNotes = newPageTable(queueHeader(), queues.rows), queues.notes
		r.Unread = queues.problems
	}
	if slices.ContainsFunc(s.Latest(), func(p snapshot.Process) bool { return p.OpenMP != nil }) {
		trees := teamTrees(s, r.Options)
		for _, text := range trees.keys[:min(len(trees.keys), screenRows)] {
			r.Teams = append(r.Teams, pageText{trees.values[text].String(), text})
		}
		if len(trees.keys) > screenRows {
			r.Teams = append(r.Teams, pageText{Text: fmt.Sprintf("… and %d more that differ. Each rank's details have its own.", len(trees.keys)-screenRows)})
		}
	}
	r.describePorts()
	if missing := s.MissingRanks(); len(missing) > 0 {
		r.Unread = slices.Insert(r.Unread, 0, "Missing: "+rankset.Named("rank", missing)+".")
	}
	r.Unread = append(r.Unread, Warnings(s, screenRows)...)
}

func stackNodes(b *branch, room *int) (nodes []stackNode) {
	for _, key := range b.children.keys {
		if *room <= 0 {
			return append(nodes, stackNode{Function: "…", Place: "more stacks: see each rank's details"})
		}
		at := b.children.values[key]
		node := stackNode{Function: key.function, Place: key.place, Application: key.application, Who: at.who()}
		for *room--; len(at.children.keys) == 1 && *room > 0; *room-- {
			key := at.children.keys[0]
			frame := stackNode{Function: key.function, Place: key.place, Application: key.application}
			if next := at.children.values[key]; next.threads != at.threads {
				frame.Who = next.who()
			}
			node.Chain, at = append(node.Chain, frame), at.children.values[key]
		}
		node.Children = stackNodes(at, room)
		nodes = append(nodes, node)
	}
	return nodes
}

// describePorts has those in trouble first.
func (r *reportPage) describePorts() {
	const shown = 64
	var calm []pagePort
	f := NewFabric(r.Snapshot)
	for _, node := range f.Nodes {
		for i := range node.Ports {
			port := &node.Ports[i]
			rows := f.counterRows(node.Host, port)
			alarming := port.Down() || slices.ContainsFunc(rows, func(r row) bool { return r.style == red })
			described := pagePort{portHeading(node.Host, port), alarming, newPageTable([]string{"COUNTER", "VALUE", "UNIT", "RATE", "MEANING"}, rows)}
			if alarming {
				r.Ports = append(r.Ports, described)
			} else {
				calm = append(calm, described)
			}
		}
	}
	if r.Ports = append(r.Ports, calm...); len(r.Ports) > shown {
		r.Ports = append(r.Ports[:shown], pagePort{Heading: fmt.Sprintf("… and %d more ports: see `rankscope fabric`", len(r.Ports)-shown)})
	}
}
