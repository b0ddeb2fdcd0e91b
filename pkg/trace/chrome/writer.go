// Package chrome writes the JSON of Chrome's trace viewer, which Perfetto opens.
//
// Each container is a process there, and each type that it holds is a thread of
// that. States become slices, variables counters, and links flows.
package chrome

import (
	"io"
	"strconv"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

// Writer is a [trace.Writer].
type Writer struct {
	out    encoder
	pairer *trace.Pairer
	// file is set by the first Flush to an output that can seek.
	file *selfClosingFile

	processIDs map[*trace.Container]int
	tracks     map[trackKey]track
}

// NewWriter starts a trace.
func NewWriter(w io.Writer, report trace.Report) *Writer {
	writer := &Writer{
		out:        encoder{Output: traceio.Output{To: w}},
		processIDs: map[*trace.Container]int{},
		tracks:     map[trackKey]track{},
	}
	writer.pairer = trace.NewPairer(writer.spanEnded, report)
	writer.out.Add(documentStart)
	return writer
}

// Write implements [trace.Writer].
func (w *Writer) Write(e *trace.Event) error {
	hadEffect := w.pairer.Add(e)
	if !hadEffect {
		return w.out.Err
	}
	switch e.Kind {
	case trace.CreateContainer:
		w.processID(e.Container)
	case trace.SetState, trace.PushState:
		// A start is written at once, so that a recording which is cut off shows the call that hangs.
		w.out.beginRecord(phaseBegin, w.trackOf(e.Container, e.Type), e.Time, e.Type.Name, e.Value)
		w.out.endRecord(e.Extra)
	case trace.NewEvent:
		w.writeInstant(e.Container, e.Type, e.Time, e.Value, e.Extra)
	case trace.SetVariable, trace.AddVariable, trace.SubVariable:
		w.writeCounter(e)
	default:
		// Definitions need no record, and spanEnded writes the ends of states and the links.
	}
	return w.out.EndRecord()
}

func (w *Writer) spanEnded(s *trace.Span) {
	switch s.Type.Kind {
	case trace.DefineStateType:
		w.writeStateEnd(s)
	case trace.DefineLinkType:
		w.writeLink(s)
	default:
		// Write has written all there is to say of the others.
	}
	_ = w.out.EndRecord() // The output keeps the error for Write and Close.
}

func (w *Writer) writeStateEnd(s *trace.Span) {
	args := s.EndExtra
	if s.Unpaired {
		args = []trace.Field{{Name: "unpaired", Value: "it has no end"}}
	}
	w.out.beginRecord(phaseEnd, w.trackOf(s.Container, s.Type), s.End, s.Type.Name, s.Value)
	w.out.endRecord(args)
}

func (w *Writer) writeCounter(e *trace.Event) {
	process := track{process: w.processID(e.Container)}
	w.out.beginRecord(phaseCounter, process, e.Time, e.Type.Name, e.Type.Name)
	w.out.Add(`,"args":{"value":`)
	w.out.addNumber(e.Number)
	w.out.Add("}}")
}

func (w *Writer) writeInstant(c *trace.Container, t *trace.Type, time float64, name string, args []trace.Field) {
	w.out.beginRecord(phaseInstant, w.trackOf(c, t), time, t.Name, name)
	w.out.Add(`,"s":"t"`) // Its scope is the thread.
	w.out.endRecord(args)
}

// writeLink writes half a link as an instant.
func (w *Writer) writeLink(s *trace.Span) {
	switch {
	case s.To == nil:
		w.writeInstant(s.From, s.Type, s.Start, "unpaired: "+s.String(), s.Extra)
	case s.From == nil:
		w.writeInstant(s.To, s.Type, s.End, "unpaired: "+s.String(), s.EndExtra)
	default:
		w.writeFlow(s)
	}
}

// flow is what both ends of an arrow have in common.
type flow struct {
	id       string
	category string
	name     string
}

type flowEnd struct {
	verb  string
	track track
	time  float64
	args  []trace.Field
}

func (w *Writer) writeFlow(s *trace.Span) {
	arrow := flow{id: strconv.Itoa(w.out.records), category: s.Type.Name, name: s.Value}
	first := flowEnd{verb: "send", track: w.trackOf(s.From, s.Type), time: s.Start, args: s.Extra}
	second := flowEnd{verb: "receive", track: w.trackOf(s.To, s.Type), time: s.End, args: s.EndExtra}
	// Viewers drop a flow that goes back in time, so such a one is turned round.
	if s.End < s.Start {
		arrow.name += " (backward)"
		first, second = second, first
	}
	w.writeFlowEnd(phaseFlowStart, arrow, first)
	w.writeFlowEnd(phaseFlowEnd, arrow, second)
}

// writeFlowEnd also writes a slice of one nanosecond, because the end of a flow must bind to an enclosing slice.
func (w *Writer) writeFlowEnd(which phase, arrow flow, end flowEnd) {
	w.out.beginRecord(phaseComplete, end.track, end.time, arrow.category, end.verb+" "+arrow.name)
	w.out.Add(`,"dur":0.001`)
	w.out.endRecord(end.args)

	w.out.beginRecord(which, end.track, end.time, arrow.category, arrow.name)
	w.out.Add(`,"bp":"e","id":`, arrow.id)
	w.out.endRecord(nil)
}

// Flush writes out all that is complete. An output that can seek is a valid trace from then on.
func (w *Writer) Flush() error {
	if w.file == nil {
		w.file = newSelfClosingFile(w.out.To)
	}
	if w.file != nil {
		w.out.To = w.file
	}
	return w.out.Flush()
}

// Close implements [trace.Writer].
func (w *Writer) Close() error {
	if err := w.pairer.Close(); err != nil {
		return err
	}
	if w.file != nil {
		w.out.To = w.file.target
	}
	w.out.Add(documentEnd)
	return w.out.Flush()
}
