package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestAnotherModuleBuildsTheREADMEsExample(t *testing.T) {
	root, dir := testjob.Source(".."), t.TempDir()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(root, name))
		must(t, err)
		return string(text)
	}
	_, example, _ := strings.Cut(read("README.md"), "```go\n")
	example, _, _ = strings.Cut(example, "```")
	const module = "github.com/rankscope/rankscope"
	for name, text := range map[string]string{
		"main.go": example, "go.sum": read("go.sum"),
		"go.mod": fmt.Sprintf("module example.org/tool\ngo 1.26.0\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, root),
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	build := exec.Command("go", "build", "-mod=mod", "-buildvcs=false", "-o", "tool")
	if build.Dir = dir; execute(t, build).status != 0 {
		t.Fatal(build.Stderr)
	}
	job := testjob.Debian().Run(t, "hangs/mpi/queues.c", 3)
	testjob.Eventually(t, func() error {
		r := execute(t, exec.Command(filepath.Join(dir, "tool"), strconv.Itoa(job.PIDs[0])))
		return differ("MPI_COMM_WORLD 1 11\nMPI_COMM_WORLD 1 30\nreversed 2 12\nreversed any any\n", r.stdout+r.stderr)
	})
}
