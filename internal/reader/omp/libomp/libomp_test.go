package libomp

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
)

func open(t *testing.T, build testjob.OpenMP, given ...layout.Table) *runtime {
	img, _ := testjob.Image(t, testjob.RunAlone(t, nil, build.Compile(t, "openmp/report.c"), "tasks").PIDs[0])
	symbol, _ := img.Lookup("GOMP_parallel")
	opened, _ := Open(reader.Process{Image: img, Layouts: &resolve.Sources{Given: given}}, symbol.Module)
	if _, err := opened.Layouts(); err != nil {
		t.Fatal(err)
	}
	return opened.(*runtime)
}

func TestTheTableOfAStrippedBuildEqualsThatFoundBySymbol(t *testing.T) {
	for _, version := range []string{"13", "23"} {
		t.Run(version, func(t *testing.T) {
			named, stripped := open(t, testjob.Libomp(version, "gcc")), open(t, testjob.Libomp(version, "gcc").Strip())
			entries := stripped.resolved.Entries().Entries
			if diff := cmp.Diff(named.resolved.Entries().Entries, entries); diff != "" || entries["kmp_base_team_t.t_level"].Source != layout.FromRuntime {
				t.Errorf("the tables differ, or are not the runtime's: %s", diff)
			}
			if !stripped.fields.Thread.Barriers.Present || !stripped.fields.TaskTeam.Queues.Present {
				t.Error("the barriers or the queues were not derived")
			}
		})
	}
}

func TestTheLayoutOfAnotherReleaseIsRefused(t *testing.T) {
	old := open(t, testjob.Libomp("13", "gcc")).resolved.Table()
	if r := open(t, testjob.Libomp("23", "gcc"), old); len(r.resolved.Refused) != 1 {
		t.Errorf("the refusals are %v", r.resolved.Refused)
	}
}
