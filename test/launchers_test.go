package test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const (
	aloneSource     = "jobs/alone.c"
	crowdSource     = "jobs/crowd.c"
	lockCycleSource = "hangs/openmp/simple_lock_order.c"
)

func TestAProgramUnderTheLauncherOfAnotherMPIIsToldJustThat(t *testing.T) {
	mpich, openMPI := testjob.MPICH("debian-mpich"), testjob.Debian()
	pairs := testjob.Tiered(
		[][2]testjob.MPI{{mpich, openMPI}},
		[2]testjob.MPI{openMPI, mpich},
		[2]testjob.MPI{testjob.OpenMPI5(), testjob.MPICH("mpich-5.0")},
	)
	for _, pair := range pairs {
		library, launcher := pair[0], pair[1]
		for state, args := range map[string][]string{"waiting": nil, "working": {"work"}} {
			t.Run(library.Name+" under "+launcher.Name+", "+state, func(t *testing.T) {
				_, env := library.Command(t, testjob.Launch{})
				command := append([]string{library.Compile(t, aloneSource)}, args...)
				job := launcher.Start(t, testjob.Launch{Ranks: 3, Command: command, Env: env})
				job.AwaitRest()
				expectRank0Of1(t, job.Target(), job)
				expectRank0Of1(t, capture(t, job.Target()), job)
				expectRank0Of1(t, job.KernelCores(), job)
			})
		}
	}
}

func expectRank0Of1(t *testing.T, target string, job *testjob.Job) {
	t.Helper()
	document, _ := ask[cases.Why](t, "why", target)
	same(t, "findings", 1, len(document.Findings))
	same(t, "kind", "wrong-launcher", document.Findings[0].Kind)
	contains(t, document.Findings[0].Summary, "3 copies", "rank 0 of 1")
	same(t, "pid of the last copy", job.PIDs[2], document.Processes[2].PID)
	same(t, "missing ranks", 0, len(document.MissingRanks))
}

// Each of these stands between Hydra and real ranks, and gives them the variables of a set-up that is not installed.
func TestRanksAreFoundAmongTheVariablesOfOtherLaunchers(t *testing.T) {
	const inStep = "SLURM_JOB_ID=70 SLURM_STEP_ID=0 "
	const notHydra = "-u MPI_LOCALNRANKS "
	variables := map[string]string{
		"a stale RANK":           "RANK=0 WORLD_SIZE=8 MASTER_ADDR=n1",
		"a RANK that is a copy":  "RANK=$PMI_RANK WORLD_SIZE=$PMI_SIZE MASTER_ADDR=n1",
		"an outer Open MPI":      "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 PMIX_NAMESPACE=outer",
		"an outer one as large":  "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=3 PMIX_NAMESPACE=outer",
		"an unknown inner PMI":   notHydra + inStep + "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
		"Flux":                   notHydra + "FLUX_TASK_RANK=$PMI_RANK FLUX_JOB_SIZE=3 FLUX_JOB_ID=f1",
		"PALS":                   notHydra + "PALS_RANKID=$PMI_RANK PALS_LOCAL_SIZE=3 PALS_APID=a-1",
		"Hydra below LSF or PBS": "LSF_PM_TASKID=1 LSB_JOBID=8 PBS_VNODENUM=0 PBS_JOBID=9.pbs",
	}
	build := testjob.MPICH("debian-mpich")
	for name, assignments := range variables {
		t.Run(name, func(t *testing.T) {
			command := []string{"sh", "-c", "exec env " + assignments + ` "$0"`, build.Compile(t, ringSource)}
			job := build.Start(t, testjob.Launch{Ranks: 3, Command: command})
			job.AwaitRest()
			expectVerdict(t, ringOf(3), strconv.Itoa(job.PIDs[2]))
		})
	}
}

