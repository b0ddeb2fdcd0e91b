// Package test runs the real rankscope binary on real jobs.
//
// A test waits for the job to reach a state, and then asks once. It never asks
// again because it did not like the answer.
package test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// Programs that several files use.
const (
	ringSource     = "hangs/mpi/recv_ring.c"
	queuesSource   = "hangs/mpi/queues.c"
	healthySource  = "hangs/mpi/healthy.c"
	mishapsSource  = "mpi/mishaps.c"
	mpiWaitsSource = "mpi/waits.c"
	ompWaitsSource = "openmp/waits.c"
	reportSource   = "openmp/report.c"
	phasesSource   = "trace/phases.c"
)

// The exit statuses of the manual.
const (
	statusFailed    = 1
	statusUsage     = 2
	statusDeadlock  = 3
	statusNoVerdict = 4
)

// scratch holds what all tests share, such as the binary.
var scratch string

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		fmt.Println("These tests start real jobs, and are not part of the quick tier.")
		return
	}
	var err error
	scratch, err = os.MkdirTemp("", "rankscope-test")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	m.Run()
}

// built returns the path of one of the project's commands.
func built(t testing.TB, pkg string) string {
	t.Helper()
	path, err := testjob.Binary(scratch, pkg)
	must(t, err)
	return path
}

// binary returns the path of rankscope.
func binary(t testing.TB) string { return built(t, "cmd/rankscope") }

func shippedSnapshot() string { return testjob.Source("../examples/halo.snapshot") }

type result struct {
	stdout string
	stderr string
	status int
}

// warnings leaves out the one that only a core of libraries without build ids gets.
func (r result) warnings() string {
	return strings.Join(without(slices.Collect(strings.Lines(r.stderr)), "no build id in "), "")
}

func execute(t testing.TB, command *exec.Cmd) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout = &stdout
	command.Stderr = &stderr
	// The user's own stored layouts must not help.
	emptyStore := []string{"XDG_DATA_HOME=" + filepath.Join(scratch, "data")}
	command.Env = slices.Concat(command.Environ(), testjob.Compilers(), testjob.Loopback(), emptyStore)
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
	}
	return result{stdout: stdout.String(), stderr: stderr.String(), status: command.ProcessState.ExitCode()}
}

// run executes a command line.
func run(t testing.TB, words ...string) result {
	t.Helper()
	return execute(t, exec.Command(words[0], words[1:]...))
}

func rankscope(t testing.TB, args ...string) result {
	t.Helper()
	return execute(t, exec.Command(binary(t), args...))
}

// capped runs rankscope with little processor time and private memory.
func capped(t testing.TB, args ...string) result {
	const script = `ulimit -t 10; ulimit -d 1000000; exec "$@"`
	return run(t, append([]string{"sh", "-c", script, "sh", binary(t)}, args...)...)
}

// shell runs a script in a folder, with arguments. It must succeed.
func shell(t testing.TB, dir, script string, args ...string) string {
	t.Helper()
	command := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	command.Dir = dir
	r := execute(t, command)
	if r.status != 0 {
		t.Fatalf("%s: status %d\n%s%s", script, r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

// capture saves a snapshot, and returns its path.
func capture(t testing.TB, args ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved")
	r := rankscope(t, append([]string{"capture", "-o", path}, args...)...)
	if r.status != 0 {
		t.Fatalf("capture gave status %d:\n%s", r.status, r.stderr)
	}
	return path
}

// ask runs a command for its JSON document.
func ask[T any](t testing.TB, args ...string) (T, result) {
	t.Helper()
	r := rankscope(t, append(args, "--format", "json")...)
	return decode[T](t, r), r
}

func decode[T any](t testing.TB, r result) T {
	t.Helper()
	var document T
	err := json.Unmarshal([]byte(r.stdout), &document)
	if err != nil || !strings.Contains(r.stdout, `"schema": 1`) {
		t.Fatalf("rankscope gave status %d and no document (%v):\n%s%s", r.status, err, r.stdout, r.stderr)
	}
	return document
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// writeFile makes a file that can also be run, and returns its path.
func writeFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}
