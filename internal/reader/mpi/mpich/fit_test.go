package mpich

import (
	"maps"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// openStopped gives the second rank of a ring of receives, with its built-in table.
func openStopped(t *testing.T, build testjob.MPI) *library {
	job := build.Run(t, "hangs/mpi/recv_ring.c", 2)
	job.AwaitRest()
	job.Stop()
	img, _ := testjob.Image(t, job.PIDs[1])
	noThreads := func() ([]stack.Trace, error) { return nil, stack.ErrNoThreads }
	r, _ := recognize(reader.Process{Image: img, Layouts: &resolve.Sources{}, Traces: noThreads})
	if !r.search() || r.layout.Err != nil {
		t.Fatalf("the library cannot be read: %v", r.layout.Err)
	}
	return r
}

// Debian's 4.0.2 has ch4 and no symbols, and conda-forge's 4.0.3 has ch3. The learned table of each is the truth.
func TestATableIsFittedToAnotherDeviceOfItsSeries(t *testing.T) {
	for build, model := range map[string]string{"debian-mpich": "mpich-4.0.3", "mpich-4.0.3": "debian-mpich"} {
		t.Run(build, func(t *testing.T) {
			r := openStopped(t, testjob.MPICH(build))
			fitted := r.fitLayout([]layout.Table{builtInTable(t, "mpich-4.3"), builtInTable(t, model)})
			if fitted.Err != nil || !fitted.Fields.DeviceIsUnknown.Present {
				t.Fatalf("got %+v, %v", fitted.Fields, fitted.Err)
			}
			expectSamePlaces(t, builtInTable(t, build), fitted.Resolved.Entries())
			if r.fitLayout([]layout.Table{builtInTable(t, "mpich-4.3")}).Err == nil {
				t.Error("the table of another series is accepted")
			}
		})
	}
}

func expectSamePlaces(t *testing.T, learned, fitted layout.Table) {
	for _, name := range slices.Sorted(maps.Keys(fitted.Entries)) {
		got := fitted.Entries[name]
		want, isLearned := learned.Entries[name]
		if isLearned && (got.Offset != want.Offset || got.Size != want.Size || got.Value != want.Value) {
			t.Errorf("%s is fitted as %+v, and learned as %+v", name, got, want)
		}
	}
}

func TestAnotherReleaseOfASeriesNeedsNoLearning(t *testing.T) {
	builds := testjob.Tiered([]testjob.MPI{testjob.MPICH("debian-mpich")}, testjob.StandardABI(),
		testjob.MPICH("mpich-3.4.3"), testjob.MPICH("mpich-4.1"), testjob.MPICH("mpich-4.2"),
		testjob.MPICH("mpich-4.3"), testjob.MPICH("mpich-5.0"), testjob.MPICH("mvapich"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		r := openStopped(t, build)
		learnedLevel := r.learnedVariable(r.layout.Fields.ThreadLevel)
		learnedCounters := r.learnedVariable(r.layout.Fields.ActivityBlock)
		r.release.version += ".9"
		r.search()
		if r.layout.Err != nil || r.layout.Fields.ThreadLevel.Present {
			t.Fatalf("got %+v, %v", r.layout.Fields, r.layout.Err)
		}
		if found := r.threadLevelVariable(); found == 0 || learnedLevel != 0 && found != learnedLevel {
			t.Errorf("the thread level is found at %v, and learned at %v", found, learnedLevel)
		}
		if found := r.counterBlockVariable(); found != learnedCounters {
			t.Errorf("the counters are found at %v, and learned at %v", found, learnedCounters)
		}
		receives, err := reader.Collect(r.Receives(mpi.Communicator{Address: r.roots.world}))
		if err != nil || len(receives) != 1 || receives[0].Peer != 0 {
			t.Errorf("got %+v, %v", receives, err)
		}
	})
}
