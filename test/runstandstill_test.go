package test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// withoutSlurm keeps the watchdog from asking this machine's scheduler about ranks that start or end.
func withoutSlurm(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "squeue", "#!/bin/sh\n")
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

// watchedOverTime is like watched. script runs the launcher as "$@".
func watchedOverTime(t *testing.T, c cases.Case, script string, flags ...string) *testjob.Job {
	withoutSlurm(t)
	build := testjob.Debian()
	program := append([]string{withReadyHeader(t, build, c.Source)}, c.Args...)
	command, env := build.Command(t, testjob.Launch{Ranks: c.Ranks, Command: program})
	inShell := []string{"--", "sh", "-c", script, "sh"}
	watchdog := slices.Concat([]string{binary(t), "run", "-o", "saved"}, flags, inShell)
	job := testjob.Start(t, env, append(watchdog, command...)...)
	job.AwaitReady(c.Ranks)
	return job
}

const onlyLauncher = `exec "$@"`

func pace(mode string, ranks int) cases.Case {
	return cases.Case{Source: pacesSource, Ranks: ranks, Args: []string{mode}}
}

func watchedPace(t *testing.T, mode string, flags ...string) *testjob.Job {
	return watchedOverTime(t, pace(mode, 2), onlyLauncher, flags...)
}

// scriptWithFIFO runs a script without MPI, which can read the FIFO "fifo".
func scriptWithFIFO(t *testing.T, script string, flags ...string) *testjob.Job {
	command := []string{"--", "sh", "-c", "mkfifo fifo; echo ready 0 $$; " + script}
	return testjob.RunAlone(t, nil, slices.Concat([]string{binary(t), "run", "-o", "saved"}, flags, command)...)
}

func TestKillAfterEndsAStandstillOfAnyKind(t *testing.T) {
	for _, mode := range testjob.Tiered([]string{"sleeps", "polls"}, "polls_and_naps", "awaits_file") {
		t.Run(mode, func(t *testing.T) {
			job := watchedPace(t, mode, "--kill-after", "500ms")
			same(t, "the status", statusStandstill, job.Wait())
			contains(t, job.Output(), "ending the job, which has stood still for 500ms")
			same(t, "reports", 1, strings.Count(job.Output(), "STALLED"))
			job.AwaitDeath(job.PIDs[0])
		})
	}
}

func TestKillAfterEndsADeadlockBesideARankThatComputes(t *testing.T) {
	testjob.OnlyExhaustive(t)
	job := watchedOverTime(t, pace("deadlock_beside_work", 3), onlyLauncher,
		"--hang-after", "500ms", "--kill-after", "1s")
	same(t, "the status", statusStandstill, job.Wait())
	contains(t, job.Output(), "DEADLOCK")
}

func TestKillAfterSparesAJobThatWaitsForWork(t *testing.T) {
	for _, mode := range testjob.Tiered([]string{"one_computes", "receives_trickle"}, "child_computes") {
		t.Run(mode, func(t *testing.T) {
			job := watchedPace(t, mode, "--hang-after", "1s", "--kill-after", "500ms")
			job.AwaitOutput("the job is not ended: rank 0 is at work")
			writeFile(t, job.Dir, "go", "")
			same(t, "the status", 0, job.Wait())
		})
	}
}

func TestAJobThatWorksQuietlyIsNeitherReportedNorEnded(t *testing.T) {
	for _, mode := range testjob.Tiered([]string{"writes", "counts_naps"}, "works_and_probes") {
		t.Run(mode, func(t *testing.T) {
			job := watchedPace(t, mode, "--hang-after", "500ms", "--kill-after", "500ms")
			// The time is the input: three periods of such work.
			time.Sleep(1500 * time.Millisecond)
			writeFile(t, job.Dir, "go", "")
			same(t, "the status", 0, job.Wait())
			if mode != "works_and_probes" {
				lacks(t, job.Output(), "rankscope:")
			}
		})
	}
}

