package test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

// watched starts an MPI job under the watchdog, which saves to "saved" in the job's folder.
func watched(t *testing.T, source string, ranks int, flags []string, args ...string) *testjob.Job {
	build := testjob.Debian()
	command, env := build.Command(t, testjob.Launch{Ranks: ranks, Command: append([]string{build.Compile(t, source)}, args...)})
	job := testjob.Start(t, env, slices.Concat([]string{binary(t, "cmd/rankscope"), "run", "-o", "saved"}, flags, []string{"--"}, command)...)
	job.AwaitReady(ranks)
	return job
}

func requireEnded(t *testing.T, job *testjob.Job) {
	t.Helper()
	for _, pid := range job.PIDs {
		if _, alive := procfs.LivingThread(pid); alive {
			t.Errorf("pid %d has outlived the watchdog", pid)
		}
	}
}

func TestTheWatchdogPassesStreamsAndStatusThrough(t *testing.T) {
	command := exec.Command(binary(t, "cmd/rankscope"), "run", "--hang-after", "0.02", "sh", "-c", `read word; echo "$word" --kill; echo warning >&2; sleep 0.2; exit 7`)
	command.Stdin = strings.NewReader("hello\n")
	r := execute(t, command)
	same(t, "the result", []string{"hello --kill\n", "warning\n"}, []string{r.stdout, r.stderr})
	same(t, "the status", 7, r.status)
	same(t, "the status after a signal", 128+9, rankscope(t, "run", "--", "sh", "-c", "kill -9 $$").status)

	missing := rankscope(t, "run", "--", "no-such-launcher")
	contains(t, missing.stderr, "cannot run no-such-launcher")
	same(t, "statuses of mistakes", []int{1, 2, 2}, []int{missing.status, rankscope(t, "run").status, rankscope(t, "run", "--hang-after", "soon", "true").status})
}

func TestTheWatchdogPassesSignalsOn(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"INT": syscall.SIGINT, "HUP": syscall.SIGHUP, "USR2": syscall.SIGUSR2, "TERM": syscall.SIGTERM} {
		t.Run(name, func(t *testing.T) {
			job := testjob.RunAlone(t, nil, binary(t, "cmd/rankscope"), "run", "--", "sh", "-c", `trap "exit 42" `+name+`; echo ready 0 $$; while :; do sleep 0.05; done`)
			job.Signal(signal, job.Launcher)
			same(t, "the status", 42, job.Wait())
		})
	}
}

func TestTheWatchdogEndsADeadlockedJob(t *testing.T) {
	// Counters confirm the first, and the second only stays unchanged.
	for _, mode := range []string{"barrier", "win_lock"} {
		t.Run(mode, func(t *testing.T) {
			job := watched(t, mpiWaits, 3, []string{"--hang-after", "1s", "--kill"}, mode)
			same(t, "the status", 3, job.Wait())
			requireEnded(t, job)
			contains(t, job.Output(), "has made no progress", "DEADLOCK", "saved saved")
			awaitVerdict(t, findCase(t, mode), filepath.Join(job.Dir, "saved"))
		})
	}
}

func TestTheWatchdogEndsAnOpenMPProgramAlsoBelowAScript(t *testing.T) {
	program := testjob.GCC().Compile(t, "hangs/openmp/nest_lock_order.c")
	for name, command := range map[string][]string{"directly": {program}, "below a script": {"sh", "-c", `"$0"; sleep 3600`, program}} {
		t.Run(name, func(t *testing.T) {
			job := testjob.RunAlone(t, nil, append([]string{binary(t, "cmd/rankscope"), "run", "--hang-after", "300ms", "--kill", "--"}, command...)...)
			same(t, "the status", 3, job.Wait())
			requireEnded(t, job)
		})
	}
}

func TestTheWatchdogReportsASlowJobAndLetsItFinish(t *testing.T) {
	job := watched(t, "mpi/gated.c", 2, []string{"--hang-after", "400ms", "--kill"})
	job.AwaitOutput("STALLED")
	job.AwaitOutput("saved saved")
	_ = job.Input.Close()
	same(t, "the status", 0, job.Wait())
}

func TestWithoutKillADeadlockIsOnlyReported(t *testing.T) {
	job := watched(t, "hangs/mpi/recv_ring.c", 2, []string{"--hang-after", "400ms"})
	job.AwaitOutput("DEADLOCK")
	job.Signal(syscall.SIGUSR1, job.Launcher)
	job.AwaitOutput("SIGUSR1 asks for a report\nDEADLOCK")
	same(t, "reports of the deadlock", 2, strings.Count(job.Output(), "DEADLOCK"))
}

func TestSignalsAskForAReport(t *testing.T) {
	job := watched(t, "hangs/mpi/healthy.c", 2, []string{"--kill"})
	job.Signal(syscall.SIGUSR1, job.Launcher)
	job.AwaitOutput("saved saved")
	// A time limit signals the whole process group.
	job.Signal(syscall.SIGTERM, -job.Launcher)
	job.Wait()
	_, report, _ := strings.Cut(job.Output(), "SIGTERM is about to end the job\n")
	contains(t, report, "2 ranks on 1 node")
}
