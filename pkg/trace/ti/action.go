// Package ti reads and writes SimGrid's time-independent traces, which `smpirun -replay` runs.
//
// An action is a pushed state. Its arguments are the event's extra fields, named as in
// docs/traces.md, so they survive a conversion to Paje and back. The format has no
// times, so each action takes one second.
package ti

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/traceio"
	"github.com/rankscope/rankscope/pkg/trace"
)

const (
	// SimGrid records recordedAnySource, but replays only anySource.
	recordedAnySource = -333
	anySource         = -555
	byteType          = 6
	// rankField marks the states that are actions, and restField holds the arguments that have no name.
	rankField = "ti_rank"
	restField = "arguments"
)

// grammar gives an action's arguments. Those after the bar are optional, and each that ends in "counts" has a number for each rank.
func grammar(action string) (fields string, replayable bool) {
	switch action {
	case "init", "finalize", "barrier", "comm_size", "comm_split", "comm_dup":
		return "|", true
	case "compute":
		return "flops |", true
	case "sleep":
		return "seconds |", true
	case "location":
		return "file line |", true
	case "send", "isend":
		return "destination tag count | datatype", true
	case "recv", "irecv":
		return "source tag count | datatype", true
	case "wait", "test":
		return "source destination tag |", true
	case "waitall":
		return "| requests", true
	case "sendRecv":
		return "count destination receive_count source | datatype receive_datatype", true
	case "bcast":
		return "count | root datatype", true
	case "reduce":
		return "count flops | root datatype", true
	case "allreduce", "scan", "exscan":
		return "count flops | datatype", true
	case "alltoall", "allgather":
		return "count receive_count | datatype receive_datatype", true
	case "gather", "scatter":
		return "count receive_count | root datatype receive_datatype", true
	case "gatherv":
		return "count receive_counts | root datatype receive_datatype", true
	case "scatterv":
		return "counts receive_count | root datatype receive_datatype", true
	case "allgatherv":
		return "count receive_counts | datatype receive_datatype", true
	case "reducescatter":
		return "receive_counts flops | datatype", true
	case "alltoallv":
		return "count counts receive_count receive_counts | datatype receive_datatype", true
	}
	if plain := plainSend(action); plain != "" {
		fields, _ = grammar(plain)
		return fields, false
	}
	return "|", false
}

// plainSend gives the standard form of a send that the recorder writes and the replay does not know.
func plainSend(action string) string {
	switch strings.ToLower(action) {
	case "ssend", "bsend", "rsend":
		return "send"
	case "issend", "ibsend", "irsend":
		return "isend"
	}
	return ""
}

// datatypeSize gives 0 for a derived type, whose size is not recorded, and for the codes that differ between SimGrid's releases.
func datatypeSize(code int) int64 {
	sizes := [...]int64{8, 4, 1, 2, 8, 4, 1, 8, 1, 1, 2, 4, 8, 8, 16, 4, 1, 1, 2, 4, 8, 1, 2, 4, 8, 8, 16, 32}
	if code < 0 || code >= len(sizes) {
		return 0
	}
	return sizes[code]
}

// action is one line.
type action struct {
	rank   int
	name   string
	fields []trace.Field
	line   int
}

func parseAction(rank int, words []string, ranks int) (action, error) {
	if len(words) == 0 {
		return action{}, fmt.Errorf("rank %d has no action", rank)
	}
	a := action{rank: rank, name: words[0]}
	names, _ := grammar(a.name)
	words, optional := words[1:], false
	for name := range strings.FieldsSeq(names) {
		field, size := trace.Field{Name: name, Type: "int"}, 1
		switch {
		case name == "|":
			optional = true
			continue
		case strings.HasSuffix(name, "counts"):
			field.Type, size = "string", ranks
		case name == "flops" || name == "seconds":
			field.Type = "double"
		case name == "file":
			field.Type = "string"
		}
		if len(words) < size && optional {
			break
		} else if len(words) < size {
			return a, fmt.Errorf("%s lacks its %s. With %d ranks it takes: %s", a.name, name, ranks, strings.TrimSuffix(names, " |"))
		}
		for _, word := range words[:size] {
			if _, ok := traceio.ParseNumber([]byte(word)); !ok && name != "file" {
				return a, fmt.Errorf("%s has %.60q for its %s, which is not a number", a.name, word, name)
			}
		}
		field.Value, words = strings.Join(words[:size], " "), words[size:]
		a.fields = append(a.fields, field)
	}
	if len(words) > 0 {
		a.fields = append(a.fields, trace.Field{Name: restField, Type: "string", Value: strings.Join(words, " ")})
	}
	return a, nil
}

func (a *action) field(name string) (string, bool) {
	if i := slices.IndexFunc(a.fields, func(f trace.Field) bool { return f.Name == name }); i >= 0 {
		return a.fields[i].Value, true
	}
	return "", false
}

func (a *action) number(name string, otherwise int) int {
	text, _ := a.field(name)
	if number, ok := traceio.ParseNumber([]byte(text)); ok {
		return int(number)
	}
	return otherwise
}

// timeline turns actions into events.
type timeline struct {
	*traceio.Ranks
	kind *trace.Type
	// defaultType is that of an action that names none.
	defaultType int
	open        []*trace.Container
	time        float64
}

func newTimeline() *timeline {
	t := &timeline{Ranks: traceio.NewRanks(), defaultType: byteType}
	t.kind = t.Define(trace.DefineStateType, "action", t.Rank)
	return t
}

func (t *timeline) start(a action) {
	if _, given := a.field(restField); given && a.name == "init" {
		t.defaultType = 0
	}
	var size []trace.Field
	if count, each := a.number("count", -1), datatypeSize(a.number("datatype", t.defaultType)); count >= 0 && each > 0 {
		size = []trace.Field{traceio.Int("bytes", int64(count)*each)}
	}
	container, tag := t.Container(t.time, a.rank), a.number("tag", 0)
	t.open = append(t.open, container)
	extra := slices.Concat([]trace.Field{{Name: rankField, Type: "int", Value: strconv.Itoa(a.rank)}}, a.fields, size)
	t.Add(trace.Event{Kind: trace.PushState, Time: t.time, Type: t.kind, Container: container, Value: a.name, Extra: extra, Line: a.line})
	if a.name == "wait" || a.name == "test" {
		return
	}
	if to := a.number("destination", -1); to >= 0 {
		t.Message(trace.Event{Kind: trace.StartLink, Time: t.time, Extra: size, Line: a.line}, a.rank, to, tag)
	}
	if from := a.number("source", -1); from >= 0 || from == anySource || from == recordedAnySource {
		t.Message(trace.Event{Kind: trace.EndLink, Time: t.time, Line: a.line}, from, a.rank, tag)
	}
}

// advance ends the actions that have been started.
func (t *timeline) advance() {
	t.time++
	for _, container := range t.open {
		t.Add(trace.Event{Kind: trace.PopState, Time: t.time, Type: t.kind, Container: container})
	}
	t.open = t.open[:0]
}
