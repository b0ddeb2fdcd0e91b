package timeline

import (
	"hash/crc32"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/trace"
)

// setCall starts a new state also for the same call from another site.
func (r *Recorder) setCall(thread *threadTrack, call, site string) {
	if call == thread.call && site == thread.site {
		return
	}
	thread.call = call
	thread.site = site
	var extra []trace.Field
	if site != "" {
		extra = []trace.Field{{Name: "at", Type: "string", Value: site}}
	}
	r.setState(r.types.mpiCall, thread.container, call, extra)
}

func (r *Recorder) setOpenMPState(thread *threadTrack, state string) {
	if state == thread.openMPState {
		return
	}
	thread.openMPState = state
	r.setState(r.types.openMPState, thread.container, state, nil)
}

// setState only ends the present state if the value is empty.
func (r *Recorder) setState(stateType *trace.Type, container *trace.Container, value string, extra []trace.Field) {
	if value == "" {
		r.events.Add(trace.Event{Kind: trace.ResetState, Time: r.now, Type: stateType, Container: container})
		return
	}
	if !r.coloured[value] {
		r.coloured[value] = true
		r.events.Add(trace.Event{Kind: trace.DefineValue, Type: stateType, Value: value, Color: colourOf(value)})
	}
	r.events.Add(trace.Event{
		Kind:      trace.SetState,
		Time:      r.now,
		Type:      stateType,
		Container: container,
		Value:     value,
		Extra:     extra,
	})
}

// colourOf is the same in every trace. States that are no wait are grey. The hues stay apart for the colour-blind.
func colourOf(value string) *trace.Color {
	switch value {
	case outsideMPI, notRead, string(ompd.Serial), string(ompd.Working), string(ompd.Idle):
		return traceio.ParseColor("0.8 0.8 0.8")
	}
	hues := []string{"230 159 0", "86 180 233", "0 158 115", "240 228 66", "0 114 178", "213 94 0", "204 121 167"}
	hash := crc32.ChecksumIEEE([]byte(value))
	return traceio.ParseColor(hues[hash%uint32(len(hues))])
}
