// Command threads prints the OpenMP threads and tasks of a running process, through the library.
//
//	go run ./examples/threads 41880
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target/live"
)

func main() {
	log.SetFlags(0)
	const usage = "usage: threads PID"
	if len(os.Args) != 2 {
		log.Fatal(usage)
	}
	pid, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(usage)
	}
	process, err := live.Open(pid)
	if err != nil {
		log.Fatal(err)
	}
	if err := inspect.Read(context.Background(), process, printOpenMP); err != nil {
		log.Fatal(err)
	}
}

func printOpenMP(view *inspect.View) error {
	runtime, err := view.OpenMP()
	if err != nil {
		return err
	}
	if err := printThreads(runtime); err != nil {
		return err
	}
	return printExplicitTasks(runtime)
}

func printThreads(runtime ompd.Runtime) error {
	for thread, err := range runtime.Threads() {
		if err != nil {
			return err
		}
		fmt.Printf("tid %d: %s\n", thread.OSThread, thread.State)
		if region, ok := runtime.Region(thread.Region); ok {
			fmt.Printf("  thread %d of %d at level %d\n", thread.Number, len(region.Members), region.Level)
		}
	}
	return nil
}

func printExplicitTasks(runtime ompd.Runtime) error {
	for task, err := range runtime.Tasks() {
		if err != nil {
			return err
		}
		if task.Explicit {
			fmt.Printf("task %d from line %d: %s\n", task.ID, task.Code.Line, task.Status)
		}
	}
	return nil
}
