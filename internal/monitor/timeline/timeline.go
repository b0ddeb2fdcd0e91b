// Package timeline turns a series of passes over a job into a trace.
package timeline

import (
	"maps"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

// Recorder is a [trace.Reader] of the events that its other methods have made.
// It keeps only the present state of the job. Times are in seconds, and never go back.
type Recorder struct {
	events traceio.Queue
	root   *trace.Container
	types  traceTypes
	// coloured has the values of states whose colour is defined.
	coloured map[string]bool

	// nodes is keyed by host.
	nodes     map[string]*nodeTrack
	ranks     map[processKey]*rankTrack
	transfers transfers
	// arrows counts the arrows, to give each its own key.
	arrows int

	// now is the time of the last pass, and passes their number.
	now    float64
	passes int
}

// traceTypes are the types that the trace defines.
type traceTypes struct {
	// These are containers.
	node, rank, thread, port *trace.Type
	// These are a thread's states.
	mpiCall, openMPState *trace.Type
	// These are a rank's variables.
	sends, receives, unexpected *trace.Type
	// counters are a port's variables, by name. Each is defined when it is first needed.
	counters map[string]*trace.Type
	// message is a link between ranks.
	message *trace.Type
	// These are instants.
	note, verdict *trace.Type
}

// New starts a trace with a note that says how it is sampled.
func New(note string) *Recorder {
	r := &Recorder{
		root:     trace.NewRoot(),
		coloured: map[string]bool{},
		nodes:    map[string]*nodeTrack{},
		ranks:    map[processKey]*rankTrack{},
	}
	r.types = defineTypes(&r.events, r.root.Type)
	r.events.Add(trace.Event{Kind: trace.NewEvent, Type: r.types.note, Container: r.root, Value: note})
	return r
}

func defineTypes(events *traceio.Queue, root *trace.Type) traceTypes {
	types := traceTypes{counters: map[string]*trace.Type{}}
	types.node = events.Define(trace.DefineContainerType, "node", root)
	types.rank = events.Define(trace.DefineContainerType, "rank", types.node)
	types.thread = events.Define(trace.DefineContainerType, "thread", types.rank)
	types.port = events.Define(trace.DefineContainerType, "port", types.node)
	types.mpiCall = events.Define(trace.DefineStateType, "MPI call", types.thread)
	types.openMPState = events.Define(trace.DefineStateType, "OpenMP state", types.thread)
	types.sends = events.Define(trace.DefineVariableType, "pending sends", types.rank)
	types.receives = events.Define(trace.DefineVariableType, "pending receives", types.rank)
	types.unexpected = events.Define(trace.DefineVariableType, "unexpected messages", types.rank)
	types.message = events.Define(trace.DefineLinkType, "message", root)
	types.message.From = types.rank
	types.message.To = types.rank
	types.note = events.Define(trace.DefineEventType, "note", root)
	types.verdict = events.Define(trace.DefineEventType, "verdict", root)
	return types
}

// Read implements [trace.Reader]. After io.EOF it gives more events once more have been recorded.
func (r *Recorder) Read(event *trace.Event) error {
	return r.events.Read(event)
}

// RecordPass records the last pass of a snapshot. What it shows is taken to hold until the next one.
func (r *Recorder) RecordPass(seconds float64, s *snapshot.Snapshot) {
	s = s.United()
	r.advanceTo(seconds)
	r.passes++
	pass := &s.Passes[len(s.Passes)-1]
	for i := range pass.Processes {
		r.recordProcess(s, &pass.Processes[i])
	}
	r.markUnreadThreads()
	for _, node := range pass.Nodes {
		r.recordPorts(node)
	}
	r.recordTransfers(s)
}

// RecordVerdict records a diagnosis as an instant.
func (r *Recorder) RecordVerdict(seconds float64, report *diagnose.Report) {
	report = report.United()
	r.advanceTo(seconds)
	summary := report.Evidence
	if len(report.Findings) > 0 {
		summary = report.Findings[0].Summary
	}
	r.events.Add(trace.Event{
		Kind:      trace.NewEvent,
		Time:      r.now,
		Type:      r.types.verdict,
		Container: r.root,
		Value:     string(report.Verdict),
		Extra:     []trace.Field{{Name: "summary", Type: "string", Value: summary}},
	})
}

// End records the transfers that were open in the last pass as halves of arrows, and ends every container.
func (r *Recorder) End(seconds float64) {
	r.advanceTo(seconds)
	r.recordOpenRequests()
	for _, host := range slices.Sorted(maps.Keys(r.nodes)) {
		r.destroy(r.nodes[host].container)
	}
}

func (r *Recorder) advanceTo(seconds float64) {
	r.now = max(r.now, seconds)
}

// destroy ends a container and all that it holds.
func (r *Recorder) destroy(container *trace.Container) {
	r.events.Add(trace.Event{Kind: trace.DestroyContainer, Time: r.now, Type: container.Type, Container: container})
}

func (r *Recorder) setVariable(variable *trace.Type, container *trace.Container, value float64) {
	r.events.Add(trace.Event{Kind: trace.SetVariable, Time: r.now, Type: variable, Container: container, Number: value})
}

// Of gives a snapshot's passes as a trace, with its verdict.
func Of(s *snapshot.Snapshot) trace.Reader {
	r := New("sampled: these are the passes of a snapshot")
	var origin time.Time
	for i := range s.Passes {
		if taken, known := timeOf(&s.Passes[i]); known {
			if origin.IsZero() {
				origin = taken
			}
			r.advanceTo(taken.Sub(origin).Seconds())
		}
		r.RecordPass(r.now, &snapshot.Snapshot{Stacks: s.Stacks, Groups: s.Groups, Passes: s.Passes[i : i+1]})
	}
	r.RecordVerdict(r.now, diagnose.Explain(s))
	r.End(r.now)
	return r
}

// timeOf gives the time of a pass's first process that has one.
func timeOf(pass *snapshot.Pass) (time.Time, bool) {
	for i := range pass.Processes {
		if taken := pass.Processes[i].Time; !taken.IsZero() {
			return taken, true
		}
	}
	return time.Time{}, false
}
