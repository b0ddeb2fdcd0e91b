package trace_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/paje"
)

func Example() {
	// Any Writer takes events. This one makes a Paje file of a call that never returns.
	var file strings.Builder
	root := trace.NewRoot()
	ranks := &trace.Type{Kind: trace.DefineContainerType, Name: "rank", Parent: root.Type}
	calls := &trace.Type{Kind: trace.DefineStateType, Name: "call", Parent: ranks}
	rank := &trace.Container{Name: "rank-0", Type: ranks, Parent: root}
	writer := paje.NewWriter(&file, func(trace.Problem) {})
	events := []trace.Event{
		{Kind: trace.DefineContainerType, Type: ranks},
		{Kind: trace.DefineStateType, Type: calls},
		{Kind: trace.CreateContainer, Type: ranks, Container: rank},
		{Kind: trace.PushState, Time: 1.5, Type: calls, Container: rank, Value: "MPI_Recv"},
		{Kind: trace.DestroyContainer, Time: 4, Type: ranks, Container: rank},
	}
	for _, event := range events {
		if err := writer.Write(&event); err != nil {
			log.Fatal(err)
		}
	}
	if err := writer.Close(); err != nil {
		log.Fatal(err)
	}

	report := func(p trace.Problem) { fmt.Println(p.Severity+":", p.Text) }
	printState := func(s *trace.Span) {
		if s.Type.Kind == trace.DefineStateType {
			fmt.Println(s)
		}
	}
	reader := paje.NewReader(strings.NewReader(file.String()), report)
	pairer := trace.NewPairer(printState, report)
	if err := trace.Copy(context.Background(), pairer, reader); err != nil {
		log.Fatal(err)
	}
	// Output:
	// unpaired: MPI_Recv starts at 1.5 in "rank-0", and has no end
	// MPI_Recv in rank-0 from 1.5 to 4
}
