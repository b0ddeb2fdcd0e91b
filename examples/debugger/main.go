//go:build linux && amd64

// Command debugger is the smallest debugger that embeds rankscope. It attaches to processes by itself, and prints
// their stacks and why they hang.
//
//	debugger PID...
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/render"
)

func main() {
	// The kernel detaches from the processes when this thread ends.
	runtime.LockOSThread()
	if err := run(context.Background(), os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, pids []string) error {
	var members []inspect.Member
	for _, word := range pids {
		pid, err := strconv.Atoi(word)
		if err != nil {
			return err
		}
		process, err := attach(pid)
		if err != nil {
			return err
		}
		if err := inspect.Read(ctx, process, printStacks); err != nil {
			return err
		}
		members = append(members, inspect.Member{Target: process})
	}

	inspector := inspect.New(inspect.Options{})
	defer func() { _ = inspector.Close() }()
	job, err := inspector.Capture(ctx, members)
	if err != nil {
		return err
	}
	return render.Why(os.Stdout, job, diagnose.Explain(job), render.Options{})
}

func printStacks(view *inspect.View) error {
	for thread, err := range view.Stacks() {
		if err != nil {
			return err
		}
		fmt.Printf("thread %d: %d frames, %v\n", thread.Thread, len(thread.Stack.Frames), thread.Stack.UserLine())
	}
	fmt.Println()
	return nil
}