func TestAScriptThatSleepsOrComputesIsNotReported(t *testing.T) {
	job := scriptWithFIFO(t, `sleep 0.6; timeout 0.6 sh -c "while :; do :; done"; exit 7`, "--hang-after", "200ms")
	same(t, "the status", 7, job.Wait())
	lacks(t, job.Output(), "rankscope:")
}

func TestARankThatStandsStillWhileOthersTalkIsReportedOnceAndSpared(t *testing.T) {
	job := watchedOverTime(t, cases.Case{Source: livelockSource, Ranks: 3}, onlyLauncher,
		"--hang-after", "500ms", "--kill-after", "500ms",
		"--on-report", `echo "hook $RANKSCOPE_EVENT $RANKSCOPE_VERDICT [$RANKSCOPE_STILL_RANKS]"`)
	job.AwaitOutput("hook still-ranks running [2]")
	contains(t, job.Output(), "rank 2 has stood still for 500ms or more", "the job is not ended: other ranks go on")
	// The time is the input: more periods of the same.
	time.Sleep(1500 * time.Millisecond)
	job.Signal(syscall.SIGTERM, job.Launcher)
	job.AwaitOutput("hook sigterm running []")
	same(t, "reports", 1, strings.Count(job.Output(), "or more, while others talk"))
}

func TestTheHookGetsTheReportAndComesBeforeTheKill(t *testing.T) {
	withoutSlurm(t)
	const hook = `cat >report; sleep 0.3; kill -0 "$RANKSCOPE_PID" && test -s "$RANKSCOPE_SNAPSHOT" &&
		echo "hook $RANKSCOPE_EVENT $RANKSCOPE_VERDICT $RANKSCOPE_CULPRITS"; exit 9`
	job := watched(t, cases.Case{Source: ringSource, Ranks: 2}, "--hang-after", "400ms", "--kill", "--on-report", hook)
	expectKilled(t, job)
	contains(t, job.Output(), "hook hang deadlock 0,1\n"+
		"rankscope: warning: the --on-report command has failed: exit status 9\n"+
		"rankscope: ending the deadlocked job")
	contains(t, readFile(t, filepath.Join(job.Dir, "report")), "DEADLOCK", "MPI_Recv")
}

func TestAHookThatHangsIsKilledAndTheStandstillIsStillEnded(t *testing.T) {
	job := scriptWithFIFO(t, "cat fifo; exit 7", "--kill-after", "300ms",
		"--on-report", "sleep 3600 & echo ready 1 $!; wait", "--on-report-timeout", "500ms")
	job.AwaitReady(2)
	reader := procfs.Offspring(job.PIDs[0], func(int) bool { return false })
	same(t, "the status", statusStandstill, job.Wait())
	contains(t, job.Output(), "the --on-report command was killed after 500ms")
	for _, pid := range append(reader, job.PIDs...) {
		job.AwaitDeath(pid)
	}
}

func TestAHookCanReleaseTheJob(t *testing.T) {
	job := scriptWithFIFO(t, "cat fifo; exit 7", "--kill-after", "300ms", "--on-report", "echo released >fifo")
	same(t, "the status", 7, job.Wait())
}

func TestKillAfterWaitsForAllThatTheCommandHasStarted(t *testing.T) {
	job := watchedOverTime(t, pace("sleeps", 2), `(until [ -e go ]; do :; done) & "$@"`, "--kill-after", "500ms")
	job.AwaitOutput("the job is not ended: sh (pid")
	writeFile(t, job.Dir, "go", "")
	same(t, "the status", statusStandstill, job.Wait())
}

func TestKillAfterEndsAStandstillAcrossNodes(t *testing.T) {
	testjob.OnlyExhaustive(t)
	l := newLogin(t)
	watchdog := []string{binary(t), "run", "--kill-after", "3s", "--"}
	program := withReadyHeader(t, testjob.Debian(), pacesSource)
	job := l.Launch(4, append(watchdog, overSSH(t, program, "sleeps")...)...)
	same(t, "the status", statusStandstill, job.Wait())
	contains(t, job.Output(), "STALLED  4 ranks on 2 nodes")
}
