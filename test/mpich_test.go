package test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestQueuesOfMPICHAndUCXAreTheKnownTable(t *testing.T) {
	testjob.Each(t, testjob.Uncounted(), func(t *testing.T, build testjob.MPI) {
		job := build.Run(t, "hangs/mpi/queues.c", 3)
		awaitRows(t, knownQueues(), brief, job.Target())
		job.Stop()
		live := rankscope(t, "queues", job.Target(), "--format", "json")
		sources := map[string]string{}
		if testjob.Turns(slices.Index(testjob.Uncounted(), build), 4)() {
			sources["gcore"] = job.Gcore()
		}
		sources["kernel cores"] = job.KernelCores()
		for name, target := range sources {
			document, _ := ask[queuesDocument](t, "queues", target)
			same(t, name, knownQueues(), document.rows(brief))
		}
		contains(t, live.stdout, `"name": "reversed"`)
	})
}

func TestMPICHsOwnTrafficOverUCXIsRead(t *testing.T) {
	build := testjob.MPICH("mpich-5.0")
	job := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{build.Compile(t, "hangs/mpi/queues.c")}, Env: []string{"MPIR_CVAR_NOLOCAL=1"}})
	awaitRows(t, knownQueues(), brief, job.Target())
	awaitVerdict(t, hang{verdict: "deadlock", culprits: []int{0, 1, 2}}, job.Target())
}

func TestHangsOfMPICHAndUCXGetTheirVerdict(t *testing.T) {
	testjob.Each(t, testjob.Uncounted(), func(t *testing.T, build testjob.MPI) {
		mine := testjob.Turns(slices.Index(testjob.Uncounted(), build), len(testjob.Uncounted()))
		for _, want := range readCases(t, "hangs") {
			if want.ranks > 0 && mine() {
				command := []string{build.Compile(t, want.source)}
				t.Run(want.name(), func(t *testing.T) {
					job := build.Start(t, testjob.Launch{Ranks: want.ranks, Command: command})
					same(t, "confirmed", false, awaitVerdict(t, want, job.Target()).Confirmed)
				})
			}
		}
	})
}

func TestLearningAloneMakesTheQueuesReadable(t *testing.T) {
	tables := map[string]string{}
	dir := t.TempDir()
	testjob.Each(t, testjob.MPICHs(), func(t *testing.T, build testjob.MPI) {
		t.Setenv("RANKSCOPE_NO_BUILT_IN_LAYOUTS", "1")
		tables[build.Name] = filepath.Join(dir, build.Name)
		learned := rankscope(t, "layout", "learn", "--mpicc", build.Tool(t, "mpicc"), "-o", tables[build.Name])
		same(t, "the result of learning", "", learned.stderr)
		job := build.Run(t, "hangs/mpi/queues.c", 3)
		awaitRows(t, knownQueues(), brief, job.Target(), "--layout", tables[build.Name])
		contains(t, rankscope(t, "queues", job.Target()).stdout, "rankscope layout learn")
		for name, table := range tables {
			if r := rankscope(t, "queues", job.Target(), "--layout", table); name != build.Name {
				contains(t, r.stderr, "does not fit this build")
				same(t, "entries with the table of "+name, false, strings.Contains(r.stdout, "reversed"))
			}
		}
	})
}

func TestALearnedLayoutIsStoredForItsBuild(t *testing.T) {
	build, store := testjob.MPICH("debian-mpich"), "XDG_DATA_HOME="+t.TempDir()
	with := func(args ...string) result {
		return execute(t, exec.Command("env", slices.Concat([]string{store, "RANKSCOPE_NO_BUILT_IN_LAYOUTS=1", binary(t, "cmd/rankscope")}, args)...))
	}
	contains(t, with("layout", "learn", "--mpicc", build.Tool(t, "mpicc")).stdout, "Saved")
	contains(t, with("layout", "show", build.Run(t, "hangs/mpi/recv_ring.c", 2).Target()).stdout, "MPIR_Comm.rank", "stored")
	contains(t, with("layout", "learn", "--mpicc", "no-such-mpicc").stderr, "Name the build's wrapper with --mpicc")
}

