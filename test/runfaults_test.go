package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const (
	gatedThreadSource = "run/gated_thread.c"
	gatedThreadStatus = 7
)

// stallUnderRun starts a program that stalls until its input ends. setUp is a line of bash that comes before.
func stallUnderRun(t *testing.T, setUp string, flags ...string) *testjob.Job {
	program := testjob.Compile(t, gatedThreadSource, "-pthread")
	shell := []string{"bash", "-c", setUp + "\n" + `exec "$@"`, "bash"}
	watchdog := []string{binary(t), "run", "--hang-after", "100ms", "--kill", "-o", "saved"}
	// Like a container runtime, the command asks to die with its parent.
	command := []string{"--", "setpriv", "--pdeathsig", "KILL", program}
	return testjob.RunAlone(t, nil, slices.Concat(shell, watchdog, flags, command)...)
}

func awaitSnapshot(t *testing.T, job *testjob.Job) {
	t.Helper()
	testjob.Eventually(t, func() error {
		_, err := os.Stat(filepath.Join(job.Dir, "saved"))
		return err
	})
}

func expectOwnStatus(t *testing.T, job *testjob.Job) {
	t.Helper()
	_ = job.Input.Close()
	same(t, "the status", gatedThreadStatus, job.Wait())
}

// awaitLivingChild waits until a process has a child of that name.
func awaitLivingChild(t *testing.T, parent int, name string) (child int) {
	t.Helper()
	testjob.Eventually(t, func() error {
		all, err := procfs.AllProcs()
		must(t, err)
		for _, process := range all {
			stat, _ := process.Stat()
			if stat.PPID == parent && stat.Comm == name && stat.State != "Z" {
				child = stat.PID
				return nil
			}
		}
		return fmt.Errorf("pid %d has no child %s", parent, name)
	})
	return child
}

func watcherOf(t *testing.T, job *testjob.Job) int {
	return awaitLivingChild(t, job.Launcher, "rankscope-watch")
}

func keeperOf(t *testing.T, job *testjob.Job) int {
	return awaitLivingChild(t, watcherOf(t, job), "rankscope-keep")
}

const fullPipe = `mkfifo pipe; exec 2<>pipe; dd if=/dev/zero of=pipe oflag=nonblock 2>/dev/null`

func TestABrokenStandardErrorDoesNotEndTheJob(t *testing.T) {
	for name, setUp := range map[string]string{
		"its reader has gone": `exec 2> >(true); wait $!`,
		"it is closed":        `exec 2>&-`,
		"its disk is full":    `exec 2>/dev/full`,
	} {
		t.Run(name, func(t *testing.T) {
			job := stallUnderRun(t, setUp)
			awaitSnapshot(t, job)
			first := watcherOf(t, job)
			must(t, os.Remove(filepath.Join(job.Dir, "saved")))
			job.Signal(syscall.SIGUSR1, job.Launcher)
			awaitSnapshot(t, job)
			same(t, "the watcher", first, watcherOf(t, job))
			expectOwnStatus(t, job)
		})
	}
}

func TestTheSupervisorOutlivesItsOwnWarningToAClosedPipe(t *testing.T) {
	job := watchedScript(t, `exec 2> >(true); wait $!`)
	killWatcher(t, job, syscall.SIGKILL)
	watcherOf(t, job)
	expectOwnStatus(t, job)
}

func TestAPipeThatIsNeverReadHoldsUpNeitherSignalsNorAKill(t *testing.T) {
	t.Run("SIGTERM", func(t *testing.T) {
		job := stallUnderRun(t, fullPipe)
		awaitSnapshot(t, job)
		job.Signal(syscall.SIGTERM, job.Launcher)
		same(t, "the status", 128+int(syscall.SIGTERM), job.Wait())
	})
	t.Run("kill", func(t *testing.T) {
		program := testjob.GCC().Compile(t, "hangs/openmp/nest_lock_order.c")
		script := fullPipe + `; exec "$0" run --hang-after 100ms --kill -- "$1"`
		expectKilled(t, testjob.RunAlone(t, nil, "bash", "-c", script, binary(t), program))
	})
}

func TestASnapshotThatCannotBeSavedDoesNotEndTheJob(t *testing.T) {
	for _, c := range []struct{ setUp, path, warning string }{
		{"", "/dev/full", "no space left on device"},
		{"", "nowhere/saved", "no such file or directory"},
		{"exec > >(cat) 2>&1; ulimit -f 0", "saved", "file too large"},
	} {
		t.Run(c.warning, func(t *testing.T) {
			job := stallUnderRun(t, c.setUp, "-o", c.path)
			job.AwaitOutput(c.warning)
			contains(t, job.Output(), "STALLED")
			expectOwnStatus(t, job)
		})
	}
}

func TestSIGTERMIsPassedOnWhileTheWatcherIsStuck(t *testing.T) {
	testjob.OnlyExhaustive(t)
	job := stallUnderRun(t, "mkfifo saved", "--timeout", "1s")
	job.AwaitOutput("STALLED")
	job.Signal(syscall.SIGTERM, job.Launcher)
	same(t, "the status", 128+int(syscall.SIGTERM), job.Wait())
	contains(t, job.Output(), "SIGTERM is passed on without a report")
}

// watchedScript starts a command that counts its SIGUSR2s, and exits when its input ends.
func watchedScript(t *testing.T, setUp string) *testjob.Job {
	const command = `trap 'echo signal $((++n))' USR2; echo ready 0 $$
		until read -t 0.02; [ $? = 1 ]; do :; done; exit 7`
	script := setUp + "\n" + `exec "$0" run --hang-after 4ms -- bash -c "$1"`
	return testjob.RunAlone(t, nil, "bash", "-c", script, binary(t), command)
}

