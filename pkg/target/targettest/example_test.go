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
	dir, _ := os.MkdirTemp("", "targettest")
	defer func() { _ = os.RemoveAll(dir) }()
	compiler := exec.Command("cc", "-pthread", "-x", "c", "-o", filepath.Join(dir, "program"), "-")
	if compiler.Stdin = strings.NewReader(targettest.Program()); compiler.Run() != nil {
		log.Fatal("the program does not compile")
	}
	program := exec.Command(filepath.Join(dir, "program"))
	output, _ := program.StdoutPipe()
	if err := program.Start(); err != nil {
		log.Fatal(err)
	}
	defer func() { _, _ = program.Process.Kill(), program.Wait() }()
	_, _ = output.Read(make([]byte, 1))

	// Your own target goes here.
	process, err := live.Open(program.Process.Pid)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(targettest.Check(context.Background(), process))
	// Output: <nil>
}
