// Command queues prints the message queues in one rank's core file, through the library.
//
//	go run ./examples/queues core.41880
package main

import (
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
	if err := dump(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func dump(path string) error {
	file, err := core.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	inspector := inspect.New(inspect.Options{})
	defer func() { _ = inspector.Close() }()

	process, err := inspector.Open(file)
	if err != nil {
		return err
	}
	library, err := process.MPI()
	if err != nil {
		return err
	}
	for comm, err := range library.Communicators() {
		if err != nil {
			return err
		}
		fmt.Printf("%s: rank %d of %d\n", comm.Name, comm.Rank, comm.Local.Size())
		for _, queue := range []iter.Seq2[mpi.Operation, error]{library.Sends(comm), library.Receives(comm), library.Unexpected(comm)} {
			for op, err := range queue {
				if err != nil {
					return err
				}
				fmt.Printf("  %s: peer %v, tag %v, %v bytes, %s\n", op.Kind, op.PeerWorld, op.Tag, op.Bytes, op.Status)
			}
		}
	}
	return nil
}
