package ompd_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target/live"
)

func ExampleRuntime() {
	process, err := live.Open(41880)
	if err != nil {
		log.Fatal(err)
	}
	// The runtime is read at once, so the process need not stay stopped.
	var runtime ompd.Runtime
	err = inspect.Read(context.Background(), process, func(view *inspect.View) (err error) {
		runtime, err = view.OpenMP()
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	for lock, err := range runtime.Locks() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(lock.Waiters, "wait for the", lock.Kind.Noun(), lock.Name, "that", lock.Owner, "holds")
	}
}

func ExampleSchedule() {
	fmt.Println(ompd.Schedule{Kind: "dynamic", Monotonic: true, Chunk: 4})
	// Output: monotonic:dynamic,4
}