func killWatcher(t *testing.T, job *testjob.Job, signal syscall.Signal) {
	t.Helper()
	watcher := watcherOf(t, job)
	job.Signal(signal, watcher)
	job.AwaitDeath(watcher)
}

// The Go runtime ends at these signals as it does at a panic or a fatal error.
func TestAWatcherThatDiesIsReplaced(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGABRT} {
		name := unix.SignalName(signal)
		t.Run(name, func(t *testing.T) {
			job := stallUnderRun(t, "")
			job.AwaitOutput("saved saved")
			must(t, os.Remove(filepath.Join(job.Dir, "saved")))
			killWatcher(t, job, signal)
			awaitSnapshot(t, job)
			expectOwnStatus(t, job)
			contains(t, job.Output(), "the job goes on, with a new watcher", name)
		})
	}
}

func TestSignalsAndTheStatusOutliveEveryWatcher(t *testing.T) {
	const watchersOfARun = 4
	for range testjob.Rounds(2, 250) {
		job := watchedScript(t, "")
		for n := 1; n <= watchersOfARun; n++ {
			// The kill is to land at any point of a pass.
			time.Sleep(rand.N(10 * time.Millisecond))
			job.Signal(syscall.SIGUSR2, job.Launcher)
			killWatcher(t, job, syscall.SIGKILL)
			job.AwaitOutput(fmt.Sprintf("signal %d\n", n))
		}
		job.AwaitOutput("the job goes on unwatched")
		job.Signal(syscall.SIGUSR2, job.Launcher)
		job.AwaitOutput("signal 5\n")
		expectOwnStatus(t, job)
	}
}

func TestTheStatusOutlivesTheKeeper(t *testing.T) {
	job := watchedScript(t, "")
	keeper := keeperOf(t, job)
	job.Signal(syscall.SIGKILL, keeper)
	job.AwaitDeath(keeper)
	expectOwnStatus(t, job)
}

func TestTheJobOutlivesTheSupervisorAndIsStillWatched(t *testing.T) {
	// The pipe keeps the job's input open.
	job := stallUnderRun(t, "mkfifo input; exec <>input", "--hang-after", "1s")
	watcher := watcherOf(t, job)
	job.Signal(syscall.SIGKILL, job.Launcher)
	job.AwaitOutput("STALLED")
	job.Signal(syscall.SIGTERM, job.PIDs...)
	job.AwaitDeath(watcher)
}

func TestAKillOfTheWholeGroupEndsTheJob(t *testing.T) {
	job := watchedScript(t, "mkfifo input; exec <>input")
	watcher := watcherOf(t, job)
	job.Signal(syscall.SIGKILL, -job.Launcher)
	job.AwaitDeath(job.PIDs[0])
	job.AwaitDeath(watcher)
}

// Yama's ptrace_scope of 1 lets only an ancestor read a process.
func TestTheWatcherIsAnAncestorOfTheJob(t *testing.T) {
	job := stallUnderRun(t, "")
	process, err := procfs.NewProc(job.PIDs[0])
	must(t, err)
	stat, err := process.Stat()
	must(t, err)
	same(t, "the job's parent", keeperOf(t, job), stat.PPID)
}

func TestTheCommandInheritsWhatItWouldWithoutRun(t *testing.T) {
	const script = `exec 3</dev/null 5</dev/null; ulimit -S -n 333
		exec env --default-signal --ignore-signal=HUP,TSTP --block-signal=WINCH "$@"`
	for _, probe := range [][]string{
		{"grep", "^Sig[BI]", "/proc/self/status"},
		{"ls", "/proc/self/fd"},
		{"cat", "/proc/self/limits", "/proc/self/oom_score_adj"},
	} {
		want := shell(t, t.TempDir(), script, probe...)
		got := shell(t, t.TempDir(), script, append([]string{binary(t), "run", "--"}, probe...)...)
		same(t, probe[0], want, got)
	}
}

func TestAWrongLayoutFileKeepsTheCommandFromStarting(t *testing.T) {
	r := rankscope(t, "run", "--layout", "no-such-layout", "echo", "started")
	fails(t, r, statusFailed, "no-such-layout")
	same(t, "the output", "", r.stdout)
}

func TestTheTerminalWorksThroughRun(t *testing.T) {
	testjob.Need(t, "script")
	const ctrlC, ctrlZ = "\x03", "\x1a"
	command := writeFile(t, t.TempDir(), "command", `#!/bin/sh
		trap 'exit 42' INT
		printf $$ >pid
		echo ready
		while read word; do echo "got $word"; done`)
	job := testjob.Start(t, []string{"SHELL=/bin/sh"},
		"env", "--default-signal", "script", "-qec", "bash --norc --noediting +o history -i", "/dev/null")
	press := func(keys, awaited string) {
		t.Helper()
		_, err := job.Input.Write([]byte(keys))
		must(t, err)
		job.AwaitOutput(awaited)
	}
	press(binary(t)+" run --hang-after 40ms -- "+command+"\n", "ready")
	press("one\n", "got one")
	press(ctrlZ, "Stopped")
	// Until it has stopped too, the command can take the keys that are meant for the shell.
	pid, err := strconv.Atoi(readFile(t, filepath.Join(job.Dir, "pid")))
	must(t, err)
	job.AwaitState(pid, 'T')
	press("fg; echo status $?\ntwo\n", "got two")
	press(ctrlC, "status 42")
	same(t, "messages of rankscope", 0, strings.Count(job.Output(), "rankscope: "))
}
