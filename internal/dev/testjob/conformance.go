package testjob

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rankscope/rankscope/pkg/target/targettest"
)

// RunConformance starts the program that package targettest expects.
func RunConformance(t testing.TB, flags ...string) *Job {
	t.Helper()
	Need(t, "gcc")
	program := filepath.Join(t.TempDir(), "program")
	source := program + ".c"
	check(t, os.WriteFile(source, []byte(targettest.Program()), 0o600))
	run(t, exec.Command("gcc", append([]string{"-g", "-pthread", "-o", program, source}, flags...)...))
	return RunBelowShell(t, nil, program)
}
