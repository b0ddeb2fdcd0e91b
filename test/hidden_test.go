package test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/job"
)

const (
	elusiveSource = "jobs/elusive.c"
	spawnSource   = "jobs/spawn.c"
)

// launchers has a build for each way of naming a job and its ranks.
func launchers() []testjob.MPI {
	always := []testjob.MPI{testjob.MPICH("debian-mpich"), testjob.OpenMPI5()}
	return testjob.Tiered(always, testjob.Debian(), testjob.MPICH("mpich-5.0"))
}

func behindRank1() answer { return answer{Verdict: "stalled", Culprits: []int{1}} }

// disguise is a way to make rank 1 of elusiveSource hard to find.
type disguise struct {
	// ways are those of the script jobs/wrap, from the outermost in, and deeds the program's arguments.
	ways, deeds []string
}

// command gives the command line of a job of two whose launcher goes on when a rank exits.
func (d disguise) command(t *testing.T, build testjob.MPI) (command, env []string) {
	var program []string
	if build.MPICH {
		program = []string{"-disable-auto-cleanup"}
	}
	for _, way := range d.ways {
		program = append(program, testjob.Source("jobs/wrap"), way)
	}
	return build.Command(t, testjob.Launch{
		Ranks:   2,
		Command: slices.Concat(program, []string{build.Compile(t, elusiveSource)}, d.deeds),
		Env: []string{
			"OMPI_MCA_orte_allowed_exit_without_sync=1",
			"PRTE_MCA_prte_allowed_exit_without_sync=1",
			"OMPI_MCA_btl_vader_single_copy_mechanism=none",
			"PMIX_MCA_psec=none",
		},
	})
}

// start waits until the job is at rest.
func (d disguise) start(t *testing.T, build testjob.MPI) *testjob.Job {
	command, env := d.command(t, build)
	job := testjob.Start(t, env, command...)
	job.AwaitReady(2)
	job.AwaitRest()
	return job
}

func contained(deeds ...string) disguise { return disguise{ways: []string{"container"}, deeds: deeds} }

func TestALivingRankIsFoundHoweverItIsHidden(t *testing.T) {
	disguises := map[string]disguise{
		"in two containers":     {ways: []string{"container", "container"}},
		"orphaned":              {ways: []string{"detached"}, deeds: []string{"overwrite"}},
		"as another program":    {deeds: []string{"exec"}},
		"without any variables": {deeds: []string{"overwrite", "clear"}},
	}
	if testjob.Exhaustive() {
		disguises["all with a title"] = disguise{deeds: []string{"overwrite", "all"}}
		disguises["all without variables"] = disguise{deeds: []string{"overwrite", "clear", "all"}}
		disguises["as a daemon"] = disguise{ways: []string{"daemon"}}
		disguises["without a main thread"] = contained("headless", "overwrite")
	}
	testjob.Each(t, launchers(), func(t *testing.T, build testjob.MPI) {
		for name, d := range disguises {
			t.Run(name, func(t *testing.T) {
				job := d.start(t, build)
				for _, pid := range []int{job.Launcher, job.PIDs[0], job.PIDs[1]} {
					document := expectVerdict(t, behindRank1(), strconv.Itoa(pid))
					same(t, "the pid of rank 1", job.PIDs[1], document.Processes[1].PID)
				}
			})
		}
	})
}

func TestARankWhoseContainerIsStillStartingIsAStall(t *testing.T) {
	job := disguise{ways: []string{"late"}}.start(t, testjob.MPICH("debian-mpich"))
	expectVerdict(t, behindRank1(), job.Target())
}

func TestARankThatCannotBeFoundIsMissing(t *testing.T) {
	orphan := disguise{ways: []string{"daemon"}, deeds: []string{"overwrite", "clear"}}
	job := orphan.start(t, testjob.MPICH("debian-mpich"))
	same(t, "missing ranks", []int{1}, expectVerdict(t, unknown(), job.Target()).MissingRanks)
}

func TestARankThatHasExitedInAContainerIsTheCulprit(t *testing.T) {
	testjob.Each(t, launchers(), func(t *testing.T, build testjob.MPI) {
		job := contained("exit").start(t, build)
		job.AwaitDeath(job.PIDs[1])
		expectVerdictAtRest(t, rank1IsGone(), job)
	})
}

func TestAWrapperThatOutlivesItsProgramIsAStall(t *testing.T) {
	lingering := disguise{ways: []string{"lingering"}, deeds: []string{"exit"}}
	job := lingering.start(t, testjob.MPICH("debian-mpich"))
	job.AwaitDeath(job.PIDs[1])
	expectVerdictAtRest(t, behindRank1(), job)
}

func TestRanksInContainersWithNamespacesAreOneJob(t *testing.T) {
	testjob.Need(t, "unshare")
	job := disguise{ways: []string{"container", "namespaces"}}.start(t, testjob.MPICH("debian-mpich"))
	same(t, "the pids that the ranks see", []int{1, 1}, job.PIDs)
	expectVerdict(t, behindRank1(), job.Target())
}

