// Command queues prints the message queues in one rank's core file, through the library.
//
//	go run ./examples/queues core.41880
package main

import (
	"context"
	"fmt"
	"iter"
	"log"
	"os"

	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target/core"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: queues CORE")
	}
	file, err := core.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := inspect.Read(context.Background(), file, printQueues); err != nil {
		log.Fatal(err)
	}
}

func printQueues(view *inspect.View) error {
	library, err := view.MPI()
	if err != nil {
		return err
	}
	for comm, err := range library.Communicators() {
		if err != nil {
			return err
		}
		fmt.Printf("%s: rank %d of %d\n", comm.Name, comm.Rank, comm.Local.Size())
		if err := printOperations(library, comm); err != nil {
			return err
		}
	}
	return nil
}

func printOperations(library mpi.Library, comm mpi.Communicator) error {
	queues := []iter.Seq2[mpi.Operation, error]{
		library.Sends(comm),
		library.Receives(comm),
		library.Unexpected(comm),
	}
	for _, queue := range queues {
		for op, err := range queue {
			if err != nil {
				return err
			}
			fmt.Printf("  %s: peer %v, tag %v, %v bytes, %s\n", op.Kind, op.PeerWorld, op.Tag, op.Bytes, op.Status)
		}
	}
	return nil
}
