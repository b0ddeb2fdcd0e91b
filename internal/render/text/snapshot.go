package text

import (
	"fmt"
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Capture says what was saved.
func Capture(w io.Writer, s *snapshot.Snapshot, path string) error {
	s = s.United()
	p := newPage(w, view.Options{})
	p.line(view.Plain, "Saved "+path+": "+view.Headline(s))
	if s.HasVariables() {
		p.line(view.Warning, "It holds the values of the program's variables.")
	}
	p.missingRanks(s)
	return p.flush()
}

// jobHeading opens a view of a job. Crashes come before anything else.
func (p *page) jobHeading(s *snapshot.Snapshot) {
	const maxCrashes = 4
	crashes := 0
	processes := s.Latest()
	for i := range processes {
		if processes[i].AnyCrash() == nil {
			continue
		}
		crashes++
		if crashes <= maxCrashes {
			p.line(view.Alarm, diagnose.DescribeCrash(s, &processes[i]))
		}
	}
	if crashes > maxCrashes {
		p.line(view.Alarm, fmt.Sprintf("%d more have crashed.", crashes-maxCrashes))
	}
	p.line(view.Strong, view.Headline(s))
	p.worlds(s)
}

func (p *page) worlds(s *snapshot.Snapshot) {
	for _, note := range view.WorldNotes(s) {
		p.line(view.Faint, note)
	}
}

func (p *page) missingRanks(s *snapshot.Snapshot) {
	if note := view.MissingNote(s); note != "" {
		p.paragraph(view.Warning, note)
	}
}
