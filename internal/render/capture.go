package render

import (
	"io"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

// CaptureText tells a person what was saved.
func CaptureText(w io.Writer, s *snapshot.Snapshot, path string) error {
	p := newPage(w, Options{})
	p.line(plain, "Saved "+path+": "+headline(s))
	p.missing(s)
	return p.done()
}

// CaptureJSON tells a program what was saved.
func CaptureJSON(w io.Writer, s *snapshot.Snapshot, path string) error {
	processes := []processJSON{}
	for _, p := range (Options{}).listed(s) {
		processes = append(processes, newProcessJSON(p))
	}
	return JSON(w, struct {
		jobJSON
		File      string        `json:"file"`
		Passes    int           `json:"passes"`
		Processes []processJSON `json:"processes"`
	}{newJobJSON(s), path, len(s.Passes), processes})
}