func TestAnMPIWithoutALayoutGetsTheVerdictsOfItsCalls(t *testing.T) {
	t.Setenv("RANKSCOPE_NO_BUILT_IN_LAYOUTS", "1")
	build := testjob.MPICH("mpich-4.0.3")
	for source, want := range map[string]hang{
		"slow_rank.c": {ranks: 4, verdict: "stalled", culprits: []int{2}, calls: []string{"Barrier", "Barrier", "-", "Barrier"}},
		"recv_ring.c": {ranks: 2, verdict: "unknown", calls: []string{"Recv", "Recv"}},
	} {
		t.Run(source, func(t *testing.T) { awaitVerdict(t, want, build.Run(t, "hangs/mpi/"+source, want.ranks).Target()) })
	}
	awaitVerdict(t, hang{verdict: "deadlock", culprits: []int{0}, finding: "peer-gone"}, build.Run(t, mpiWaits, 2, "finalize").Target())
}

func TestAnMPIOfNoKnownFamilyGetsTheVerdictsOfItsCalls(t *testing.T) {
	const source = "mpi/stranger.c"
	library := testjob.Compile(t, source, "-DLIBRARY", "-shared", "-fPIC")
	job := testjob.Start(t, nil, testjob.MPICH("debian-mpich").Tool(t, "mpiexec"), "-n", "3", testjob.Compile(t, source, library))
	job.AwaitReady(3)
	awaitVerdict(t, hang{verdict: "stalled", culprits: []int{1}, calls: []string{"Barrier", "-", "Barrier"}}, job.Target())
	contains(t, rankscope(t, "queues", job.Target()).stdout, "unsupported")
}

func TestEveryWaitIsUnderstoodOnMPICHAndUCX(t *testing.T) {
	// MPICH aborts in the first, and its algorithms hang elsewhere in the next two. docs/mpich.md has the rest among its limits.
	onMPICH := []string{"freed", "scan", "one_root", "iprobe", "probed", "win_start", "win_wait", "win_lock", "file_close"}
	onOpenMPI := []string{"iprobe", "probed", "freed", "detach", "to_self"}
	builds := []testjob.MPI{testjob.MPICH("debian-mpich")}
	if testjob.Exhaustive() {
		builds = append(builds, testjob.MPICH("mpich-4.3"), testjob.OpenMPI5().OverUCX())
	}
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		program, mine := build.Compile(t, mpiWaits), testjob.Turns(0, 2)
		differs := onOpenMPI
		if build.MPICH {
			differs = onMPICH
		}
		for _, want := range readCases(t, ".") {
			if want.ranks > 0 && !slices.Contains(want.args, "twin") && !slices.Contains(differs, want.args[0]) && mine() {
				t.Run(want.name(), func(t *testing.T) {
					awaitVerdict(t, want, build.Start(t, testjob.Launch{Ranks: want.ranks, Command: append([]string{program}, want.args...)}).Target())
				})
			}
		}
	})
}

func TestAMessageThatWasOnlyProbedIsExplainedOnMPICH(t *testing.T) {
	// The older release shows that the receiver takes nothing in any more.
	t.Run("gone", func(t *testing.T) {
		awaitVerdict(t, findCase(t, "probed"), testjob.MPICH("debian-mpich").Run(t, mpiWaits, 2, "probed").Target())
	})
	job := testjob.MPICH("mpich-4.3").Run(t, mpiWaits, 2, "probed")
	awaitVerdict(t, hang{verdict: "stalled", finding: "transport"}, job.Target())
	contains(t, rankscope(t, "why", job.Target()).stdout, "a message that MPI_Mprobe has taken")
}
