package live_test

import (
	"context"
	"fmt"
	"log"
	"os/exec"

	"github.com/rankscope/rankscope/pkg/target/live"
)

func ExampleProcess_WhileStopped() {
	child := exec.Command("sleep", "60")
	if err := child.Start(); err != nil {
		log.Fatal(err)
	}
	defer func() {
		_ = child.Process.Kill()
		_ = child.Wait()
	}()

	process, err := live.Open(child.Process.Pid)
	if err != nil {
		log.Fatal(err)
	}
	err = process.WhileStopped(context.Background(), func() error {
		threads, err := process.Threads()
		fmt.Println(len(threads), "thread with", len(threads[0].Registers.General), "registers")
		return err
	})
	fmt.Println(err)
	// Output:
	// 1 thread with 16 registers
	// <nil>
}
