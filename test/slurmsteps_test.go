package test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// Scripts for a cluster's login node.
const (
	// printAgents gives the pids of the agents on the node $1.
	printAgents = `grep -la "agent.rankscop[e][A-Z0-9]*.$1" /proc/[0-9]*/cmdline 2>/dev/null | cut -d/ -f3`
	// printOwnSteps gives the nodes of rankscope's steps.
	printOwnSteps = `squeue -h -s -o '%j %N' | sed -n 's/^rankscope //p' | sort | xargs`
)

// watchedAllocation has both nodes, and runs a script below `run`.
type watchedAllocation struct {
	*testjob.Job
	l *login
}

// watchScript returns once the agents of the script's first job are there.
func (l *login) watchScript(flags, script string, args ...string) *watchedAllocation {
	command := fmt.Sprintf(`echo $$ >"$0/pid"; program=$1; shift; exec "$program" run %s -- sh -c "$@"`, flags)
	job := l.Launch(4, append(inAllocation("sh", "-c", command, l.Dir, l.program, script), args...)...)
	l.awaitOutput("n[1-2]", printOwnSteps)
	return &watchedAllocation{Job: job, l: l}
}

// report asks for one, and returns it.
func (w *watchedAllocation) report() string {
	before := len(w.Output())
	w.l.shell(`kill -USR1 $(cat "$1/pid")`, w.l.Dir)
	var report string
	testjob.Eventually(w.l.t, func() error {
		_, rest, _ := strings.Cut(w.Output()[before:], "SIGUSR1 asks for a report")
		text, _, isWhole := strings.Cut(rest, "rankscope: saved ")
		if !isWhole {
			return fmt.Errorf("no report has come:\n%s", w.Output())
		}
		report = text
		return nil
	})
	return report
}

// killRanks lets some be gone already, since Slurm may end the others after the first.
func (w *watchedAllocation) killRanks() { w.l.shell(`kill -9 "$@" || true`, words(w.PIDs)...) }

// stepsSoFar counts those of job 1, by the number of one more.
func (l *login) stepsSoFar() int {
	count, err := strconv.Atoi(l.shell(`srun --jobid=1 --overlap -N1 -n1 -w n1 printenv SLURM_STEP_ID`))
	must(l.t, err)
	return count
}

func TestTheWatchdogLeavesAJobItsSteps(t *testing.T) {
	l := newLogin(t, "MaxStepCount=5")
	// The second srun wants all processors, and must not wait for the agents.
	const script = `srun --mpi=pmix --kill-on-bad-exit "$0"; srun --mpi=pmix "$1"`
	healthy, ring := testjob.Debian().Compile(t, healthySource), testjob.Debian().Compile(t, ringSource)
	job := l.watchScript("--hang-after 1s --kill", script, healthy, ring)
	for range 3 {
		contains(t, job.report(), "4 ranks on 2 nodes")
	}
	job.killRanks()
	same(t, "status", statusDeadlock, job.Wait())
	contains(t, job.Output(), "DEADLOCK  4 ranks on 2 nodes")
	l.awaitQuiet()
	l.awaitOutput("", `squeue -h`)
}

func TestAllRoundsOfACommandShareOneStep(t *testing.T) {
	testjob.OnlyExhaustive(t)
	l := newLogin(t)
	l.hang(4, srun("pmix", testjob.Debian().Compile(t, ringSource))...)
	l.expectVerdict(ringOf(4), "--slurm", "1.0")
	watched := l.rankscope("watch", "--slurm", "1", "--interval", "0.1", "--duration", "2")
	contains(t, watched.stdout, "DEADLOCK")
	same(t, "steps", 3, l.stepsSoFar())

	watch := l.Launch(1, "sh", "-c", `echo ready 0 $$; exec "$0" watch --slurm 1 --interval 1h`, l.program)
	l.awaitOutput("n[1-2]", printOwnSteps)
	l.shell(`kill -9 "$1"`, words(watch.PIDs)...)
	l.awaitQuiet()
}

func TestTheWatchdogOutlastsAgentsThatEndOrHang(t *testing.T) {
	testjob.OnlyExhaustive(t)
	l := newLogin(t)
	job := l.watchScript("--hang-after 2s --timeout 6s", `srun --mpi=pmix "$0"; exit 7`,
		testjob.Debian().Compile(t, healthySource))
	contains(t, job.report(), "4 ranks on 2 nodes")

	l.shell(`kill -9 $(`+printAgents+`)`, "n2")
	l.awaitOutput("n2 n[1-2]", "export LC_ALL=C; "+printOwnSteps)
	contains(t, job.report(), "4 ranks on 2 nodes")

	frozen := strings.Fields(l.shell(`cat /run/slurmd-n2.pid; echo; `+printAgents, "n2"))
	l.shell(`kill -STOP "$@"`, frozen...)
	for range 4 {
		contains(t, job.report(), "2 of 4 ranks")
	}
	contains(t, job.Output(), "n2 could not be read")
	l.shell(`kill -CONT "$@"`, frozen...)
	contains(t, job.report(), "4 ranks on 2 nodes")
	// A report can cut a step's start short, so the number is not fixed. There have been dozens of rounds.
	if steps := l.stepsSoFar(); steps > 9 {
		t.Errorf("the job has had %d steps", steps)
	}

	// Nor does such a node hold up the end.
	l.shell(`kill -STOP $(`+printAgents+`)`, "n2")
	job.killRanks()
	same(t, "status", 7, job.Wait())
	l.awaitQuiet()
}

// Before 22.05 a step that stays would keep the job's next one waiting.
func TestWithAnOldSlurmEachRoundHasItsOwnStep(t *testing.T) {
	testjob.OnlyExhaustive(t)
	l := newLogin(t)
	l.hang(4, srun("pmix", testjob.Debian().Compile(t, ringSource))...)
	dir := t.TempDir()
	writeFile(t, dir, "srun", `#!/bin/sh
		[ "$1" != --version ] || exec echo slurm 21.08.5
		exec /usr/bin/srun "$@"`)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	document, _ := l.expectVerdict(ringOf(4), "--slurm", "1")
	same(t, "confirmed", true, document.Confirmed)
	const ofTheJob, rounds = 1, 2
	same(t, "steps", ofTheJob+rounds, l.stepsSoFar())
}
