package targettest_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rankscope/rankscope/pkg/target/live"
	"github.com/rankscope/rankscope/pkg/target/targettest"
)

func ExampleCheck() {
	dir, err := os.MkdirTemp("", "targettest")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "program")
	compiler := exec.Command("cc", "-pthread", "-x", "c", "-o", path, "-")
	compiler.Stdin = strings.NewReader(targettest.Program())
	if err := compiler.Run(); err != nil {
		log.Fatal(err)
	}

	program := exec.Command(path)
	output, err := program.StdoutPipe()
	if err != nil {
		log.Fatal(err)
	}
	if err := program.Start(); err != nil {
		log.Fatal(err)
	}
	defer func() {
		_ = program.Process.Kill()
		_ = program.Wait()
	}()
	// The program is ready once it has printed something.
	if _, err := output.Read(make([]byte, 1)); err != nil {
		log.Fatal(err)
	}

	// Your own target goes here.
	process, err := live.Open(program.Process.Pid)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(targettest.Check(context.Background(), process))
	// Output: <nil>
}
