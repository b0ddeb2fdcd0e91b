package testjob

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// Job is a running job, which ends with its test.
type Job struct {
	// Launcher is the pid of the command that was started.
	Launcher int
	// PIDs are those that the ranks printed, by rank.
	PIDs []int
	// Dir is the job's working folder.
	Dir string
	// Input is the command's standard input.
	Input io.WriteCloser

	t      testing.TB
	exited chan struct{}
	status int
}

// allowCores is a script that raises the limit on cores as far as it goes, and then runs its arguments.
const allowCores = `ulimit -S -c "$(ulimit -H -c)"; exec "$@"`

// Start runs any command as a job. Its processes may dump core into job.Dir.
func Start(t testing.TB, env []string, command ...string) *Job {
	t.Helper()
	Slow(t)
	HoldMachine(t)
	job := &Job{t: t, Dir: t.TempDir(), exited: make(chan struct{})}
	output, err := os.Create(job.outputPath())
	check(t, err)
	defer func() { _ = output.Close() }()

	process := exec.Command("sh", append([]string{"-c", allowCores, "sh"}, command...)...)
	process.Dir = job.Dir
	process.Env = append(os.Environ(), env...)
	process.Stdout = output
	process.Stderr = output
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	job.Input, err = process.StdinPipe()
	check(t, err)
	check(t, process.Start())

	job.Launcher = process.Process.Pid
	go func() {
		_ = process.Wait()
		job.status = process.ProcessState.ExitCode()
		close(job.exited)
	}()
	t.Cleanup(job.End)
	return job
}

// RunAlone starts a program without MPI, and waits for its "ready".
func RunAlone(t testing.TB, env []string, command ...string) *Job {
	t.Helper()
	job := Start(t, env, command...)
	job.AwaitReady(1)
	return job
}

// RunBelowShell is [RunAlone] for a test that traces the program itself. As the
// program's parent too, it would lose the tracer's events to its wait for the exit.
func RunBelowShell(t testing.TB, env []string, command ...string) *Job {
	t.Helper()
	return RunAlone(t, env, append([]string{"sh", "-c", `"$@"; exit`, "sh"}, command...)...)
}

func (j *Job) outputPath() string { return filepath.Join(j.Dir, "output") }

// Output returns all that the job has printed.
func (j *Job) Output() string {
	text, _ := os.ReadFile(j.outputPath())
	return string(text)
}

// Ended reports whether the command has exited.
func (j *Job) Ended() bool {
	select {
	case <-j.exited:
		return true
	default:
		return false
	}
}

// Target names the job on rankscope's command line.
func (j *Job) Target() string { return strconv.Itoa(j.Launcher) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run fails the test with the output of a command that fails.
func run(t testing.TB, command *exec.Cmd) {
	t.Helper()
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", command, err, output)
	}
}
