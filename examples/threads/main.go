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
	pid, err := strconv.Atoi(os.Args[len(os.Args)-1])
	if err != nil {
		log.Fatal("usage: threads PID")
	}
	runtime, err := read(pid)
	if err == nil {
		err = dump(runtime)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func read(pid int) (runtime ompd.Runtime, err error) {
	running, err := live.Open(pid)
	if err != nil {
		return nil, err
	}
	inspector := inspect.New(inspect.Options{})
	defer func() { _ = inspector.Close() }()
	process, err := inspector.Open(running)
	if err != nil {
		return nil, err
	}
	err = running.WhileStopped(context.Background(), func() error {
		process.Refresh()
		runtime, err = process.OpenMP()
		return err
	})
	return runtime, err
}

func dump(runtime ompd.Runtime) error {
	for thread, err := range runtime.Threads() {
		if err != nil {
			return err
		}
		fmt.Printf("tid %d: %s\n", thread.OSThread, thread.State)
		if region, ok := runtime.Region(thread.Region); ok {
			fmt.Printf("  thread %d of %d at level %d\n", thread.Number, len(region.Members), region.Level)
		}
	}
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
