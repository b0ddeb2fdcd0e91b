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
			if err := printUnexpected(library, comm); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

func printUnexpected(library mpi.Library, comm mpi.Communicator) error {
	for message, err := range library.Unexpected(comm) {
		switch {
		case errors.Is(err, mpi.ErrPartial), errors.Is(err, mpi.ErrUnsupported):
			fmt.Println(comm.Name, "may have more:", err)
		case err != nil:
			return err
		default:
			fmt.Println(comm.Name, message.PeerWorld, message.Tag)
		}
	}
	return nil
}
