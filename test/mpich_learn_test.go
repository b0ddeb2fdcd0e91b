package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// learnMisled runs `layout learn` with a wrapper that hides one value from it. It returns the table's path too.
func learnMisled(t *testing.T, build testjob.MPI, value string) (result, string) {
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nexec %q \"$@\" -Wl,-rpath,%q -D%s %q\n",
		build.Tool(t, "mpicc"), filepath.Join(build.Prefix, "lib"), value, testjob.Source("mpi/mislead_probe.c"))
	wrapper := writeFile(t, dir, "mpicc", script)
	must(t, os.Chmod(wrapper, 0o700))
	table := filepath.Join(dir, "table.json")
	launcher := build.Tool(t, "mpiexec")
	return rankscope(t, "layout", "learn", "--mpicc", wrapper, "--mpiexec", launcher, "-o", table), table
}

func TestAMemberThatCannotBeLearnedLosesOnlyWhatNeedsIt(t *testing.T) {
	testjob.OnlyExhaustive(t)
	t.Setenv(noBuiltInLayouts, "1")
	builds := testjob.Tiered([]testjob.MPI{testjob.MPICH("mpich-3.4.3")}, testjob.MPICH("mpich-4.1"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		tables := map[string]string{}
		for value, loss := range map[string]string{
			"NAME":   "the names of communicators: MPIR_Comm.name cannot be found",
			"BUFFER": "some buffers",
			"TAG":    "the queues of shared memory and of ch3",
		} {
			var learned result
			learned, tables[value] = learnMisled(t, build, value)
			same(t, "status", 0, learned.status)
			contains(t, learned.stderr, "does not give "+loss, "the rest of the layout is proved")
		}
		job := cases.Find(t, "queues").StartOn(t, build)
		with := func(value string) queuesDocument {
			document, _ := ask[queuesDocument](t, "queues", job.Target(), "--layout", tables[value])
			return document
		}

		unnamed := strings.NewReplacer("MPI_COMM_WORLD", "", "reversed", "")
		want := strings.Split(unnamed.Replace(strings.Join(knownQueues(), "\n")), "\n")
		must(t, differ(want, with("NAME").rows(brief)))

		must(t, differ(knownQueues(), with("BUFFER").rows(brief)))
		hasBuffer := func(row string) bool { return strings.Contains(row, " 0x") }
		same(t, "some operation has a buffer", false, slices.ContainsFunc(with("BUFFER").rows(full), hasBuffer))

		rows := with("TAG").rows(brief)
		isEntry := func(row string) bool { return !strings.HasSuffix(row, " partial") }
		same(t, "some entry is shown", false, slices.ContainsFunc(rows, isEntry))
		same(t, "the communicators are listed", true, slices.Contains(rows, "0 receives reversed partial"))
	})
}

func TestLearningThatFindsNoCommunicatorsSaysWhatStillWorks(t *testing.T) {
	testjob.OnlyExhaustive(t)
	learned, table := learnMisled(t, testjob.MPICH("mpich-3.4.3"), "REMOTE_GROUP")
	fails(t, learned, statusFailed, "no layout is saved")
	contains(t, learned.stderr, "cannot be found", "still work", "mpichversion")
	_, err := os.Stat(table)
	same(t, "the file is missing", true, os.IsNotExist(err))
}

func TestLearningRefusesAClosedLibrary(t *testing.T) {
	intel := testjob.Intel()
	headers := filepath.Join(testjob.Installed("mpich-4.0.3"), "include")
	script := fmt.Sprintf("#!/bin/sh\nexec gcc \"$@\" -I%q %q\n", headers, intel.Prefix+"/lib/libmpi.so.12")
	wrapper := writeFile(t, t.TempDir(), "mpicc", script)
	must(t, os.Chmod(wrapper, 0o700))
	_, env := intel.Command(t, testjob.Launch{Ranks: 1})
	learn := []string{binary(t), "layout", "learn", "--mpicc", wrapper, "--mpiexec", intel.Tool(t, "mpiexec")}
	fails(t, run(t, slices.Concat([]string{"env"}, env, learn)...), statusFailed, "Intel MPI is a closed library")
}
