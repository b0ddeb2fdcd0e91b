package cli

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/rankscope/rankscope/internal/monitor/watch"
	"github.com/rankscope/rankscope/internal/render/text"
	"github.com/rankscope/rankscope/internal/render/view"
)

// displayMode is how `watch` shows a job while it runs.
type displayMode int

const (
	// redrawScreen keeps one screen up to date on a terminal.
	redrawScreen displayMode = iota
	// appendLines writes a log.
	appendLines
	showNothing
)

// Escape codes of terminals.
const (
	disableWrap = "\x1b[?7l"
	enableWrap  = "\x1b[?7h"
	cursorUp    = "\x1b[%dA"
	eraseBelow  = "\x1b[J"
)

type watchDisplay struct {
	out     io.Writer
	mode    displayMode
	options view.Options

	lastUpdate time.Time
	// linesDrawn is the height of the screen that is on the terminal.
	linesDrawn int
}

func (a *app) newWatchDisplay(f *watchFlags) *watchDisplay {
	out := a.stdout
	stdoutHasData := f.timeline.path == stdoutPath || a.wantsJSON()
	if stdoutHasData {
		out = a.stderr
	}
	display := &watchDisplay{
		out:     out,
		options: view.Options{Ranks: f.ranks.set, All: f.all, Colour: takesColour(out)},
	}
	switch {
	case takesEscapeCodes(out):
		display.mode = redrawScreen
	case stdoutHasData:
		display.mode = showNothing
	default:
		display.mode = appendLines
	}
	return display
}

// update shows a status, unless the last one is too recent.
func (d *watchDisplay) update(status *watch.Status) error {
	if d.mode == showNothing || time.Since(d.lastUpdate) < d.pause(status.Elapsed) {
		return nil
	}
	d.lastUpdate = time.Now()
	if d.mode == redrawScreen {
		return d.redraw(status)
	}
	_, err := fmt.Fprintln(d.out, text.WatchLine(status, d.options))
	return err
}

func (d *watchDisplay) pause(elapsed time.Duration) time.Duration {
	if d.mode == redrawScreen {
		return time.Second / 4
	}
	// A log gets lines ever less often, so that it stays short.
	return min(max(time.Second, elapsed/10), time.Minute)
}

func (d *watchDisplay) redraw(status *watch.Status) error {
	var screen bytes.Buffer
	if err := text.WatchScreen(&screen, status, d.options); err != nil {
		return err
	}
	// Lines must not wrap, or they could not be counted.
	_, err := io.WriteString(d.out, d.eraseCode()+disableWrap+screen.String()+enableWrap)
	d.linesDrawn = bytes.Count(screen.Bytes(), []byte("\n"))
	return err
}

// clear takes the screen off the terminal.
func (d *watchDisplay) clear() { _, _ = io.WriteString(d.out, d.eraseCode()) }

func (d *watchDisplay) eraseCode() string {
	if d.linesDrawn == 0 {
		return ""
	}
	return "\r" + fmt.Sprintf(cursorUp, d.linesDrawn) + eraseBelow
}