func TestHydrasRanksAreFoundWithoutARankOrASizeInPMIsVariables(t *testing.T) {
	build := testjob.MPICH("debian-mpich")
	job := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{"-pmi-port", build.Compile(t, ringSource)}})
	expectVerdictAtRest(t, ringOf(3), job)
	listing, _ := ask[jobsDocument](t, "jobs")
	same(t, "the size in the list of jobs", 3, listing.Jobs[0].Size)
}

func TestAJobInsideTheOnlyRankOfAnotherLauncherIsTheOnlyJob(t *testing.T) {
	mpich := testjob.MPICH("debian-mpich")
	inner, env := mpich.Command(t, testjob.Launch{Ranks: 3, Command: []string{mpich.Compile(t, ringSource)}})
	script := []string{"sh", "-c", `sleep 3600 & "$@"; exit`, "sh"}
	outer := testjob.Launch{Ranks: 1, Command: slices.Concat(script, inner), Env: env}
	command, env := testjob.Debian().Command(t, outer)
	job := testjob.Start(t, env, command...)
	job.AwaitReady(3)
	expectVerdictAtRest(t, ringOf(3), job)
	expectVerdict(t, ringOf(3))
}

func TestTheProgramBelowALaunchedShellIsReadInItsPlace(t *testing.T) {
	program := testjob.GCC().Compile(t, lockCycleSource)
	job := testjob.Debian().Start(t, testjob.Launch{Ranks: 1, Command: []string{"bash", "-c", `"$0"; true`, program}})
	job.AwaitRest()
	for _, args := range [][]string{nil, {job.Target()}, words(job.PIDs)} {
		same(t, "processes", job.PIDs, pidsRead(t, args...))
		expectVerdict(t, answer{Verdict: "deadlock"}, args...)
	}
}

func TestAPidThatIsNamedIsReadBesideTheRankWhoseVariablesItHas(t *testing.T) {
	build := testjob.MPICH("debian-mpich")
	const script = `"$0" >beside.$PMI_RANK & exec "$1"`
	command := []string{"sh", "-c", script, testjob.GCC().Compile(t, lockCycleSource), build.Compile(t, elusiveSource)}
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: command})
	var beside string
	testjob.Eventually(t, func() error {
		printed := strings.Fields(readFile(t, filepath.Join(job.Dir, "beside.1")))
		if len(printed) > 0 {
			beside = printed[len(printed)-1]
		}
		return differ(3, len(printed))
	})
	expectVerdictAtRest(t, behindRank1(), job)
	same(t, "processes", append([]string{beside}, words(job.PIDs)...), words(pidsRead(t, beside)))
	contains(t, rankscope(t, "why", beside).stdout, "DEADLOCK", "pid "+beside)
}

func TestDiscoveryNeverFailsWhileOtherProcessesEnd(t *testing.T) {
	job := testjob.Debian().Run(t, ringSource, 2)
	job.AwaitRest()
	job.Stop()
	testjob.RunAlone(t, nil, testjob.Compile(t, crowdSource), strconv.Itoa(testjob.Rounds(100, 10_000)))
	for range testjob.Rounds(10, 50) {
		document, r := ask[cases.Why](t, "why")
		same(t, "verdict and warnings", "deadlock", document.Verdict+r.warnings())
	}
}

func BenchmarkDiscoveryAmong10000ProcessesAgainstPS(b *testing.B) {
	const runs, atMostTwiceAsLong = 9, 0.5
	testjob.Need(b, "ps")
	job := stoppedRing(b, testjob.Debian(), 4)
	testjob.RunAlone(b, nil, testjob.Compile(b, crowdSource), "10000")
	peer := measure(b, runs, "recv_ring", "ps", "-e").time
	// `jobs` has to look into every process, since any may have OpenMP.
	b.Run("jobs", func(b *testing.B) {
		compare(b, measure(b, runs, job.Target(), binary(b), "jobs"), peer, atMostTwiceAsLong)
	})
	b.Run("why", func(b *testing.B) {
		compare(b, measure(b, runs, "DEADLOCK", binary(b), "why"), peer, atMostTwiceAsLong)
	})
}
