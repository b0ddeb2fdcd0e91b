package test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const noBuiltInLayouts = "RANKSCOPE_NO_BUILT_IN_LAYOUTS"

func TestQueuesOfMPICHAndUCXAreTheKnownTable(t *testing.T) {
	builds := testjob.Tiered(append(testjob.Uncounted(), testjob.MPICH("mpich-4.2"), testjob.StandardABI()),
		testjob.MPICH("mpich-4.1"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		job := build.Run(t, queuesSource, 3)
		expectRowsAtRest(t, knownQueues(), brief, job)
		job.Stop()
		expectRows(t, knownQueues(), brief, job.Target())
		if build.Name == "debian-mpich" || testjob.Exhaustive() {
			expectRows(t, knownQueues(), brief, job.Gcore())
		}
		expectRows(t, knownQueues(), brief, job.KernelCores())
	})
}

func TestMPICHsOwnTrafficOverUCXIsRead(t *testing.T) {
	c := cases.Find(t, "queues")
	job := c.StartOn(t, testjob.MPICH("mpich-5.0"), "MPIR_CVAR_NOLOCAL=1")
	expectRows(t, knownQueues(), brief, job.Target())
	expectVerdict(t, c.Answer, job.Target())
}

func TestLearningAloneMakesTheQueuesReadable(t *testing.T) {
	t.Setenv(noBuiltInLayouts, "1")
	// One build of each device.
	builds := testjob.Tiered(
		[]testjob.MPI{testjob.MPICH("debian-mpich"), testjob.MPICH("mpich-3.4.3"), testjob.MPICH("mpich-5.0")},
		slices.Concat(testjob.FurtherMPICHs(), testjob.MPICHsWithoutTable(), []testjob.MPI{
			testjob.MPICH("mpich-4.0.3"), testjob.MPICH("mpich-4.3"),
			testjob.MPICH("mvapich"), testjob.MPICH("mvapich-4.0"),
		})...,
	)
	dir := t.TempDir()
	var tablesOfOthers []string
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		table := filepath.Join(dir, build.Name)
		learned := rankscope(t, "layout", "learn", "--mpicc", build.Tool(t, "mpicc"), "-o", table)
		same(t, "complaints of learning", "", learned.stderr)
		job := cases.Find(t, "queues").StartOn(t, build)
		expectRows(t, knownQueues(), brief, job.Target(), "--layout", table)
		contains(t, rankscope(t, "queues", job.Target()).stdout, "rankscope layout learn")
		for _, other := range tablesOfOthers {
			r := rankscope(t, "queues", job.Target(), "--layout", other)
			contains(t, r.stderr, "does not fit this build")
			lacks(t, r.stdout, "reversed")
		}
		tablesOfOthers = append(tablesOfOthers, table)
	})
}

func TestALearnedLayoutIsStoredForItsBuild(t *testing.T) {
	t.Setenv(noBuiltInLayouts, "1")
	store := "XDG_DATA_HOME=" + t.TempDir()
	withStore := func(args ...string) result { return run(t, append([]string{"env", store, binary(t)}, args...)...) }
	build := testjob.MPICH("debian-mpich")
	contains(t, withStore("layout", "learn", "--mpicc", build.Tool(t, "mpicc")).stdout, "Saved")
	contains(t, withStore("layout", "show", build.Run(t, ringSource, 2).Target()).stdout, "MPIR_Comm.rank", "stored")
	r := withStore("layout", "learn", "--mpicc", "no-such-mpicc")
	fails(t, r, statusFailed, "Name the build's wrapper with --mpicc")
}

func TestAnMPIWithoutALayoutGetsTheVerdictsOfItsCalls(t *testing.T) {
	t.Setenv(noBuiltInLayouts, "1")
	ring := cases.Find(t, "recv_ring")
	ring.Answer = answerByCalls(ring)
	for _, c := range []cases.Case{ring, cases.Find(t, "slow_rank"), cases.Find(t, "finalize")} {
		t.Run(c.Name, func(t *testing.T) {
			expectVerdict(t, c.Answer, c.StartOn(t, testjob.MPICH("mpich-4.0.3")).Target())
		})
	}
}

func TestAnMPIOfNoKnownFamilyGetsTheVerdictsOfItsCalls(t *testing.T) {
	const source = "mpi/stranger.c"
	library := testjob.Compile(t, source, "-DLIBRARY", "-shared", "-fPIC")
	launch := testjob.Launch{Ranks: 3, Command: []string{testjob.Compile(t, source, library)}}
	job := testjob.MPICH("debian-mpich").Start(t, launch)
	want := answer{Verdict: "stalled", Culprits: []int{1}, Calls: []string{"Barrier", "-", "Barrier"}}
	expectVerdictAtRest(t, want, job)
	contains(t, rankscope(t, "queues", job.Target()).stdout, "unsupported")
}

func TestAMessageThatWasOnlyProbedIsExplainedOnMPICH(t *testing.T) {
	probed := cases.Find(t, "probed")
	t.Run("the older release shows that the receiver takes nothing in any more", func(t *testing.T) {
		expectVerdict(t, probed.Answer, probed.StartOn(t, testjob.MPICH("debian-mpich")).Target())
	})
	t.Run("the newer one does not", func(t *testing.T) {
		job := probed.StartOn(t, testjob.MPICH("mpich-4.3"))
		expectVerdict(t, answer{Verdict: "stalled", Finding: "transport"}, job.Target())
		contains(t, rankscope(t, "why", job.Target()).stdout, "a message that MPI_Mprobe has taken")
	})
}

// The reduction's steps show only one of the absent ranks. The other is to blame because the call synchronizes.
func TestALargeCountCallGetsTheCulpritsOfThePlainOne(t *testing.T) {
	for _, call := range []string{"Allreduce", "Allreduce_c"} {
		t.Run(call, func(t *testing.T) {
			want := answer{Verdict: "deadlock", Culprits: []int{1, 3}, Finding: "collective-absent"}
			want.Calls = []string{call, "Recv", call, "Recv"}
			expectVerdictAtRest(t, want, testjob.MPICH("mpich-4.3").Run(t, "mpi/large_count.c", 4, want.Calls...))
		})
	}
}
