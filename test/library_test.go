package test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const otherModule = `module example.org/tool
go 1.26.0
require github.com/rankscope/rankscope v0.0.0
replace github.com/rankscope/rankscope => %q
`

func TestAnotherModuleBuildsTheREADMEsExample(t *testing.T) {
	root := testjob.Source("..")
	_, example, _ := strings.Cut(readFile(t, root+"/README.md"), "```go\n")
	example, _, _ = strings.Cut(example, "```")
	dir := t.TempDir()
	writeFile(t, dir, "main.go", example)
	writeFile(t, dir, "go.mod", fmt.Sprintf(otherModule, root))
	writeFile(t, dir, "go.sum", readFile(t, root+"/go.sum"))
	shell(t, dir, "CGO_ENABLED=0 go build -mod=mod -buildvcs=false -o tool")

	job := cases.Find(t, "queues").StartOn(t, testjob.Debian())
	r := run(t, dir+"/tool", strconv.Itoa(job.PIDs[0]))
	same(t, "output", "MPI_COMM_WORLD 1 11\nMPI_COMM_WORLD 1 30\nreversed 2 12\nreversed any any\n", r.stdout+r.stderr)
}
