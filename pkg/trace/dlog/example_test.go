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
	// This is one record: rank 3 was in state 7 from 1.5 s to 2 s.
	file, _ := binary.Append(nil, binary.BigEndian, struct {
		Type, Length      int32
		Time              float64
		Rank, _, State, _ int32
		Start, End        float64
	}{Type: 2, Length: 48, Rank: 3, State: 7, Start: 1.5, End: 2})
	report := func(p trace.Problem) { log.Print(p) }
	reader, err := dlog.NewReader(bytes.NewReader(file), report)
	if err == nil {
		err = trace.Copy(context.Background(), trace.NewPairer(func(s *trace.Span) {
			if s.Value != "" {
				fmt.Println(s)
			}
		}, report), reader)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output: state 7 in rank-3 from 1.5 to 2
}
