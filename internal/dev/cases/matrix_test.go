package cases

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func eachMatrix(t *testing.T, test func(t *testing.T, m Matrix, list []Case)) {
	t.Run("mpi", func(t *testing.T) { test(t, ReadMatrix(t, "mpi.txt"), OfMPI(t)) })
	t.Run("threads", func(t *testing.T) { test(t, ReadMatrix(t, "threads.txt"), OfThreads(t)) })
}

func TestEveryCaseHasOneRow(t *testing.T) {
	eachMatrix(t, func(t *testing.T, m Matrix, list []Case) {
		var names []string
		for _, c := range list {
			names = append(names, c.Name)
		}
		slices.Sort(names)
		if diff := cmp.Diff(names, slices.Sorted(maps.Keys(m.Rows))); diff != "" {
			t.Errorf("-cases +rows:\n%s", diff)
		}
	})
}

func TestEveryRuntimeHasAColumn(t *testing.T) {
	for _, name := range []string{"RANKSCOPE_TEST_ALL", "RANKSCOPE_TEST_OPENMPI", "RANKSCOPE_TEST_OPENMP"} {
		t.Setenv(name, "")
	}
	var installed []string
	for _, build := range append(testjob.MPIs(), testjob.OverLibfabric()...) {
		installed = append(installed, build.Name)
	}
	for _, build := range testjob.OpenMPs() {
		installed = append(installed, build.Name)
	}
	columns := append(ReadMatrix(t, "mpi.txt").Runtimes, ReadMatrix(t, "threads.txt").Runtimes...)
	if diff := cmp.Diff(installed, columns); diff != "" {
		t.Errorf("-runtimes +columns:\n%s", diff)
	}
}

// A twin differs from its deadlock in the verdict, which the golden files hold, more than in what is read.
func TestMakeTestRunsEveryHangAndEveryRuntime(t *testing.T) {
	t.Setenv("RANKSCOPE_TEST_ALL", "")
	eachMatrix(t, func(t *testing.T, m Matrix, list []Case) {
		for _, c := range list {
			isRun := slices.ContainsFunc(m.Runtimes, func(runtime string) bool { return m.Plan(c, runtime).Run })
			if !isRun && !c.Twin {
				t.Errorf("no runtime runs %s", c.Name)
			}
		}
		for _, runtime := range m.Runtimes {
			if !slices.ContainsFunc(list, func(c Case) bool { return m.Plan(c, runtime).Run }) {
				t.Errorf("%s runs no case", runtime)
			}
		}
	})
}
