// Package timeline turns a series of looks at a job into a trace.
package timeline

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
)

// Recorder is a [trace.Reader] of the events that its other methods have made. It keeps only the present state of the job.
type Recorder struct {
	traceio.Queue
	root *trace.Container

	node, rank, thread, port             *trace.Type
	call, openMP, message, note, verdict *trace.Type
	depths                               [3]*trace.Type
	counters                             map[string]*trace.Type
	colored                              map[string]bool

	nodes map[string]*node
	ranks map[rankKey]*rank
	messages
	// time is that of the last look, and looks their number.
	time  float64
	looks int
}

type rankKey struct {
	host string
	pid  int
}

type rank struct {
	*trace.Container
	threads map[int]*thread
	depths  [3]int
}

type thread struct {
	*trace.Container
	call, site, openMP string
	seen               int
}

// New starts a trace. how says how it is sampled.
func New(how string) *Recorder {
	r := &Recorder{root: trace.NewRoot(), counters: map[string]*trace.Type{}, colored: map[string]bool{}, nodes: map[string]*node{}, ranks: map[rankKey]*rank{}}
	r.node = r.Define(trace.DefineContainerType, "node", r.root.Type)
	r.rank = r.Define(trace.DefineContainerType, "rank", r.node)
	r.thread = r.Define(trace.DefineContainerType, "thread", r.rank)
	r.port = r.Define(trace.DefineContainerType, "port", r.node)
	r.call = r.Define(trace.DefineStateType, "MPI call", r.thread)
	r.openMP = r.Define(trace.DefineStateType, "OpenMP state", r.thread)
	for i, name := range []string{"pending sends", "pending receives", "unexpected messages"} {
		r.depths[i] = r.Define(trace.DefineVariableType, name, r.rank)
	}
	r.message = r.Define(trace.DefineLinkType, "message", r.root.Type)
	r.message.From, r.message.To = r.rank, r.rank
	r.note = r.Define(trace.DefineEventType, "note", r.root.Type)
	r.verdict = r.Define(trace.DefineEventType, "verdict", r.root.Type)
	r.Add(trace.Event{Kind: trace.NewEvent, Type: r.note, Container: r.root, Value: how})
	return r
}

// Look records the last pass of a snapshot. What it shows is taken to hold until the next one.
func (r *Recorder) Look(time float64, s *snapshot.Snapshot) {
	r.time, r.looks = max(time, r.time), r.looks+1
	for i := range s.Latest() {
		r.process(s, &s.Latest()[i])
	}
	// A rank that has not been seen is not known to be where it was.
	for _, key := range r.sortedRanks() {
		for _, id := range slices.Sorted(maps.Keys(r.ranks[key].threads)) {
			if t := r.ranks[key].threads[id]; t.seen != r.looks {
				r.setCall(t, "not read", "")
				r.setOpenMP(t, "")
			}
		}
	}
	for _, reading := range s.Passes[len(s.Passes)-1].Nodes {
		r.ports(reading)
	}
	r.arrows(s)
}

func (r *Recorder) sortedRanks() []rankKey {
	return slices.SortedFunc(maps.Keys(r.ranks), func(a, b rankKey) int { return cmp.Or(cmp.Compare(a.host, b.host), cmp.Compare(a.pid, b.pid)) })
}

func (r *Recorder) destroy(c *trace.Container) {
	r.Add(trace.Event{Kind: trace.DestroyContainer, Time: r.time, Type: c.Type, Container: c})
}

