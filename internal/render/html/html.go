// Package html writes a report as one page that needs no other file and no network.
//
// The template in page/ shows what can be read without JavaScript. The scripts there draw the map of ranks, each
// rank's details and the timeline from data that is packed into the page.
package html

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html/template"
	"io"
	"strings"

	"github.com/rankscope/rankscope/internal/render/view"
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
	Options view.Options
}

// page is what the template gets.
type page struct {
	jobSections
	HasTimeline bool
	Version     string
	Style       template.CSS
	Script      template.JS
	// ScriptHash lets the page's security policy allow this script and no other.
	ScriptHash string
	// Data is the packed [scriptData].
	Data string
}

// scriptData is what the page's script gets. It is no interface for other programs.
type scriptData struct {
	Job      *jobData
	Timeline *timelineData
}

// Write writes the page.
func Write(w io.Writer, report Report) error {
	p := page{Version: report.Version}
	var data scriptData
	if report.Timeline != nil {
		p.HasTimeline = true
		data.Timeline = report.Timeline.finish()
	}
	if report.Snapshot != nil {
		report.Snapshot = report.Snapshot.United()
		verdict := diagnose.Explain(report.Snapshot)
		p.jobSections = newJobSections(report.Snapshot, verdict, report.Options)
		data.Job = newJobData(report, verdict)
	}
	packed, err := pack(data)
	if err != nil {
		return err
	}
	p.Data = packed
	if err := p.loadStyleAndScript(); err != nil {
		return err
	}
	functions := template.FuncMap{"text": printableLines}
	layout, err := template.New("report.html").Funcs(functions).ParseFS(pageFiles, "page/report.html")
	if err != nil {
		return err
	}
	return layout.Execute(w, p)
}

// pack is undone by unpack in page/main.js.
func pack(data scriptData) (string, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	if err := json.NewEncoder(compressor).Encode(data); err != nil {
		return "", err
	}
	if err := compressor.Close(); err != nil {
		return "", err
	}
	// The template would escape the plus signs of ordinary base64.
	return base64.RawURLEncoding.EncodeToString(packed.Bytes()), nil
}

func (p *page) loadStyleAndScript() error {
	style, err := pageFiles.ReadFile("page/style.css")
	if err != nil {
		return err
	}
	// The parts become one script, with one scope.
	names := []string{
		"base.js", "links.js", "details.js", "map.js", "filter.js", "canvas.js", "timeline.js", "flame.js", "main.js",
	}
	var script []byte
	for _, name := range names {
		part, err := pageFiles.ReadFile("page/" + name)
		if err != nil {
			return err
		}
		script = append(script, part...)
	}
	hash := sha256.Sum256(script)
	p.Style = template.CSS(style)
	p.Script = template.JS(script)
	p.ScriptHash = base64.StdEncoding.EncodeToString(hash[:])
	return nil
}

// printableLines is [view.Printable] for a text that may have several lines.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = view.Printable(line)
	}
	return strings.Join(lines, "\n")
}

// shorten cuts a text to a number of characters, of which the last shows that it is cut.
func shorten(text string, limit int) string {
	runes := []rune(text)
	if len(runes) <= limit {
		return text
	}
	return string(runes[:limit-1]) + "…"
}
