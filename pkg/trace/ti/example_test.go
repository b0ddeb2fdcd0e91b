package ti_test

import (
	"context"
	"log"
	"os"

	"github.com/rankscope/rankscope/pkg/snapshot"
	"github.com/rankscope/rankscope/pkg/trace"
	"github.com/rankscope/rankscope/pkg/trace/ti"
)

func ExampleFromSnapshot() {
	s, err := snapshot.Load("../../../examples/halo.snapshot")
	if err != nil {
		log.Fatal(err)
	}
	report := func(p trace.Problem) { log.Print(p) }
	actions, err := ti.FromSnapshot(s, report)
	if err != nil {
		log.Fatal(err)
	}
	if err := trace.Copy(context.Background(), ti.NewWriter(os.Stdout, report), actions); err != nil {
		log.Fatal(err)
	}
	// Output:
	// 0 init
	// 0 send 1 3 1048576 6
	// 0 irecv 1 3 1048576 6
	// 0 isend 2 4 8 6
	// 0 isend 3 4 8 6
	// 0 waitall 3
	// 0 finalize
	// 1 init
	// 1 send 0 3 1048576 6
	// 1 recv 0 3 1048576 6
	// 1 finalize
	// 2 init
	// 2 recv 0 4 8 6
	// 2 finalize
	// 3 init
	// 3 recv 0 4 8 6
	// 3 finalize
}