func TestCopiesOfAJobInContainersAreKeptApart(t *testing.T) {
	build := testjob.MPICH("debian-mpich")
	first := contained().start(t, build)
	expectVerdict(t, behindRank1())
	expectVerdict(t, unknown(), "--only", strconv.Itoa(first.PIDs[0]))
	second := contained().start(t, build)
	for _, job := range []*testjob.Job{first, second} {
		same(t, "the job of a rank", job.PIDs, pidsRead(t, strconv.Itoa(job.PIDs[1])))
	}
	fails(t, rankscope(t, "why"), statusFailed, "2 jobs are running")
}

func TestTheWatchdogSparesAStalledJobInContainers(t *testing.T) {
	command, env := contained().command(t, testjob.MPICH("debian-mpich"))
	watchdog := []string{binary(t), "run", "--hang-after", "1s", "--kill", "--"}
	job := testjob.Start(t, env, slices.Concat(watchdog, command)...)
	job.AwaitOutput(" on 1 node")
	contains(t, job.Output(), "STALLED  2 ranks")
}

func TestARankThatHidepidHidesIsMissing(t *testing.T) {
	if os.Getuid() != 0 {
		testjob.Skip(t, "only root can mount /proc")
	}
	build := testjob.MPICH("debian-mpich")
	u := ordinaryUser(t, build.Compile(t, elusiveSource))
	job := u.start(build, "./elusive", "private")
	const hide = `mount -t proc -o hidepid=2 proc /proc; exec "$@"`
	u.prefix = append([]string{"unshare", "-m", "sh", "-ec", hide, "sh"}, u.prefix...)
	same(t, "missing ranks", []int{1}, checkVerdict(t, unknown(), u.why(job)).MissingRanks)
}

func TestARankWithoutACoreIsMissing(t *testing.T) {
	job := contained().start(t, testjob.MPICH("debian-mpich"))
	// No runtime catches this signal. The launcher must not see a rank end.
	job.Stop(parentOf(t, job.PIDs[0]))
	job.Signal(syscall.SIGSYS, job.PIDs[0])
	job.AwaitDeath(job.PIDs[0])
	cores, _ := filepath.Glob(filepath.Join(job.Dir, "core*"))
	if len(cores) == 0 {
		testjob.Skip(t, "kernel.core_pattern does not put cores in the working folder")
	}
	same(t, "missing ranks", []int{1}, expectVerdict(t, unknown(), job.Dir).MissingRanks)
}

// startWorlds starts the three worlds of spawnSource, and gives the pids of each with the parent first.
func startWorlds(t *testing.T, build testjob.MPI, args ...string) [][]int {
	const worlds, size = 3, 2
	command, env := build.Command(t, testjob.Launch{
		Ranks:   size,
		Command: append([]string{build.Compile(t, spawnSource)}, args...),
		// Open MPI has no shared memory between worlds.
		Env: []string{"OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo"},
	})
	job := testjob.Start(t, env, command...)
	job.AwaitReady(worlds * size)
	job.AwaitRest()
	return slices.Collect(slices.Chunk(job.PIDs, size))
}

func TestWorldsThatWaitForEachOtherAreNeitherMixedNorDeadlocked(t *testing.T) {
	modes := testjob.Tiered([]string{"child receive"}, "child barrier", "parent any", "parent merged")
	// Debian's MPICH cannot spawn.
	builds := testjob.Tiered([]testjob.MPI{testjob.MPICH("mpich-5.0")}, testjob.Debian(), testjob.OpenMPI5())
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		for _, mode := range modes {
			t.Run(mode, func(t *testing.T) {
				worlds := startWorlds(t, build, strings.Fields(mode)...)
				for _, world := range worlds {
					same(t, "the processes", slices.Concat(worlds...), pidsRead(t, strconv.Itoa(world[0])))
				}
				waiting := worlds[0]
				if strings.HasPrefix(mode, "parent") {
					waiting = worlds[1]
				}
				expectVerdict(t, answer{Verdict: "stalled"}, strconv.Itoa(waiting[0]))
			})
		}
	})
}

func TestARankWhoseWrapperEndsDuringAWatchHasNotExited(t *testing.T) {
	started := disguise{ways: []string{"handover"}}.start(t, testjob.MPICH("debian-mpich"))
	query := job.Query{Targets: job.Targets{PIDs: []int{started.Launcher}}}
	must(t, query.WithSampler(t.Context(), func(sampler job.Sampler) error {
		started.Signal(syscall.SIGUSR1, started.PIDs[1])
		started.AwaitDeath(started.PIDs[1])
		pass, err := sampler.ReadPass(t.Context())
		must(t, err)
		same(t, "missing ranks", []int{1}, pass.MissingRanks())
		return nil
	}))
}
