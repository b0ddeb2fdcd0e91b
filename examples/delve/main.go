// Command delve attaches Delve to a Go program, runs it to a breakpoint, and
// prints its OpenMP teams and MPI queues through Delve's access to it.
//
//	CC=mpicc go build -tags mpi ./examples/delve/solver
//	mpirun -n 2 ./solver &
//	go run ./examples/delve PID main.step
package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"os"
	"strconv"

	"github.com/go-delve/delve/pkg/proc"
	"github.com/go-delve/delve/pkg/proc/native"

	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/mpi"
	"github.com/rankscope/rankscope/pkg/target/delve"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: delve PID FUNCTION")
	}
	pid, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := debug(pid, os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func debug(pid int, function string) (err error) {
	group, err := native.Attach(pid, nil, nil)
	if err != nil {
		return err
	}
	defer func() {
		const kill = false
		err = errors.Join(err, group.Detach(kill))
	}()
	process := group.Selected
	if err := setBreakpoint(process, function); err != nil {
		return err
	}
	if err := group.Continue(); err != nil {
		return err
	}
	fmt.Printf("tid %d is at %s\n", process.CurrentThread().ThreadID(), function)
	return inspect.Read(context.Background(), delve.FromTarget(process), func(view *inspect.View) error {
		return errors.Join(printTeams(view), printQueues(view))
	})
}

func setBreakpoint(process *proc.Target, function string) error {
	addresses, err := proc.FindFunctionLocation(process, function, 0)
	if err != nil {
		return err
	}
	const id = 1
	_, err = process.SetBreakpoint(id, addresses[0], proc.UserBreakpoint, nil)
	return err
}

func printTeams(view *inspect.View) error {
	runtime, err := view.OpenMP()
	if err != nil {
		return err
	}
	for region, err := range runtime.Regions() {
		if err != nil {
			return err
		}
		fmt.Printf("team of %d at level %d\n", len(region.Members), region.Level)
		for number, member := range region.Members {
			// A thread is listed only under its innermost team.
			thread, known := runtime.Thread(member.OSThread)
			if known && thread.Region == region.ID {
				fmt.Printf("  thread %d: %s\n", number, thread.State)
			}
		}
	}
	return nil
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
			fmt.Printf("%s on %s: peer %v, tag %v, %v bytes\n", op.Kind, comm.Name, op.PeerWorld, op.Tag, op.Bytes)
		}
	}
	return nil
}
