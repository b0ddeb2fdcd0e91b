package test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestACycleAcrossSlurmNodesIsFoundHoweverItWasStarted(t *testing.T) {
	openMPI, mpich := testjob.Debian(), testjob.MPICH("debian-mpich")
	type way struct {
		name     string
		build    testjob.MPI
		launcher []string
	}
	always := []way{
		{"srun with PMIx", openMPI, srun("pmix")},
		{"mpirun", openMPI, inAllocation(openMPI.Tool(t, "mpirun"), "-n", "4")},
		{"Hydra", mpich, inAllocation(mpich.Tool(t, "mpiexec"), "-n", "4")},
	}
	for _, way := range testjob.Tiered(always, way{"srun with PMI-2", mpich, srun("pmi2")}) {
		t.Run(way.name, func(t *testing.T) {
			l := newLogin(t)
			job := l.hang(4, append(way.launcher, way.build.Compile(t, ringSource))...)
			document, warnings := l.expectVerdict(ringOf(4), "--slurm", "1")
			same(t, "confirmed", true, document.Confirmed)
			same(t, "warnings", "", warnings)
			for rank, p := range document.Processes {
				same(t, "host", fmt.Sprint("n", 1+rank/2), p.Host)
				same(t, "pid", job.PIDs[rank], p.PID)
				same(t, "function", "main", p.Site.Function)
			}
			l.awaitQuiet()
		})
	}
}

func TestEveryCommandReadsASlurmJobWhoseNodesLackTheBinary(t *testing.T) {
	l := newLogin(t)
	l.program = filepath.Join(l.LoginOnly(), "it's a copy")
	shell(t, ".", `cp "$1" "$2"`, binary(t), l.program)
	// The batch script, and so mpirun, runs beside the first ranks.
	script := testjob.Debian().Tool(t, "mpirun") + " -n 3 " + testjob.Debian().Compile(t, queuesSource)
	l.hang(3, "sh", "-c", `sbatch -Q -J solver -N2 -n3 -o out --wrap "$0"; touch out; tail -f out`, script)

	saved := filepath.Join(t.TempDir(), "saved")
	contains(t, l.rankscope("capture", "--slurm", "1", "-o", saved).stdout, "3 ranks on 2 nodes")
	same(t, "confirmed", true, expectVerdict(t, ringOf(3), saved).Confirmed)
	contains(t, l.rankscope("why", "--hosts", "n[1-2]").stdout, "DEADLOCK  3 ranks on 2 nodes")

	// Each command sends the binary in the same way, and that takes most of its time.
	if !testjob.Exhaustive() {
		l.program = binary(t)
	}
	queues := decode[queuesDocument](t, l.rankscope("queues", "--slurm", "1", "--format", "json"))
	same(t, "queues", knownQueues(), queues.rows(brief))
	contains(t, l.rankscope("stacks", "--slurm", "1").stdout, "queues.c:", "[0-2]")
	contains(t, l.rankscope("threads", "--slurm", "1").stdout, "3 ranks on 2 nodes")
	contains(t, l.rankscope("layout", "show", "--slurm", "1").stdout, "ompi_communicator_t")
	contains(t, l.rankscope("jobs").stdout, "SLURM", "n[1-2]  solver")
	contains(t, l.rankscope("why", "--slurm", "77").stderr, "there is no Slurm job 77")
	l.awaitQuiet()
}

func TestOneOfSeveralStepsIsChosen(t *testing.T) {
	l := newLogin(t)
	l.shell("salloc --quiet --no-shell --nodes=2 --ntasks=8")
	step := func(source string) []string {
		program := testjob.Debian().Compile(t, source)
		return []string{"srun", "--jobid=1", "--overlap", "--mpi=pmix", "-N2", "-n2", program}
	}
	l.hang(2, step(ringSource)...)
	// A step without MPI is no rival.
	const idle = "echo ready 0 $$; exec sleep 1000"
	l.Launch(1, "srun", "--jobid=1", "--overlap", "--mpi=pmi2", "-N1", "-n1", "sh", "-c", idle)
	l.expectVerdict(ringOf(2), "--slurm", "1")

	l.hang(2, step(healthySource)...)
	contains(t, l.rankscope("why", "--slurm", "1").stderr, "2 jobs are running there", "recv_ring", "healthy")
	l.expectVerdict(ringOf(2), "--slurm", "1.0")
	healthy := having(strings.Split(l.rankscope("jobs", "--slurm", "1").stdout, "\n"), "healthy")[0]
	l.expectVerdict(running(), "--slurm", "1", "--job", strings.Fields(healthy)[0])
}

