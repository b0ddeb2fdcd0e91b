package json

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

type captureDocument struct {
	jobKeys
	File      string        `json:"file"`
	Passes    int           `json:"passes"`
	Processes []processKeys `json:"processes"`
}

// Capture says what was saved.
func Capture(w io.Writer, s *snapshot.Snapshot, path string) error {
	s = s.United()
	document := captureDocument{jobKeys: newJobKeys(s), File: path, Passes: len(s.Passes), Processes: []processKeys{}}
	var everyRank view.Options
	for _, process := range everyRank.Listed(s) {
		document.Processes = append(document.Processes, newProcessKeys(process))
	}
	return Write(w, document)
}