func (r *Recorder) process(s *snapshot.Snapshot, p *snapshot.Process) {
	key := rankKey{p.Host, p.PID}
	own := r.ranks[key]
	if own != nil && p.State == snapshot.Exited {
		r.destroy(own.Container)
		delete(r.ranks, key)
	}
	if p.State == snapshot.Exited || p.State == snapshot.Unreadable {
		return
	}
	if own == nil {
		name := fmt.Sprint("pid-", p.PID)
		if p.Rank.IsNumber() {
			name = fmt.Sprint("rank-", p.Rank)
		}
		own = &rank{r.Create(r.time, name, r.rank, r.nodeOf(p.Host).Container), map[int]*thread{}, [3]int{-1, -1, -1}}
		r.ranks[key] = own
	}
	for i := range p.Threads {
		if t := &p.Threads[i]; !t.Helper {
			r.observe(s, p, own, t)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(own.threads)) {
		if own.threads[id].seen != r.looks {
			r.destroy(own.threads[id].Container)
			delete(own.threads, id)
		}
	}
	for i, depth := range Depths(p) {
		if depth >= 0 && depth != own.depths[i] {
			own.depths[i] = depth
			r.Add(trace.Event{Kind: trace.SetVariable, Time: r.time, Type: r.depths[i], Container: own.Container, Number: float64(depth)})
		}
	}
}

// Depths counts a process's own open sends and receives, and its unexpected messages. A queue that cannot be read gives -1.
func Depths(p *snapshot.Process) [3]int {
	depths := [3]int{-1, -1, -1}
	for c := range p.Communicators() {
		comm := &p.MPI.Communicators[c]
		for i, queue := range []snapshot.Queue{comm.Sends, comm.Receives, comm.Unexpected} {
			if queue.State == snapshot.Complete || queue.State == snapshot.Partial {
				depths[i] = max(depths[i], 0)
			}
			for j := range queue.Items {
				if op := &queue.Items[j]; op.Open() && !op.Internal {
					depths[i]++
				}
			}
		}
	}
	return depths
}

func (r *Recorder) observe(s *snapshot.Snapshot, p *snapshot.Process, own *rank, seen *snapshot.Thread) {
	t := own.threads[seen.ID]
	if t == nil {
		name := fmt.Sprintf("%s.tid-%d", own.Name, seen.ID)
		if seen == &p.Threads[0] {
			name = own.Name + ".main"
		}
		t = &thread{Container: r.Create(r.time, name, r.thread, own.Container)}
		own.threads[seen.ID] = t
	}
	switch t.seen = r.looks; {
	case seen.Call != nil:
		site := s.Stacks[seen.Stack].Site
		if site.File != "" {
			site.Function = fmt.Sprintf("%s:%d %s", path.Base(site.File), site.Line, site.Function)
		}
		r.setCall(t, cmp.Or(seen.Call.Name, "in MPI"), site.Function)
	case p.State == snapshot.Stopped:
		r.setCall(t, "stopped", "")
	case p.MPI != nil || p.OpenMP == nil:
		r.setCall(t, "outside MPI", "")
	}
	if omp := p.OpenMP.Thread(seen.ID); omp != nil {
		r.setOpenMP(t, string(omp.State))
	} else {
		r.setOpenMP(t, "")
	}
}

func (r *Recorder) setCall(t *thread, call, site string) {
	if call != t.call || site != t.site {
		var extra []trace.Field
		if t.call, t.site = call, site; site != "" {
			extra = []trace.Field{{Name: "at", Type: "string", Value: site}}
		}
		r.setState(r.call, t, call, extra)
	}
}

func (r *Recorder) setOpenMP(t *thread, state string) {
	if state != t.openMP {
		t.openMP = state
		r.setState(r.openMP, t, state, nil)
	}
}

func (r *Recorder) setState(kind *trace.Type, t *thread, value string, extra []trace.Field) {
	if value == "" {
		r.Add(trace.Event{Kind: trace.ResetState, Time: r.time, Type: kind, Container: t.Container})
		return
	}
	if !r.colored[value] {
		r.colored[value] = true
		r.Add(trace.Event{Kind: trace.DefineValue, Type: kind, Value: value, Color: colorOf(value)})
	}
	r.Add(trace.Event{Kind: trace.SetState, Time: r.time, Type: kind, Container: t.Container, Value: value, Extra: extra})
}

// colorOf is the same in every trace. The hues stay apart for the colour-blind.
func colorOf(value string) *trace.Color {
	if slices.Contains([]string{"outside MPI", "serial", "working", "idle", "not read"}, value) {
		return traceio.ParseColor("0.8 0.8 0.8")
	}
	hues := []string{"230 159 0", "86 180 233", "0 158 115", "240 228 66", "0 114 178", "213 94 0", "204 121 167"}
	return traceio.ParseColor(hues[crc32.ChecksumIEEE([]byte(value))%uint32(len(hues))])
}

// Verdict records a diagnosis as an instant.
func (r *Recorder) Verdict(time float64, report *diagnose.Report) {
	summary := report.Evidence
	if r.time = max(time, r.time); len(report.Findings) > 0 {
		summary = report.Findings[0].Summary
	}
	r.Add(trace.Event{Kind: trace.NewEvent, Time: r.time, Type: r.verdict, Container: r.root, Value: string(report.Verdict), Extra: []trace.Field{{Name: "summary", Type: "string", Value: summary}}})
}

// End records the transfers that were open in the last look as halves of arrows, and ends every container.
func (r *Recorder) End(time float64) {
	r.time = max(time, r.time)
	r.halves()
	for _, host := range slices.Sorted(maps.Keys(r.nodes)) {
		r.destroy(r.nodes[host].Container)
	}
}

// Of gives a snapshot's passes as a trace, with its verdict.
func Of(s *snapshot.Snapshot) trace.Reader {
	r := New("sampled: these are the passes of a snapshot")
	var first time.Time
	for i, pass := range s.Passes {
		now := 0.0
		if at := slices.IndexFunc(pass.Processes, func(p snapshot.Process) bool { return !p.Time.IsZero() }); at >= 0 {
			if first.IsZero() {
				first = pass.Processes[at].Time
			}
			now = pass.Processes[at].Time.Sub(first).Seconds()
		}
		r.Look(now, &snapshot.Snapshot{Stacks: s.Stacks, Groups: s.Groups, Passes: s.Passes[i : i+1]})
	}
	r.Verdict(0, diagnose.Explain(s))
	r.End(0)
	return r
}