func TestARankThatHasExitedOnAnotherNodeIsTheCulprit(t *testing.T) {
	l := newLogin(t)
	l.hang(4, srun("pmi2", "--wait=0", testjob.MPICH("debian-mpich").Compile(t, mpiWaitsSource), "exited")...)
	l.expectVerdict(rank1IsGone(), "--slurm", "1")
}

func TestARankThatHasExitedBeforeMPIInitOnAnotherNodeIsTheCulprit(t *testing.T) {
	testjob.OnlyExhaustive(t)
	const source = "field/exit_before_init.c"
	for _, plugin := range []string{"pmi2", "pmix"} {
		t.Run(plugin, func(t *testing.T) {
			l := newLogin(t)
			program := mpiForPlugin(plugin).Compile(t, source, "-I"+testjob.Source("hangs"))
			l.hang(4, srun(plugin, "--wait=0", program)...)
			document, _ := l.expectVerdict(deadlock(1), "--slurm", "1")
			contains(t, document.Findings[0].Summary, "Rank 1 never entered the MPI_Init", "exited")
		})
	}
}

func TestRanksInContainersOnSeveralNodesAreOneJob(t *testing.T) {
	mpich := testjob.MPICH("debian-mpich")
	for deed, want := range map[string]answer{"work": behindRank1(), "exit": rank1IsGone()} {
		t.Run(deed, func(t *testing.T) {
			l := newLogin(t)
			launcher := inAllocation(mpich.Tool(t, "mpiexec"), "-disable-auto-cleanup", "-n", "4")
			program := []string{testjob.Source("jobs/wrap"), "container", mpich.Compile(t, elusiveSource), deed}
			l.hang(4, append(launcher, program...)...)
			l.expectVerdict(want, "--slurm", "1")
		})
	}
}

func TestAJobIsReadOverSSHAndFromPartsThatUsersGather(t *testing.T) {
	testjob.Need(t, "pdsh")
	l := newLogin(t)
	dir := t.TempDir()
	command := overSSH(t, testjob.Debian().Compile(t, ringSource))
	job := l.hang(4, command...)
	hostfile := writeFile(t, dir, "hosts", "# two nodes\r\nn1 slots=2\r\nn2:2\r\nn1\r\n10.77.0.2\r\n")
	for _, args := range [][]string{{"--hosts", "n[1-2],ctl", "--fanout", "1"}, {"--hostfile", hostfile}} {
		document, warnings := l.expectVerdict(ringOf(4), args...)
		same(t, "confirmed", true, document.Confirmed)
		same(t, "warnings", "", warnings)
	}
	watched := l.rankscope("watch", "--hosts", "n[1-2]", "--duration", "0.1", "-o", dir+"/job.paje")
	contains(t, watched.stdout, "4 ranks on 2 nodes", "DEADLOCK")
	contains(t, strings.Join(pajeDump(t, dir+"/job.paje"), ""), "Container, n1, rank, ", "Container, n2, rank, ")

	const gather = `pdsh -S -R ssh -w 'n[1-2]' "$1 capture -o $2-\$(hostname)"`
	l.shell(gather, l.program, dir+"/first")
	expectVerdict(t, ringOf(4), dir+"/first-n1", dir+"/first-n2")
	l.shell(`kill -9 "$@"`, words(job.PIDs)...)
	job.Wait()
	l.Launch(4, command...)
	l.shell(gather, l.program, dir+"/second")
	contains(t, rankscope(t, "why", dir+"/first-n1", dir+"/second-n2").stderr, "not of one job")
}

func TestNodesReadAtDifferentTimesNeverConfirmADeadlock(t *testing.T) {
	verify := func(t *testing.T, build testjob.MPI, mpi string, want answer) {
		l := newLogin(t)
		dir := t.TempDir()
		l.hang(4, srun(mpi, build.Compile(t, ringSource))...)
		l.shell(`for node in n1 n2; do ssh $node "$1" capture -o "$2/$node"; done`, l.program, dir)
		same(t, "confirmed", false, expectVerdict(t, want, dir).Confirmed)
	}
	t.Run("with counters", func(t *testing.T) { verify(t, testjob.Debian(), "pmix", deadlock()) })
	t.Run("without", func(t *testing.T) { verify(t, testjob.MPICH("debian-mpich"), "pmi2", unknown()) })
}

