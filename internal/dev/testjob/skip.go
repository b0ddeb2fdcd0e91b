// Package testjob builds and runs real parallel jobs for tests and benchmarks.
package testjob

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"
)

var announced sync.Map

// Skip passes over a test that needs something missing, and says so. In CI that
// is a failure: a green run must mean that everything ran.
func Skip(t testing.TB, missing string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must not skip: %s", missing)
	}
	if _, repeated := announced.LoadOrStore(missing, true); !repeated && !testing.Verbose() {
		announce(fmt.Sprintf("skipping some tests: %s (`make test` installs what it can)\n", missing))
	}
	t.Skip(missing)
}

// announce writes to the go command's own standard error, because it hides the
// output of a package that passes.
func announce(text string) {
	parent, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", os.Getppid()), os.O_WRONLY|os.O_APPEND, 0)
	if err == nil {
		_, _ = parent.WriteString(text)
		_ = parent.Close()
	}
}

// Need skips the test unless the programs are installed.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, program+" is not installed")
		}
	}
}

// Exhaustive reports whether soaks and the full cross product are wanted.
func Exhaustive() bool { return os.Getenv("RANKSCOPE_TEST_ALL") != "" }

// Eventually waits until check returns nil, and fails with its last error.
// RANKSCOPE_TEST_PATIENCE, such as 3s, makes a failure come sooner.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	patience, err := time.ParseDuration(os.Getenv("RANKSCOPE_TEST_PATIENCE"))
	if err != nil {
		patience = 90 * time.Second
	}
	for start, pause := time.Now(), 5*time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Since(start) > patience {
			t.Fatalf("still after %v: %v", patience, err)
		}
		time.Sleep(pause)
	}
}

// First gives the first n of some builds, unless all are wanted.
func First(n int, builds ...MPI) []MPI {
	if Exhaustive() {
		return builds
	}
	return builds[:n]
}

// Turns shares cases out among some runs, unless all are wanted. The function says whether the next case is this run's.
func Turns(run, runs int) func() bool {
	return func() bool {
		run++
		return Exhaustive() || run%runs == 0
	}
}

// Rounds gives few, unless soaks are wanted.
func Rounds(few, many int) int {
	if Exhaustive() {
		return many
	}
	return few
}
