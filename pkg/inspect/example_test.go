package inspect_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"

	"github.com/rankscope/rankscope/pkg/diagnose"
	"github.com/rankscope/rankscope/pkg/inspect"
	"github.com/rankscope/rankscope/pkg/target/core"
	"github.com/rankscope/rankscope/pkg/target/live"
)

func ExampleRead() {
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
	err = inspect.Read(context.Background(), process, func(view *inspect.View) error {
		_, err := view.MPI()
		return err
	})
	fmt.Println(errors.Is(err, inspect.ErrNoMPI))
	// Output: true
}

func ExampleInspector_Capture() {
	inspector := inspect.New(inspect.Options{})
	defer func() { _ = inspector.Close() }()
	var members []inspect.Member
	for _, path := range []string{"core.41880", "core.41881"} {
		file, err := core.Open(path)
		if err != nil {
			log.Fatal(err)
		}
		defer func() { _ = file.Close() }()
		members = append(members, inspect.Member{Target: file})
	}
	job, err := inspector.Capture(context.Background(), members)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(diagnose.Explain(job).Verdict)
}
