package test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// pmixByDefault gives every task of srun a rank: a shell, and the daemon of another launcher.
const pmixByDefault = "MpiDefault=pmix"

// belowShell leaves a shell above the program.
func belowShell(program string) []string { return []string{"bash", "-c", `"$0"; true`, program} }

// typeInTerminal starts `srun --pty bash`, and gives that a command.
func (l *login) typeInTerminal(ranks int, options, command string) *testjob.Job {
	testjob.Need(l.t, "script")
	terminal := []string{"script", "-qec", "stty -onlcr; srun " + options + " --pty bash --norc", "/dev/null"}
	job := l.Launch(0, terminal...)
	_, err := fmt.Fprintln(job.Input, "stty -onlcr;", command)
	must(l.t, err)
	job.AwaitReady(ranks)
	job.AwaitRest()
	return job
}

func TestOtherLaunchersRanksAreFoundWhereSlurmGivesTheirDaemonsRanks(t *testing.T) {
	builds := testjob.Tiered([]testjob.MPI{testjob.MPICH("debian-mpich")},
		testjob.Debian(), testjob.OpenMPI5(), testjob.MPICH("mpich-4.3"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		l := newLogin(t, pmixByDefault)
		command := []string{build.Tool(t, "mpiexec"), "-n", "4", build.Compile(t, ringSource)}
		job := l.hang(4, inAllocation(command...)...)
		l.expectWholeRing(job, 2, "--slurm", "1")
		if !testjob.Exhaustive() {
			return
		}
		l.expectWholeRing(job, 2, "--hosts", "n[1-2]")
		l.shell("scancel 1")
		l.awaitOutput("", "squeue -h")

		watched := slices.Concat([]string{l.program, "run", "--hang-after", "1s", "--kill", "--"}, command)
		job = l.Launch(4, inAllocation(watched...)...)
		same(t, "status", statusDeadlock, job.Wait())
		contains(t, job.Output(), "DEADLOCK  4 ranks on 2 nodes")
	})
}

func TestRanksBelowSrunsShellsAreRead(t *testing.T) {
	testjob.OnlyExhaustive(t)
	for _, plugin := range []string{"pmix", "pmi2"} {
		t.Run(plugin, func(t *testing.T) {
			l := newLogin(t)
			job := l.hang(4, srun(plugin, belowShell(mpiForPlugin(plugin).Compile(t, ringSource))...)...)
			l.expectWholeRing(job, 2, "--slurm", "1")
		})
	}
}

// expectLockCycle asks for a program without MPI on n1 in every way.
func (l *login) expectLockCycle(job *testjob.Job) {
	l.t.Helper()
	want := answer{Verdict: "deadlock", Finding: "lock-cycle"}
	pid := strconv.Itoa(job.PIDs[0])
	onNode := []string{"ssh", "-q", "n1", l.program, "why", "--format", "json"}
	for name, r := range map[string]result{
		"--slurm":    l.rankscope("why", "--format", "json", "--slurm", "1"),
		"no target":  execute(l.t, l.Exec(onNode...)),
		"pid":        execute(l.t, l.Exec(append(onNode, pid)...)),
		"only a pid": execute(l.t, l.Exec(append(onNode, "--only", pid)...)),
	} {
		r.stdout = strings.TrimPrefix(r.stdout, "Welcome to the cluster. ")
		l.t.Run(name, func(t *testing.T) {
			same(t, "pid", job.PIDs[0], checkVerdict(t, want, r).Processes[0].PID)
		})
	}
}

func TestAnOpenMPProgramBelowSrunsShellIsRead(t *testing.T) {
	testjob.OnlyExhaustive(t)
	program := testjob.GCC().Compile(t, lockOrderSource)
	for _, plugin := range []string{"pmix", "pmi2", "none"} {
		t.Run(plugin, func(t *testing.T) {
			l := newLogin(t)
			l.expectLockCycle(l.hang(1, append([]string{"srun", "--mpi=" + plugin}, belowShell(program)...)...))
		})
	}
}

func TestTheWatchdogReadsAnOpenMPProgramThatSrunStarts(t *testing.T) {
	testjob.OnlyExhaustive(t)
	program := testjob.GCC().Compile(t, lockOrderSource)
	for _, plugin := range []string{"pmix", "none"} {
		t.Run(plugin, func(t *testing.T) {
			l := newLogin(t)
			watched := []string{l.program, "run", "--hang-after", "1s", "--kill", "--", "srun", "--mpi=" + plugin}
			job := l.Launch(1, append(watched, belowShell(program)...)...)
			same(t, "status", statusDeadlock, job.Wait())
			contains(t, job.Output(), "DEADLOCK")
		})
	}
}

func TestProgramsInSrunsTerminalAreRead(t *testing.T) {
	testjob.OnlyExhaustive(t)
	for _, plugin := range []string{"pmix", "none"} {
		setting := "MpiDefault=" + plugin
		t.Run("OpenMP with "+plugin, func(t *testing.T) {
			l := newLogin(t, setting)
			l.expectLockCycle(l.typeInTerminal(1, "-n1", testjob.GCC().Compile(t, lockOrderSource)))
		})
		for _, build := range []testjob.MPI{testjob.Debian(), testjob.OpenMPI5(), testjob.MPICH("debian-mpich")} {
			t.Run(build.Name+" with "+plugin, func(t *testing.T) {
				l := newLogin(t, setting)
				command := fmt.Sprint(build.Tool(t, "mpiexec"), " -n 4 ", build.Compile(t, ringSource))
				job := l.typeInTerminal(4, "-N2 -n4 --ntasks-per-node=2 --overlap", "SLURM_OVERLAP=1 "+command)
				l.expectWholeRing(job, 2, "--slurm", "1")
			})
		}
	}
}

func TestYamasRefusalDoesNotAdviseAWatchdogThatWouldBeNoAncestor(t *testing.T) {
	testjob.OnlyExhaustive(t)
	program := testjob.Debian().Compile(t, ringSource)
	for name, command := range map[string][]string{"srun": srun("pmix", program), "ssh": overSSH(t, program)} {
		t.Run(name, func(t *testing.T) {
			l := newLogin(t)
			job := l.hang(4, command...)
			r := execute(t, l.Exec(append(underYama(t, 1), l.program, "why", strconv.Itoa(job.PIDs[0]))...))
			fails(t, r, statusFailed, "only its ancestors", "PR_SET_PTRACER")
			lacks(t, r.stderr, "rankscope run")
		})
	}
}

func TestAFailureOnNamedNodesNeverAdvisesNamingThem(t *testing.T) {
	testjob.OnlyExhaustive(t)
	l := newLogin(t)
	l.shell("salloc --quiet --no-shell --nodes=2")
	targets := [][]string{
		{"--slurm", "1"}, {"--slurm", "1.7"}, {"--slurm", "1+1"}, {"--slurm", "9"}, {"--slurm", "1", "--job", "x"},
		{"--hosts", "n[1-2]"}, {"--hosts", "n1", "--job", "x"},
	}
	for _, command := range []string{"why", "stacks", "watch", "layout show"} {
		for _, target := range targets {
			r := l.rankscope(append(strings.Fields(command), target...)...)
			same(t, "status", statusFailed, r.status)
			lacks(t, r.stderr, "--slurm")
			lacks(t, r.stderr, "--hosts")
		}
	}
}
