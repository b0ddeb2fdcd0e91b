package ti

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// ErrNoActions is the error for a trace that was never time-independent.
var ErrNoActions = errors.New("the trace holds no actions with their arguments. Only a time-independent trace, its conversion to Paje, or a snapshot can be written as one")

type writer struct {
	out     traceio.Output
	report  trace.Report
	noted   map[string]bool
	actions int
}

// NewWriter writes the actions of all ranks to one file. SimGrid needs an index too: a file with this one's path as its only line.
func NewWriter(w io.Writer, report trace.Report) trace.Writer {
	return &writer{out: traceio.Output{To: w}, report: report, noted: map[string]bool{}}
}

func (w *writer) note(e *trace.Event, text string) {
	if !w.noted[e.Value] {
		w.noted[e.Value] = true
		w.report(trace.Problem{Severity: trace.Notice, Line: e.Line, Text: fmt.Sprintf("SimGrid cannot replay %.60s, so each is %s", e.Value, text)})
	}
}

func (w *writer) Write(e *trace.Event) error {
	a := action{name: e.Value, fields: e.Extra}
	rank := a.number(rankField, -1)
	if e.Kind != trace.PushState || rank < 0 {
		return nil
	}
	names, replayable := grammar(a.name)
	if plain := plainSend(a.name); plain != "" {
		a.name = plain
		w.note(e, "written as "+plain)
	} else if !replayable {
		w.note(e, "left out")
		return nil
	}
	w.actions++
	w.out.Add(strconv.Itoa(rank), " ", a.name)
	for name := range strings.FieldsSeq(names + " " + restField) {
		value, _ := a.field(name)
		if name == "source" && a.number(name, 0) == recordedAnySource {
			value = strconv.Itoa(anySource)
		}
		for word := range strings.FieldsSeq(value) {
			w.out.Add(" ", word)
		}
	}
	w.out.Add("\n")
	return w.out.EndRecord()
}

func (w *writer) Close() error {
	if w.actions == 0 {
		return ErrNoActions
	}
	return w.out.Flush()
}
