package testjob

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/linux/procfs"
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

// Launch describes an MPI job.
type Launch struct {
	Ranks int
	// Command is the program and its arguments.
	Command []string
	// Env holds more variables, such as OMPI_MCA_pml=ucx.
	Env []string
	// TwoNodes spreads the ranks over two simulated nodes that talk by TCP, in a
	// network namespace of their own.
	TwoNodes bool
}

// Run compiles a program of testdata, starts it, and waits for each rank's "ready".
func (m MPI) Run(t testing.TB, source string, ranks int, args ...string) *Job {
	t.Helper()
	return m.Start(t, Launch{Ranks: ranks, Command: append([]string{m.Compile(t, source)}, args...)})
}

// Start starts a job and waits for each rank's "ready".
func (m MPI) Start(t testing.TB, launch Launch) *Job {
	t.Helper()
	command, env := m.Command(t, launch)
	job := Start(t, env, command...)
	job.AwaitReady(launch.Ranks)
	return job
}

// Command returns the command line and the variables that launch a job.
func (m MPI) Command(t testing.TB, launch Launch) (command, env []string) {
	t.Helper()
	if m.MPICH {
		return append([]string{m.Tool(t, "mpiexec"), "-n", strconv.Itoa(launch.Ranks)}, launch.Command...), append(Loopback(), launch.Env...)
	}
	command = []string{m.Tool(t, "mpirun"), "-n", strconv.Itoa(launch.Ranks), "--oversubscribe", "--bind-to", "none"}
	// Sockets live below TMPDIR, and their paths must be short.
	scratch, err := os.MkdirTemp("", "rs")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(scratch) })
	env = []string{
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_MCA_mpi_yield_when_idle=1", "TMPDIR=" + scratch,
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_osc=^ucx", "UCX_TLS=self,sm",
		"OMPI_MCA_btl_vader_backing_directory=" + scratch, "OMPI_MCA_btl_sm_backing_directory=" + scratch,
	}
	if m.UCX {
		env = append(env, "OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any")
	}
	if launch.TwoNodes {
		Need(t, "unshare", "ip")
		if exec.Command("unshare", "-rn", "true").Run() != nil {
			Skip(t, "this system does not allow user namespaces")
		}
		half := strconv.Itoa((launch.Ranks + 1) / 2)
		command = append([]string{Source("mpi/private-network")}, command...)
		command = append(command, "--host", "nodea:"+half+",nodeb:"+half, "--mca", "plm_rsh_agent", Source("mpi/local-ssh"))
		env = append(env, "OMPI_MCA_btl=self,tcp")
	}
	return append(command, launch.Command...), append(env, launch.Env...)
}

// machine is held while any job of this process runs. Blocked ranks spin, so
// test packages, which go test runs side by side, take turns.
var machine struct {
	sync.Mutex
	holders int
	lock    *os.File
}

