// Package chrome writes the JSON of Chrome's trace viewer, which Perfetto opens.
//
// Each container is a process there, and each type that it holds is a thread of
// that. States become slices, variables counters, and links flows.
package chrome

import (
	"encoding/json"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

const ending = "\n]}\n"

// Writer is a [trace.Writer].
type Writer struct {
	out       traceio.Output
	file      *endedFile
	pairs     *trace.Pairer
	processes map[*trace.Container]int
	tracks    map[trackKey]track
	records   int
}

type trackKey struct {
	container *trace.Container
	kind      *trace.Type
}

type track struct{ process, thread int }

// NewWriter starts a trace.
func NewWriter(w io.Writer, report trace.Report) *Writer {
	writer := &Writer{out: traceio.Output{To: w}, processes: map[*trace.Container]int{}, tracks: map[trackKey]track{}}
	writer.pairs = trace.NewPairer(writer.ended, report)
	writer.out.Add(`{"displayTimeUnit":"ns","traceEvents":[`)
	return writer
}

// Write implements [trace.Writer].
func (w *Writer) Write(e *trace.Event) error {
	if !w.pairs.Add(e) {
		return w.out.Err
	}
	switch e.Kind {
	case trace.CreateContainer:
		w.process(e.Container)
	// A start is written at once, so that a recording which is cut off shows the call that hangs.
	case trace.SetState, trace.PushState:
		w.record("B", w.track(e.Container, e.Type), e.Time, e.Type.Name, e.Value)
		w.finish(e.Extra)
	case trace.NewEvent:
		w.instant(w.track(e.Container, e.Type), e.Time, e.Type.Name, e.Value, e.Extra)
	case trace.SetVariable, trace.AddVariable, trace.SubVariable:
		w.record("C", track{w.process(e.Container), 0}, e.Time, e.Type.Name, e.Type.Name)
		w.out.Bytes = append(traceio.AppendExact(append(w.out.Bytes, `,"args":{"value":`...), e.Number), "}}"...)
	}
	return w.out.EndRecord()
}

func (w *Writer) ended(s *trace.Span) {
	switch {
	case s.Type.Kind == trace.DefineStateType:
		w.record("E", w.track(s.Container, s.Type), s.End, s.Type.Name, s.Value)
		if s.Unpaired {
			s.EndExtra = []trace.Field{{Name: "unpaired", Value: "it has no end"}}
		}
		w.finish(s.EndExtra)
	case s.Type.Kind != trace.DefineLinkType:
	case s.To == nil:
		w.instant(w.track(s.From, s.Type), s.Start, s.Type.Name, "unpaired: "+s.String(), s.Extra)
	case s.From == nil:
		w.instant(w.track(s.To, s.Type), s.End, s.Type.Name, "unpaired: "+s.String(), s.EndExtra)
	default:
		w.flow(s)
	}
	_ = w.out.EndRecord()
}

// flow gives each end a slice of its own to hold on to. Viewers drop a flow that goes back in time, so such a one is turned round.
func (w *Writer) flow(s *trace.Span) {
	name, phases, id := s.Value, [2]string{"s", "f"}, strconv.Itoa(w.records)
	ends := [2]struct {
		what  string
		track track
		time  float64
		extra []trace.Field
	}{{"send ", w.track(s.From, s.Type), s.Start, s.Extra}, {"receive ", w.track(s.To, s.Type), s.End, s.EndExtra}}
	if s.End < s.Start {
		name, ends[0], ends[1] = name+" (backward)", ends[1], ends[0]
	}
	for i, end := range ends {
		w.record("X", end.track, end.time, s.Type.Name, end.what+name)
		w.out.Add(`,"dur":0.001`)
		w.finish(end.extra)
		w.record(phases[i], end.track, end.time, s.Type.Name, name)
		w.out.Add(`,"bp":"e","id":`, id, "}")
	}
}

func (w *Writer) instant(t track, time float64, category, name string, extra []trace.Field) {
	w.record("i", t, time, category, name)
	w.out.Add(`,"s":"t"`)
	w.finish(extra)
}

func (w *Writer) process(c *trace.Container) int {
	if w.processes[c] == 0 {
		const shown = 4
		var path []string
		for outer := c; outer.Parent != nil && len(path) < shown; outer = outer.Parent {
			path = append([]string{outer.Name}, path...)
		}
		if w.processes[c] = len(w.processes) + 1; c.Parent == nil {
			path = []string{"whole trace"}
		}
		w.name("process_name", track{w.processes[c], 0}, strings.Join(path, " / "))
	}
	return w.processes[c]
}

func (w *Writer) track(c *trace.Container, kind *trace.Type) track {
	t, known := w.tracks[trackKey{c, kind}]
	if !known {
		// Perfetto takes a thread whose id is that of a process to be its main thread.
		const firstThread = 1 << 24
		t = track{w.process(c), firstThread + len(w.tracks)}
		w.tracks[trackKey{c, kind}] = t
		w.name("thread_name", t, kind.Name)
	}
	return t
}

func (w *Writer) name(what string, t track, name string) {
	w.record("M", t, 0, "__metadata", what)
	w.finish([]trace.Field{{Name: "name", Value: name}})
}

// record starts an object, and leaves it open.
func (w *Writer) record(phase string, t track, time float64, category, name string) {
	if w.records++; w.records > 1 {
		w.out.Add(",")
	}
	w.out.Add("\n", `{"ph":"`, phase, `","pid":`, strconv.Itoa(t.process), `,"tid":`, strconv.Itoa(t.thread), `,"ts":`)
	// The unit is a microsecond, and viewers keep nanoseconds.
	w.out.Bytes = traceio.AppendExact(w.out.Bytes, math.Round(time*1e9)/1e3)
	w.text(`,"cat":`, category)
	w.text(`,"name":`, name)
}

func (w *Writer) text(before, text string) {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		w.out.Add(before, `"`, text, `"`)
		return
	}
	quoted, _ := json.Marshal(text)
	w.out.Add(before, string(quoted))
}

func (w *Writer) finish(extra []trace.Field) {
	before := `,"args":{`
	for _, field := range extra {
		w.text(before, field.Name)
		if number, ok := traceio.ParseNumber([]byte(field.Value)); ok && (field.Type == "int" || field.Type == "double") {
			w.out.Bytes = traceio.AppendExact(append(w.out.Bytes, ':'), number)
		} else {
			w.text(":", field.Value)
		}
		before = ","
	}
	if len(extra) > 0 {
		w.out.Add("}")
	}
	w.out.Add("}")
}

// endedFile closes the document after each write, and takes that back for the next.
type endedFile struct{ io.WriteSeeker }

func (f endedFile) Write(data []byte) (int, error) {
	_, err := f.WriteSeeker.Write(slices.Concat(data, []byte(ending)))
	if err == nil {
		_, err = f.Seek(-int64(len(ending)), io.SeekCurrent)
	}
	return len(data), err
}

// Flush writes out all that is complete. An output that can seek is a valid trace from then on.
func (w *Writer) Flush() error {
	if file, ok := w.out.To.(io.WriteSeeker); ok && w.file == nil {
		if _, err := file.Seek(0, io.SeekCurrent); err == nil {
			w.file = &endedFile{file}
			w.out.To = w.file
		}
	}
	return w.out.Flush()
}

// Close implements [trace.Writer].
func (w *Writer) Close() error {
	if err := w.pairs.Close(); err != nil {
		return err
	}
	if w.file != nil {
		w.out.To = w.file.WriteSeeker
	}
	w.out.Add(ending)
	return w.out.Flush()
}
