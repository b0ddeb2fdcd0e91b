package dlog_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"log"

	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/dlog"
)

func ExampleNewReader() {
	type intervalRecord struct {
		Type, Length      int32
		Time              float64
		Rank, _, State, _ int32
		Start, End        float64
	}
	// Rank 3 was in state 7 from 1.5 s to 2 s.
	record := intervalRecord{Type: 2, Length: 48, Rank: 3, State: 7, Start: 1.5, End: 2}
	var file bytes.Buffer
	if err := binary.Write(&file, binary.BigEndian, record); err != nil {
		log.Fatal(err)
	}

	report := func(p trace.Problem) { log.Print(p) }
	reader, err := dlog.NewReader(&file, report)
	if err != nil {
		log.Fatal(err)
	}
	printState := func(s *trace.Span) {
		if s.Type.Kind == trace.DefineStateType {
			fmt.Println(s)
		}
	}
	if err := trace.Copy(context.Background(), trace.NewPairer(printState, report), reader); err != nil {
		log.Fatal(err)
	}
	// Output: state 7 in rank-3 from 1.5 to 2
}