func TestANodeThatFailsLeavesItsRanksMissing(t *testing.T) {
	l := newLogin(t)
	l.hang(4, srun("pmix", testjob.Debian().Compile(t, ringSource))...)
	expectHalf := func(args ...string) {
		t.Helper()
		document, warnings := l.expectVerdict(unknown(), append(args, "--timeout", "10s")...)
		same(t, "missing ranks", []int{2, 3}, document.MissingRanks)
		contains(t, warnings, "n2 could not be read")
	}
	t.Run("half an answer", func(t *testing.T) {
		mockSSH(t, `
			case "$*" in
			*' n2 '*) /usr/bin/ssh "$@" | head -c 1000;;
			*) exec /usr/bin/ssh "$@";;
			esac`)
		expectHalf("--hosts", "n[1-2]")
	})
	l.shell(`kill -STOP $(cat /run/slurmd-n2.pid)`)
	expectHalf("--slurm", "1")
	// Each of these waits for its time limit.
	if testjob.Exhaustive() {
		l.shell(`kill -CONT $(cat /run/slurmd-n2.pid); ip link set to-n2 down`)
		expectHalf("--slurm", "1")
		expectHalf("--hosts", "n[1-2]")
	}
}

func TestAnInterruptLeavesNothingRunningOrStopped(t *testing.T) {
	l := newLogin(t)
	job := l.Launch(4, srun("pmix", testjob.Debian().Compile(t, healthySource))...)
	rank := strconv.Itoa(job.PIDs[2])
	// An agent waits for this lock, which keeps it there until the signal has come.
	holder := l.Launch(1, "sh", "-c", `exec 9<"/proc/$0"; flock 9; echo ready 0 $$; read -r line`, rank)
	const holderAndAgent = "2"
	for _, where := range []string{"--slurm 1", "--hosts n1,n2"} {
		for _, signal := range []string{"-INT", "-KILL"} {
			command := l.Launch(1, "sh", "-c", `echo ready 0 $$; exec "$0" why --timeout 1h `+where, l.program)
			l.awaitOutput(holderAndAgent, `find /proc/[0-9]*/fd -lname "/proc/$1" 2>/dev/null | wc -l`, rank)
			l.shell(`kill "$@"`, signal, strconv.Itoa(command.PIDs[0]))
			command.Wait()
			l.awaitQuiet()
		}
	}
	holder.End()
	l.expectVerdict(running(), "--slurm", "1")
}

func TestACutLinkIsAStallOfTheTransport(t *testing.T) {
	l := newLogin(t)
	job := l.hang(2, "srun", "--mpi=pmix", "-N2", "-n2", testjob.Debian().Compile(t, healthySource))
	l.expectVerdict(running(), "--slurm", "1")
	// The nodes still reach the login node, but not each other.
	l.shell(`bridge link set dev to-n1 isolated on; bridge link set dev to-n2 isolated on`)
	job.AwaitRest()
	l.expectVerdict(answer{Verdict: "stalled", Finding: "transport"}, "--hosts", "n[1-2]")
}

func TestTheWatchdogEndsADeadlockAcrossNodes(t *testing.T) {
	program := testjob.Debian().Compile(t, ringSource)
	watch := func(command ...string) []string {
		return append([]string{binary(t), "run", "--hang-after", "1s", "--kill", "--"}, command...)
	}
	const export = "--export=OMPI_MCA_pml,OMPI_MCA_btl,OMPI_MCA_mpi_yield_when_idle"
	type way struct {
		name    string
		command []string
	}
	ways := testjob.Tiered([]way{{"srun by itself", watch(srun("pmix", export, program)...)}},
		way{"mpirun in an allocation", inAllocation(watch(testjob.Debian().Tool(t, "mpirun"), "-n", "4", program)...)},
		way{"mpirun over ssh", watch(overSSH(t, program)...)},
	)
	for _, way := range ways {
		t.Run(way.name, func(t *testing.T) {
			l := newLogin(t)
			job := l.Launch(4, way.command...)
			same(t, "status", statusDeadlock, job.Wait())
			contains(t, job.Output(), "DEADLOCK  4 ranks on 2 nodes")
			l.awaitOutput("", `for pid; do readlink /proc/$pid/exe || true; done`, words(job.PIDs)...)
		})
	}
}
