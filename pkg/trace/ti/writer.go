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
var ErrNoActions = errors.New("the trace holds no actions with their arguments. " +
	"Only a time-independent trace, its conversion to Paje, or a snapshot can be written as one")

type writer struct {
	out    traceio.Output
	report trace.Report
	// reported has the names of the actions that could not be written as they are.
	reported   map[string]bool
	hasActions bool
}

// NewWriter writes the actions of all ranks to one file. SimGrid needs an index too: a file with this one's path as
// its only line.
func NewWriter(w io.Writer, report trace.Report) trace.Writer {
	return &writer{out: traceio.Output{To: w}, report: report, reported: map[string]bool{}}
}

func (w *writer) Write(e *trace.Event) error {
	if e.Kind != trace.PushState {
		return nil
	}
	a := action{name: e.Value, fields: e.Extra}
	a.rank = a.numberOr(rankField, -1)
	if a.rank < 0 {
		return nil
	}
	if !isReplayable(a.name) {
		a.name = standardSend(a.name)
		if a.name == "" {
			w.reportOnce(e, "left out")
			return nil
		}
		w.reportOnce(e, "written as "+a.name)
	}
	w.writeAction(&a)
	return w.out.EndRecord()
}

// reportOnce tells what becomes of the actions with a name that SimGrid does not replay.
func (w *writer) reportOnce(e *trace.Event, outcome string) {
	if w.reported[e.Value] {
		return
	}
	w.reported[e.Value] = true
	text := fmt.Sprintf("SimGrid cannot replay %.60s, so each is %s", e.Value, outcome)
	w.report(trace.Problem{Severity: trace.Notice, Line: e.Line, Text: text})
}

func (w *writer) writeAction(a *action) {
	w.hasActions = true
	w.out.Add(strconv.Itoa(a.rank), " ", a.name)
	arguments := signatureOf(a.name)
	w.writeArguments(a, arguments.required)
	w.writeArguments(a, arguments.optional)
	w.writeArguments(a, restField)
	w.out.Add("\n")
}

func (w *writer) writeArguments(a *action, names string) {
	for name := range strings.FieldsSeq(names) {
		value := a.text(name)
		if name == "source" && a.numberOr(name, 0) == recordedAnySource {
			value = strconv.Itoa(anySource)
		}
		for word := range strings.FieldsSeq(value) {
			w.out.Add(" ", word)
		}
	}
}

func (w *writer) Close() error {
	if !w.hasActions {
		return ErrNoActions
	}
	return w.out.Flush()
}
