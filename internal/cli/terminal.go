package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/rankscope/rankscope/internal/render/view"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// say writes a message for the person at the terminal.
func (a *app) say(message string) {
	prefix := "rankscope: "
	for line := range strings.SplitSeq(strings.TrimSpace(message), "\n") {
		printable := view.Printable(strings.ReplaceAll(line, "\t", "  "))
		_, _ = fmt.Fprintln(a.stderr, prefix+printable)
		prefix = ""
	}
}

// Warn implements job.Observer.
func (a *app) Warn(message string) { a.say("warning: " + message) }

// Progress implements job.Observer.
func (a *app) Progress(answered, asked int) {
	if asked == 0 {
		a.clearProgress()
		return
	}
	a.showProgress(fmt.Sprintf("%d of %d nodes have answered", answered, asked))
}

// warnOfProblems tells what could not be read for a snapshot.
func (a *app) warnOfProblems(s *snapshot.Snapshot) {
	const shown = 8
	for _, warning := range view.Warnings(s, shown) {
		a.Warn(warning)
	}
}

// showProgress keeps one line up to date on a terminal.
func (a *app) showProgress(line string) {
	const width = 48
	if isTerminal(a.stderr) {
		_, _ = fmt.Fprintf(a.stderr, "\r%-*s\r", width, line)
	}
}

func (a *app) clearProgress() { a.showProgress("") }

// printLine writes a result that may hold a name from outside, such as a file's.
func (a *app) printLine(line string) error {
	_, err := fmt.Fprintln(a.stdout, view.Printable(line))
	return err
}

// textOptions are those for text on standard output, where a command has no flags for it.
func (a *app) textOptions() view.Options {
	return view.Options{Colour: takesColour(a.stdout)}
}

func takesColour(w io.Writer) bool {
	return takesEscapeCodes(w) && os.Getenv("NO_COLOR") == ""
}

func takesEscapeCodes(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("TERM") != "dumb"
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
