package mpi_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target/live"
)

func ExampleLibrary() {
	process, err := live.Open(41880)
	if err != nil {
		log.Fatal(err)
	}
	err = inspect.Read(context.Background(), process, func(view *inspect.View) error {
		library, err := view.MPI()
		if err != nil {
			return err
		}
		for comm, err := range library.Communicators() {
			if err != nil {
				return err
			}
			for message, err := range library.Unexpected(comm) {
				if errors.Is(err, mpi.ErrPartial) || errors.Is(err, mpi.ErrUnsupported) {
					fmt.Println(comm.Name, "may have more:", err)
				} else if err != nil {
					return err
				} else {
					fmt.Println(comm.Name, message.PeerWorld, message.Tag)
				}
			}
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleGroup() {
	var column mpi.Group
	for _, world := range []mpi.Value{1, 5, 9, 13} {
		column.Append(world)
	}
	fmt.Println(column.Size(), column.WorldRank(2), column.WorldRank(mpi.Any), column.WorldRank(4), len(column.Runs))
	// Output: 4 9 any ? 1
}
