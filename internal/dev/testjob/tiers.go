// Package testjob builds and runs real parallel jobs for tests and benchmarks.
package testjob

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"testing"
)

// Exhaustive reports whether soaks and the full cross product are wanted, as in `make test-all`.
func Exhaustive() bool { return os.Getenv("RANKSCOPE_TEST_ALL") != "" }

// Rounds gives few, unless soaks are wanted.
func Rounds(few, many int) int {
	if Exhaustive() {
		return many
	}
	return few
}

// Tiered gives the items of `make test` and, if all are wanted, the others too.
func Tiered[T any](always []T, onlyExhaustive ...T) []T {
	if Exhaustive() {
		return append(always, onlyExhaustive...)
	}
	return always
}

// OnlyExhaustive leaves a test to `make test-all`.
func OnlyExhaustive(t testing.TB) {
	t.Helper()
	if !Exhaustive() {
		t.Skip("only `make test-all` runs it")
	}
}

// Slow leaves a test out of `make quick`. Whatever here needs a tool or starts a job calls it.
func Slow(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it is not part of the quick tier")
	}
}

// Need skips the test unless the programs are installed.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	Slow(t)
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Skip(t, program+" is not installed")
		}
	}
}

var announced sync.Map

// Skip passes over a test that needs something missing, and says so. In CI that
// is a failure: a green run must mean that everything ran.
func Skip(t testing.TB, missing string) {
	t.Helper()
	Slow(t)
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must not skip: %s", missing)
	}
	_, repeated := announced.LoadOrStore(missing, true)
	if !repeated && !testing.Verbose() {
		announce(fmt.Sprintf("skipping some tests: %s (`make test` installs what it can)\n", missing))
	}
	t.Skip(missing)
}

// announce writes to the go command's own standard error, because it hides the
// output of a package that passes.
func announce(text string) {
	parent, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", os.Getppid()), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return
	}
	_, _ = parent.WriteString(text)
	_ = parent.Close()
}
