package test

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const (
	pacesSource    = "run/paces.c"
	livelockSource = "field/livelock.c"

	statusStalled    = 5
	statusStandstill = 6
)

type watchedWhy struct {
	Verdict string
	Watch   struct {
		Seconds    float64
		StillRanks []int `json:"still_ranks"`
		Processes  []struct {
			Conduct      string
			StillSeconds float64 `json:"still_seconds"`
		}
	}
}

// withReadyHeader compiles a program that includes the header of the reference hangs.
func withReadyHeader(t *testing.T, build testjob.MPI, source string) string {
	return build.Compile(t, source, "-I"+testjob.Source("hangs"))
}

func startOnDebian(t *testing.T, source string, ranks int) *testjob.Job {
	build := testjob.Debian()
	return build.Start(t, testjob.Launch{Ranks: ranks, Command: []string{withReadyHeader(t, build, source)}})
}

func paced(t *testing.T, build testjob.MPI, mode string) *testjob.Job {
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{withReadyHeader(t, build, pacesSource), mode}})
	job.AwaitRest()
	return job
}

// watchOnTerminal returns once the watch has lasted for a second, which only a terminal is told.
func watchOnTerminal(t *testing.T, job *testjob.Job, duration string) *testjob.Job {
	testjob.Need(t, "script")
	command := "exec " + binary(t) + " why --for " + duration + " " + job.Target()
	watcher := testjob.Start(t, []string{"NO_COLOR=1", "SHELL=/bin/sh"}, "script", "-qefc", command, "/dev/null")
	watcher.AwaitOutput("watched 1 s of")
	return watcher
}

func TestAWatchTellsAnImbalanceFromAHang(t *testing.T) {
	job := startOnDebian(t, "field/imbalance.c", 3)
	r := rankscope(t, "why", "--for", "4s", "--fail-on", "stalled", job.Target())
	contains(t, r.stdout, "RUNNING", "Rank 0 computes for", "while ranks [1-2] wait in MPI for")
	same(t, "the status", 0, r.status)
	same(t, "standard error", "", r.stderr)
}

func TestASavedWatchOfAStallSaysHowLongItHasLasted(t *testing.T) {
	saved := capture(t, "--for", "1s", paced(t, uncounted(), "sleeps").Target())
	r := rankscope(t, "why", saved)
	contains(t, r.stdout, "STALLED", "stood still for the whole 1 s", "[0-1]  for the whole 1 s")
	same(t, "the status", 0, r.status)
	same(t, "the status with --fail-on", statusStalled, rankscope(t, "why", "--fail-on", "stalled", saved).status)
	contains(t, rankscope(t, "report", "-o", "-", saved).stdout, "stood still for the whole 1 s")
}

func TestAWatchNamesARankThatStandsStillWhileOthersTalk(t *testing.T) {
	job := startOnDebian(t, livelockSource, 3)
	job.AwaitRest()
	saved := capture(t, "--for", "2s", job.Target())
	contains(t, rankscope(t, "why", saved).stdout, "Rank 2 stands still for the whole 2 s", "while ranks [0-1] talk")
	document, _ := ask[watchedWhy](t, "why", saved)
	same(t, "the verdict", "running", document.Verdict)
	same(t, "the time", 2, document.Watch.Seconds)
	same(t, "the still ranks", []int{2}, document.Watch.StillRanks)
	same(t, "the conduct of rank 0", "talks", document.Watch.Processes[0].Conduct)
	same(t, "the standstill of rank 2", 2, document.Watch.Processes[2].StillSeconds)
}

func TestAWatchReachesOtherNodes(t *testing.T) {
	testjob.OnlyExhaustive(t)
	l := newLogin(t)
	l.hang(4, srun("pmix", withReadyHeader(t, testjob.Debian(), livelockSource))...)
	for _, nodes := range [][]string{{"--slurm", "1"}, {"--hosts", "n[1-2]"}} {
		r := l.rankscope(append([]string{"why", "--for", "6s"}, nodes...)...)
		contains(t, r.stdout, "RUNNING", "Ranks [2-3] stand still for the whole 6 s", "while ranks [0-1] talk")
	}
	l.awaitQuiet()
}

func TestAJobThatHangsDuringAWatchIsNotRunning(t *testing.T) {
	modes := testjob.Tiered([][2]string{{"then_sleeps", "The job has stood still for the last"}},
		[2]string{"then_loops", "watched, but rank 0 computes"},
		[2]string{"then_deadlocks", "DEADLOCK"})
	for _, mode := range modes {
		t.Run(mode[0], func(t *testing.T) {
			job := paced(t, testjob.Debian(), mode[0])
			watcher := watchOnTerminal(t, job, "3s")
			writeFile(t, job.Dir, "hang", "")
			watcher.Wait()
			contains(t, watcher.Output(), mode[1])
			lacks(t, watcher.Output(), "RUNNING")
		})
	}
}

func TestAWatchEndsWithItsJobOrAtAnInterrupt(t *testing.T) {
	job := paced(t, testjob.Debian(), "awaits_file")
	watcher := watchOnTerminal(t, job, "1h")
	_, err := watcher.Input.Write([]byte{'C' & 0x1f})
	must(t, err)
	same(t, "the status after Ctrl-C", 0, watcher.Wait())
	contains(t, watcher.Output(), "STALLED", "The watch was interrupted after", "stood still for the")

	watcher = watchOnTerminal(t, job, "1h")
	job.Signal(syscall.SIGKILL, job.PIDs...)
	same(t, "the status after the end", 0, watcher.Wait())
	contains(t, watcher.Output(), "ENDED  The job ended after about")
}

func TestMistakesWithTimesAreNamed(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	for complaint, args := range map[string][]string{
		"snapshots do not change": {"why", "--for", "1s", shippedSnapshot()},
		"watches a running job":   {"report", "--for", "1s", "-o", page, shippedSnapshot()},
		"a time above zero":       {"why", "--for", "0"},
		"give stalled":            {"why", "--fail-on", "running", shippedSnapshot()},
		`"never"`:                 {"run", "--kill-after", "never", "true"},
		"needs a command":         {"run", "--on-report", " ", "true"},
		"/bin/sh cannot run":      {"run", "--on-report", "echo 'open", "true"},
		"needs --on-report":       {"run", "--on-report-timeout", "1s", "true"},
	} {
		fails(t, rankscope(t, args...), statusUsage, complaint)
	}
}

func TestADeadlockKeepsItsStatusWithFailOn(t *testing.T) {
	same(t, "the status", statusDeadlock, rankscope(t, "why", "--fail-on", "stalled", shippedSnapshot()).status)
}
