package snapshot_test

import (
	"fmt"
	"log"

	"github.com/rankscope/rankscope/pkg/snapshot"
)

func ExampleLoad() {
	s, err := snapshot.Load("../../examples/halo.snapshot")
	if err != nil {
		log.Fatal(err)
	}
	for _, process := range s.Latest() {
		thread := process.Threads[0]
		fmt.Println(process.Rank, thread.Call.Name, s.Stacks[thread.Stack].Site.Function)
	}
	// Output:
	// 0 MPI_Send exchange_halo
	// 1 MPI_Send exchange_halo
	// 2 MPI_Recv main
	// 3 MPI_Recv main
}
