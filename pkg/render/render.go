// Package render words a verdict for a person, as the command does.
package render

import (
	"io"

	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Options are the choices of [Why]. The zero value gives the command's plain output.
type Options struct {
	// All gives every distinct wait its own row, and cuts no table.
	All bool
	// Colour adds a terminal's escape sequences.
	Colour bool
}

// Why writes what `rankscope why` prints. The report must be the one that [diagnose.Explain] gave for the snapshot.
// The words may change from release to release, so a program should read the report itself.
func Why(w io.Writer, s *snapshot.Snapshot, report *diagnose.Report, options Options) error {
	return text.Why(w, s, report, view.Options{All: options.All, Colour: options.Colour})
}
