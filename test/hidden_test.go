package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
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

// start waits until the job is at rest. prefix is a command that runs the launcher.
func (d disguise) start(t *testing.T, build testjob.MPI, prefix ...string) *testjob.Job {
	command, env := d.command(t, build)
	job := testjob.Start(t, env, slices.Concat(prefix, command)...)
	job.AwaitReady(2)
	job.AwaitRest()
	return job
}

func contained(deeds ...string) disguise { return disguise{ways: []string{"container"}, deeds: deeds} }

func TestALivingRankIsFoundHoweverItIsHidden(t *testing.T) {
	disguises := map[string]disguise{
		"in two containers":     {ways: []string{"container", "container"}},
		"orphaned":              {ways: []string{"detached"}, deeds: []string{"overwrite"}},
		"not started yet":       {ways: []string{"late"}},
		"without any variables": {deeds: []string{"overwrite", "clear"}},
	}
	if testjob.Exhaustive() {
		disguises["all with a title"] = disguise{deeds: []string{"overwrite", "all"}}
		disguises["all without variables"] = disguise{deeds: []string{"overwrite", "clear", "all"}}
		disguises["as another program"] = disguise{deeds: []string{"exec"}}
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

func TestWorldsThatWaitForEachOtherAreNeitherMixedNorDeadlocked(t *testing.T) {
	const worlds, size = 3, 2
	// Open MPI has no shared memory between worlds.
	overTCP := []string{"OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo"}
	waits := testjob.Tiered([]string{"receive"}, "any", "barrier", "merged", "disconnect", "finalize")
	testjob.Each(t, []testjob.MPI{testjob.MPICH("mpich-5.0"), testjob.Debian()}, func(t *testing.T, build testjob.MPI) {
		for _, slow := range testjob.Tiered([]string{"child"}, "parent") {
			for _, wait := range waits {
				t.Run(fmt.Sprint(wait, " for a ", slow), func(t *testing.T) {
					program := []string{build.Compile(t, spawnSource), slow, wait}
					launch := testjob.Launch{Ranks: size, Command: program, Env: overTCP}
					command, env := build.Command(t, launch)
					job := testjob.Start(t, env, command...)
					job.AwaitReady(worlds * size)
					job.AwaitRest()
					for world := range slices.Chunk(job.PIDs, size) {
						rank := strconv.Itoa(world[0])
						same(t, "the world", world, pidsRead(t, rank))
						contains(t, rankscope(t, "why", rank).stdout, "STALLED")
					}
				})
			}
		}
	})
}
