package test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// countedPackages are those whose work grows with the requests. A search that is hidden in package slices counts too.
const countedPackages = "./cmd/rankscope,./internal/reader/mpi/...,./internal/reader/transport/...," +
	"./pkg/inspect,./pkg/snapshot,./pkg/diagnose,slices"

// The steps are counted as for coverage, so that a busy machine changes nothing.
func TestTheStepsOfWhyAreLinearInWhatIsPending(t *testing.T) {
	if !testjob.Exhaustive() {
		t.Skip("it compiles the standard library anew, so only make test-all runs it")
	}
	// Each takes some hundred steps. One search through the others would add at least half of many.
	const few, many, limit = 8, 8000, 1500
	counting := filepath.Join(t.TempDir(), "rankscope")
	compile := exec.Command("go", "build", "-cover", "-covermode=atomic", "-coverpkg="+countedPackages,
		"-o", counting, "./cmd/rankscope")
	compile.Dir = ".."
	same(t, "the compiler's complaints", "", execute(t, compile).stderr)

	builds := []testjob.MPI{
		testjob.MPICH("debian-mpich"), testjob.MPICH("mpich-4.0.3"), testjob.MPICH("mpich-5.0"),
		testjob.Debian(), testjob.Debian().OverUCX(),
	}
	kinds := []string{"waitall", "waitany", "waitsome", "sends", "unexpected", "communicators", "collectives"}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		for _, kind := range kinds {
			t.Run(kind, func(t *testing.T) {
				base := stepsOfWhy(t, counting, stoppedWithManyPending(t, build, kind, few))
				steps := stepsOfWhy(t, counting, stoppedWithManyPending(t, build, kind, many))
				if each := (steps - base) / (many - few); each < 1 || each > limit {
					t.Errorf("each takes %d steps, and the limit is %d", each, limit)
				}
			})
		}
	})
}

// stepsOfWhy counts the blocks of statements that are run, and ends the job.
func stepsOfWhy(t *testing.T, counting string, job *testjob.Job) int {
	defer job.End()
	counters := t.TempDir()
	why := exec.Command(counting, "why", job.Target())
	why.Env = append(why.Environ(), "GOCOVERDIR="+counters)
	contains(t, execute(t, why).stdout, "STALLED")
	profile := execute(t, exec.Command("go", "tool", "covdata", "textfmt", "-i="+counters, "-o=/dev/stdout")).stdout
	steps := 0
	for line := range strings.Lines(strings.TrimPrefix(profile, "mode: atomic\n")) {
		fields := strings.Fields(line)
		count, err := strconv.Atoi(fields[len(fields)-1])
		must(t, err)
		steps += count
	}
	return steps
}
