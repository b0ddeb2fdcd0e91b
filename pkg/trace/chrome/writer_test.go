package chrome

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/pkg/trace"
)

// The containers and types of the tests' traces.
var (
	root        = trace.NewRoot()
	rankType    = &trace.Type{Kind: trace.DefineContainerType, Name: "rank", Parent: root.Type}
	callType    = &trace.Type{Kind: trace.DefineStateType, Name: "call", Parent: rankType}
	messageType = &trace.Type{Kind: trace.DefineLinkType, Name: "message", Parent: root.Type}
	rank0       = &trace.Container{Name: "rank-0", Type: rankType, Parent: root}
	rank1       = &trace.Container{Name: "rank-1", Type: rankType, Parent: root}
)

func ignore(trace.Problem) {}

func state(kind trace.Kind, time float64, name string, extra ...trace.Field) trace.Event {
	return trace.Event{Kind: kind, Time: time, Type: callType, Container: rank0, Value: name, Extra: extra}
}

func half(kind trace.Kind, time float64, peer *trace.Container) trace.Event {
	return trace.Event{Kind: kind, Time: time, Type: messageType, Container: root, Peer: peer, Value: "m", Key: "k"}
}

func write(t *testing.T, w *Writer, events ...trace.Event) {
	t.Helper()
	for _, event := range events {
		if err := w.Write(&event); err != nil {
			t.Fatal(err)
		}
	}
}

func createRanks(t *testing.T, w *Writer) {
	t.Helper()
	for _, rank := range []*trace.Container{rank0, rank1} {
		write(t, w, trace.Event{Kind: trace.CreateContainer, Type: rankType, Container: rank})
	}
}

// describe decodes a document, and gives a row for each record but the metadata.
func describe(t *testing.T, document []byte) []string {
	t.Helper()
	var decoded struct {
		TraceEvents []struct {
			Ph   string
			Pid  int
			Ts   float64
			Name string
			Args json.RawMessage
		}
	}
	if err := json.Unmarshal(document, &decoded); err != nil {
		t.Fatalf("%v in:\n%s", err, document)
	}
	var rows []string
	for _, r := range decoded.TraceEvents {
		if r.Ph != "M" {
			rows = append(rows, fmt.Sprintf("%s in %d at %v: %s%s", r.Ph, r.Pid, r.Ts, r.Name, string(r.Args)))
		}
	}
	return rows
}

func TestEventsBecomeTheViewersRecords(t *testing.T) {
	fields := []trace.Field{
		{Name: "tag", Type: "int", Value: "7"},
		{Name: "id", Type: "string", Value: "7"},
		{Name: "size", Type: "double", Value: "many"},
	}
	tests := []struct {
		name   string
		events []trace.Event
		want   []string
	}{
		{
			name:   "a state is a slice, in microseconds",
			events: []trace.Event{state(trace.PushState, 1.5e-6, "MPI_Send"), state(trace.PopState, 0.002, "")},
			want:   []string{"B in 1 at 1.5: MPI_Send", "E in 1 at 2000: MPI_Send"},
		},
		{
			name:   "a state without an end says so",
			events: []trace.Event{state(trace.PushState, 0, "MPI_Recv")},
			want:   []string{"B in 1 at 0: MPI_Recv", `E in 1 at 0: MPI_Recv{"unpaired":"it has no end"}`},
		},
		{
			name:   "only numeric fields are numbers, and any text is escaped",
			events: []trace.Event{state(trace.SetState, 0, "\"\\\t", fields...)},
			want:   []string{"B in 1 at 0: \"\\\t" + `{"tag":7,"id":"7","size":"many"}`, "E in 1 at 0: \"\\\t"},
		},
		{
			name:   "a link is a flow between two slices",
			events: []trace.Event{half(trace.StartLink, 1e-6, rank0), half(trace.EndLink, 2e-6, rank1)},
			want:   []string{"X in 1 at 1: send m", "s in 1 at 1: m", "X in 2 at 2: receive m", "f in 2 at 2: m"},
		},
		{
			name:   "a link that goes back in time is turned round",
			events: []trace.Event{half(trace.StartLink, 2e-6, rank0), half(trace.EndLink, 1e-6, rank1)},
			want: []string{
				"X in 2 at 1: receive m (backward)",
				"s in 2 at 1: m (backward)",
				"X in 1 at 2: send m (backward)",
				"f in 1 at 2: m (backward)",
			},
		},
		{
			name:   "half a link is an instant",
			events: []trace.Event{half(trace.StartLink, 0, rank1)},
			want:   []string{"i in 2 at 0: unpaired: m with key k leaves rank-1 at 0, and never arrives"},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var document bytes.Buffer
			writer := NewWriter(&document, ignore)
			createRanks(t, writer)
			write(t, writer, test.events...)
			if err := writer.Close(); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, describe(t, document.Bytes())); diff != "" {
				t.Errorf("records (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAFileIsAValidDocumentAfterEachFlush(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "trace.json"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	expectAfter := func(step func() error, want ...string) {
		t.Helper()
		if err := step(); err != nil {
			t.Fatal(err)
		}
		document, err := os.ReadFile(file.Name())
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, describe(t, document)); diff != "" {
			t.Errorf("records (-want +got):\n%s", diff)
		}
	}

	writer := NewWriter(file, ignore)
	createRanks(t, writer)
	write(t, writer, state(trace.PushState, 0, "MPI_Recv"))
	expectAfter(writer.Flush, "B in 1 at 0: MPI_Recv")
	write(t, writer, state(trace.PopState, 0, ""))
	expectAfter(writer.Flush, "B in 1 at 0: MPI_Recv", "E in 1 at 0: MPI_Recv")
	expectAfter(writer.Close, "B in 1 at 0: MPI_Recv", "E in 1 at 0: MPI_Recv")
}
