package test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// watched starts a case under the watchdog, which saves to "saved" in the job's folder.
func watched(t *testing.T, c cases.Case, flags ...string) *testjob.Job {
	build := testjob.Debian()
	program := append([]string{build.Compile(t, c.Source)}, c.Args...)
	command, env := build.Command(t, testjob.Launch{Ranks: c.Ranks, Command: program})
	watchdog := slices.Concat([]string{binary(t), "run", "-o", "saved"}, flags, []string{"--"})
	job := testjob.Start(t, env, append(watchdog, command...)...)
	job.AwaitReady(c.Ranks)
	return job
}

func expectKilled(t *testing.T, job *testjob.Job) {
	t.Helper()
	same(t, "the status", statusDeadlock, job.Wait())
	for _, pid := range job.PIDs {
		if _, alive := procfs.LivingThread(pid); alive {
			t.Errorf("pid %d has outlived the watchdog", pid)
		}
	}
}

func TestTheWatchdogPassesStreamsAndStatusThrough(t *testing.T) {
	const script = `read word; echo "$word" --kill; echo warning >&2; sleep 0.2; exit 7`
	command := exec.Command(binary(t), "run", "--hang-after", "0.02", "sh", "-c", script)
	command.Stdin = strings.NewReader("hello\n")
	same(t, "the result", result{stdout: "hello --kill\n", stderr: "warning\n", status: 7}, execute(t, command))
	same(t, "the status after a signal", 128+9, rankscope(t, "run", "--", "sh", "-c", "kill -9 $$").status)
}

func TestTheWatchdogNamesMistakes(t *testing.T) {
	fails(t, rankscope(t, "run", "--", "no-such-launcher"), statusFailed, "cannot run no-such-launcher")
	fails(t, rankscope(t, "run"), statusUsage)
	fails(t, rankscope(t, "run", "--hang-after", "soon", "true"), statusUsage, "soon")
}

func TestTheWatchdogPassesSignalsOn(t *testing.T) {
	const script = `trap "exit 42" $0; echo ready 0 $$; while :; do sleep 0.05; done`
	for _, name := range []string{"INT", "HUP", "USR2", "TERM"} {
		t.Run(name, func(t *testing.T) {
			// Under nohup the signal would stay ignored.
			job := testjob.RunAlone(t, nil, "env", "--default-signal", binary(t), "run", "--", "sh", "-c", script, name)
			job.Signal(unix.SignalNum("SIG"+name), job.Launcher)
			same(t, "the status", 42, job.Wait())
		})
	}
}

func TestTheWatchdogEndsADeadlockedJob(t *testing.T) {
	// Counters confirm the first, and the second only stays unchanged.
	for _, name := range []string{"barrier", "win_lock"} {
		t.Run(name, func(t *testing.T) {
			c := cases.Find(t, name)
			job := watched(t, c, "--hang-after", "1s", "--kill")
			expectKilled(t, job)
			contains(t, job.Output(), "has made no progress", "DEADLOCK", "saved saved")
			expectVerdict(t, c.Answer, filepath.Join(job.Dir, "saved"))
		})
	}
}

func TestTheWatchdogEndsAnOpenMPProgramAlsoBelowAScript(t *testing.T) {
	program := testjob.GCC().Compile(t, "hangs/openmp/nest_lock_order.c")
	verify := func(t *testing.T, command ...string) {
		watchdog := []string{binary(t), "run", "--hang-after", "300ms", "--kill", "--"}
		expectKilled(t, testjob.RunAlone(t, nil, append(watchdog, command...)...))
	}
	t.Run("directly", func(t *testing.T) { verify(t, program) })
	t.Run("below a script", func(t *testing.T) { verify(t, "sh", "-c", `"$0"; sleep 3600`, program) })
}

func TestTheWatchdogReportsASlowJobAndLetsItFinish(t *testing.T) {
	job := watched(t, cases.Case{Source: "mpi/gated.c", Ranks: 2}, "--hang-after", "400ms", "--kill")
	job.AwaitOutput("saved saved")
	contains(t, job.Output(), "STALLED")
	_ = job.Input.Close()
	same(t, "the status", 0, job.Wait())
}

func TestWithoutKillADeadlockIsOnlyReported(t *testing.T) {
	job := watched(t, cases.Case{Source: ringSource, Ranks: 2}, "--hang-after", "400ms")
	job.AwaitOutput("DEADLOCK")
	job.Signal(syscall.SIGUSR1, job.Launcher)
	job.AwaitOutput("SIGUSR1 asks for a report\nDEADLOCK")
	same(t, "reports of the deadlock", 2, strings.Count(job.Output(), "DEADLOCK"))
}

func TestSignalsAskForAReport(t *testing.T) {
	job := watched(t, cases.Find(t, "healthy"), "--kill")
	job.Signal(syscall.SIGUSR1, job.Launcher)
	job.AwaitOutput("saved saved")
	// A time limit signals the whole process group.
	job.Signal(syscall.SIGTERM, -job.Launcher)
	job.Wait()
	_, report, _ := strings.Cut(job.Output(), "SIGTERM is about to end the job\n")
	contains(t, report, "2 ranks on 1 node")
}
