package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// components asks for one task on the first node, and three on the second.
const components = "-N1 -n1 : -N1 -n3"

// submit is a script that gives its arguments to sbatch, and shows the job's output.
const submit = `sbatch -Q -o out "$@"; touch out; tail -f out`

// expectWholeRing holds `why` to a ring of four, whose first rank runs on n1.
func (l *login) expectWholeRing(job *testjob.Job, ranksOnFirstNode int, args ...string) {
	l.t.Helper()
	document, warnings := l.expectVerdict(ringOf(4), args...)
	same(l.t, "warnings", "", warnings)
	same(l.t, "confirmed", true, document.Confirmed)
	for rank, p := range document.Processes {
		same(l.t, "pid", job.PIDs[rank], p.PID)
		same(l.t, "whether it is on n1", rank < ranksOnFirstNode, p.Host == "n1")
	}
}

// mpiForPlugin is a build that works with one of srun's --mpi.
func mpiForPlugin(plugin string) testjob.MPI {
	if plugin == "pmi2" {
		return testjob.MPICH("debian-mpich")
	}
	return testjob.Debian()
}

// heterogeneousWay is a command line in which STEP stands for a step of two components.
type heterogeneousWay struct {
	name, plugin, script string
	// ids name the job.
	ids []string
}

func (w heterogeneousWay) command(t *testing.T, prefix string) []string {
	step := prefix + ` srun --mpi=` + w.plugin + ` -N1 -n1 "$PROGRAM" : -N1 -n3 "$PROGRAM"`
	program := mpiForPlugin(w.plugin).Compile(t, ringSource)
	return []string{"env", "PROGRAM=" + program, "sh", "-c", strings.ReplaceAll(w.script, "STEP", step)}
}

func heterogeneousWays() []heterogeneousWay {
	ids := testjob.Tiered([]string{"1+0", "2.0"}, "1", "1+1", "2", "1.0", "1+0.0", "1+1.0")
	return testjob.Tiered([]heterogeneousWay{{"srun with PMIx", "pmix", "STEP", ids}},
		heterogeneousWay{"srun with PMI-2", "pmi2", "STEP", ids},
		heterogeneousWay{"salloc", "pmi2", "salloc -Q " + components + " sh -c 'STEP'", ids},
		heterogeneousWay{"sbatch", "pmix", "set -- " + components + " --wrap 'STEP'; " + submit, ids},
		// With PMI-2, the ranks of such a step never leave MPI_Init in Slurm 22.05.
		heterogeneousWay{"plain allocation", "pmix", "salloc -Q -N2 -n8 sh -c 'STEP'", []string{"1", "1.0+1"}},
	)
}

func TestAWorldAcrossComponentsIsReadWholeByAnyOfItsNames(t *testing.T) {
	for _, way := range heterogeneousWays() {
		t.Run(way.name, func(t *testing.T) {
			l := newLogin(t)
			job := l.hang(4, way.command(t, "")...)
			for _, id := range way.ids {
				l.expectWholeRing(job, 1, "--slurm", id)
			}
			l.fromAfar().expectWholeRing(job, 1)
			contains(t, l.rankscope("stacks", "--slurm", way.ids[0]).stdout, "recv_ring.c:", "[0-3]")
			l.awaitQuiet()
		})
	}
}

func TestTheWatchdogEndsADeadlockAcrossComponents(t *testing.T) {
	testjob.OnlyExhaustive(t)
	for _, way := range heterogeneousWays() {
		t.Run(way.name, func(t *testing.T) {
			l := newLogin(t)
			job := l.Launch(4, way.command(t, l.program+" run --hang-after 1s --kill --")...)
			job.AwaitOutput("ending the deadlocked job")
			contains(t, job.Output(), "DEADLOCK  4 ranks on 2 nodes")
			l.awaitOutput("", `squeue -h`)
		})
	}
}

func TestAComponentChoosesAmongSeparateSteps(t *testing.T) {
	testjob.OnlyExhaustive(t)
	l := newLogin(t)
	l.shell("salloc --quiet --no-shell -N1 -n2 : -N1 -n3")
	for group, ranks := range []int{2, 3} {
		program := testjob.Debian().Compile(t, ringSource)
		component := fmt.Sprint("--het-group=", group)
		l.hang(ranks, "srun", "--jobid=1", component, fmt.Sprint("-n", ranks), "--mpi=pmix", program)
	}
	for id, ranks := range map[string]int{"1+0": 2, "1.0": 2, "1+1": 3, "2": 3, "2.1": 3, "1.1": 3} {
		l.expectVerdict(ringOf(ranks), "--slurm", id)
	}
	for id, want := range map[string]string{
		"1":     "2 jobs are running there",
		"1+1.0": "no MPI or OpenMP job of yours was found",
		"1+2":   "there is no Slurm job 1+2. The components are 1+0 to 1+1",
	} {
		fails(t, l.rankscope("why", "--slurm", id), statusFailed, want)
	}
	contains(t, l.rankscope("jobs").stdout, "1+0", "1+1")

	l.shell("scancel 1+1")
	l.awaitOutput("1+0", `squeue -h -o %i`)
	l.expectVerdict(ringOf(2), "--slurm", "1")
}

func TestAnOrdinaryUserFindsAJobInAHiddenPartition(t *testing.T) {
	l := newLogin(t, "PartitionName=secret Nodes=ALL Hidden=YES")
	u := ordinaryUser(t, testjob.Debian().Compile(t, ringSource))
	l.become(u)
	command := srun("pmix", "--partition=secret", "./recv_ring")
	job := l.hang(4, command...)
	same(t, "what squeue shows", "", l.shell("squeue -h"))
	l.expectWholeRing(job, 2, "--slurm", "1")
	l.fromAfar().expectWholeRing(job, 2)
	contains(t, l.rankscope("jobs").stdout, "n[1-2]  recv_ring")
	if !testjob.Exhaustive() {
		return
	}

	l.shell("scancel 1")
	job.Wait()
	job = l.Launch(4, slices.Concat([]string{l.program, "run", "--hang-after", "1s", "--kill", "--"}, command)...)
	same(t, "status", statusDeadlock, job.Wait())
	contains(t, job.Output(), "DEADLOCK  4 ranks on 2 nodes")
}
