package mpi_test

import (
	"fmt"

	"github.com/rankscope/rankscope/pkg/mpi"
)

func ExampleGroup() {
	var column mpi.Group
	for _, world := range []mpi.Value{1, 5, 9, 13} {
		column.Append(world)
	}
	fmt.Println(column.Size(), column.WorldRank(2), column.WorldRank(mpi.Any), column.WorldRank(4), len(column.Runs))
	// Output: 4 9 any ? 1
}
