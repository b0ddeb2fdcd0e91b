package core_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/rankscope/rankscope/pkg/target/core"
)

func Example() {
	file, err := core.Open("core.41880")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	threads, _ := file.Threads()
	fmt.Println(file.Describe().Command, "had", len(threads), "threads")
}

func ExampleOpen_somethingElse() {
	_, err := core.Open("example_test.go")
	fmt.Println(errors.Is(err, core.ErrNotCore))
	// Output: true
}
