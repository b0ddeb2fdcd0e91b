package test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestAnotherModuleBuildsTheREADMEsExample(t *testing.T) {
	root := testjob.Source("..")
	_, example, _ := strings.Cut(readFile(t, root+"/README.md"), "```go\n")
	example, _, _ = strings.Cut(example, "```")
	dir := t.TempDir()
	writeFile(t, dir, "main.go", example)
	// In a workspace our packages need not be compiled again.
	shell(t, dir, `
		go mod init example.org/tool
		go work init . "$1"
		CGO_ENABLED=0 go build -buildvcs=false -o tool`, root)

	job := cases.Find(t, "queues").StartOn(t, testjob.Debian())
	r := run(t, dir+"/tool", strconv.Itoa(job.PIDs[0]))
	same(t, "output", "MPI_COMM_WORLD 1 11\nMPI_COMM_WORLD 1 30\nreversed 2 12\nreversed any any\n", r.stdout+r.stderr)
}