func takeTurn(t testing.TB) {
	machine.Lock()
	defer machine.Unlock()
	if machine.holders == 0 {
		var err error
		path := filepath.Join(os.TempDir(), fmt.Sprintf("rankscope-test-%d.lock", os.Getuid()))
		if machine.lock, err = os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600); err == nil {
			err = syscall.Flock(int(machine.lock.Fd()), syscall.LOCK_EX)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	machine.holders++
	t.Cleanup(func() {
		machine.Lock()
		defer machine.Unlock()
		if machine.holders--; machine.holders == 0 {
			_ = machine.lock.Close()
		}
	})
}

// Start runs any command as a job. Its processes may dump core into job.Dir.
func Start(t testing.TB, env []string, command ...string) *Job {
	t.Helper()
	takeTurn(t)
	job := &Job{t: t, Dir: t.TempDir(), exited: make(chan struct{})}
	output, err := os.Create(filepath.Join(job.Dir, "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = output.Close() }()
	process := exec.Command("sh", append([]string{"-c", `ulimit -S -c "$(ulimit -H -c)"; exec "$@"`, "sh"}, command...)...)
	process.Dir, process.Env, process.Stdout, process.Stderr = job.Dir, append(os.Environ(), env...), output, output
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if job.Input, err = process.StdinPipe(); err == nil {
		err = process.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	job.Launcher = process.Process.Pid
	go func() {
		_ = process.Wait()
		job.status = process.ProcessState.ExitCode()
		close(job.exited)
	}()
	t.Cleanup(job.End)
	return job
}

// Output returns all that the job has printed.
func (j *Job) Output() string {
	text, _ := os.ReadFile(filepath.Join(j.Dir, "output"))
	return string(text)
}

var readyLine = regexp.MustCompile(`(?m)\bready +(\d+) +(\d+) *$`)

// AwaitReady waits for a "ready RANK PID" line from each rank.
func (j *Job) AwaitReady(ranks int) {
	j.t.Helper()
	Eventually(j.t, func() error {
		over := j.Ended()
		j.PIDs = make([]int, ranks)
		for _, match := range readyLine.FindAllStringSubmatch(j.Output(), -1) {
			if rank, _ := strconv.Atoi(match[1]); rank < ranks {
				j.PIDs[rank], _ = strconv.Atoi(match[2])
			}
		}
		if !slices.Contains(j.PIDs, 0) {
			return nil
		}
		if over {
			j.t.Fatalf("the job ended before it was ready:\n%s", j.Output())
		}
		return fmt.Errorf("the job is not ready:\n%s", j.Output())
	})
}

// AwaitOutput waits until the job has printed text.
func (j *Job) AwaitOutput(text string) {
	j.t.Helper()
	Eventually(j.t, func() error {
		if !strings.Contains(j.Output(), text) {
			return fmt.Errorf("the job has not printed %q:\n%s", text, j.Output())
		}
		return nil
	})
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

// Wait waits for the command to exit, and returns its status.
func (j *Job) Wait() int {
	j.t.Helper()
	Eventually(j.t, func() error {
		if !j.Ended() {
			return fmt.Errorf("the job has not ended:\n%s", j.Output())
		}
		return nil
	})
	return j.status
}

// Target names the job on rankscope's command line.
func (j *Job) Target() string { return strconv.Itoa(j.Launcher) }

// Signal sends a signal to processes of the job.
func (j *Job) Signal(signal syscall.Signal, pids ...int) {
	j.t.Helper()
	for _, pid := range pids {
		if err := syscall.Kill(pid, signal); err != nil {
			j.t.Fatalf("cannot send %v to pid %d: %v", signal, pid, err)
		}
	}
}

// Stop stops processes, by default every rank, and waits until all their threads stand.
func (j *Job) Stop(pids ...int) {
	j.t.Helper()
	if pids == nil {
		pids = j.PIDs
	}
	j.Signal(syscall.SIGSTOP, pids...)
	for _, pid := range pids {
		j.AwaitState(pid, 'T')
	}
}

// AwaitState waits until every living thread of a process has a state of /proc.
func (j *Job) AwaitState(pid int, state byte) {
	j.t.Helper()
	Eventually(j.t, func() error {
		tids, err := procfs.ThreadIDs(pid)
		for _, tid := range tids {
			if stat, _ := procfs.ReadStat(pid, tid); stat.State != state && !stat.Dead() {
				return fmt.Errorf("thread %d is in state %c, not %c", tid, stat.State, state)
			}
		}
		return err
	})
}

// End kills every process that the job started. They are known by the working
// folder that only this job has, or by descent.
func (j *Job) End() {
	family := map[int]bool{}
	if !j.Ended() {
		family[j.Launcher] = true
	}
	Eventually(j.t, func() error {
		pids, err := procfs.PIDs()
		var living []int
		for _, pid := range pids {
			stat, statErr := procfs.ReadStat(pid, pid)
			dir, _ := os.Readlink(procfs.Path(pid, "cwd"))
			if statErr == nil && (family[pid] || family[stat.Parent] || strings.HasPrefix(dir+"/", j.Dir+"/")) {
				if _, alive := procfs.LivingThread(pid); alive {
					family[pid], living = true, append(living, pid)
				}
			}
		}
		for _, pid := range living {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		if len(living) > 0 {
			return fmt.Errorf("pids %v are still there", living)
		}
		return err
	})
	<-j.exited
}
