package test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

func pidsRead(t *testing.T, args ...string) (pids []int) {
	t.Helper()
	document, _ := ask[stacksDocument](t, append([]string{"stacks"}, args...)...)
	for _, p := range document.Processes {
		pids = append(pids, p.PID)
	}
	return pids
}

func TestAJobIsFoundFromAnyOfItsProcessesAndKeptApartFromAnother(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		program := build.Compile(t, "hangs/mpi/recv_ring.c")
		wrapped := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{testjob.Source("mpi/wrapper"), program}})
		wrapped.Stop()
		plain := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program}})

		wrapper, err := procfs.ReadStat(wrapped.PIDs[1], wrapped.PIDs[1])
		must(t, err)
		threads, err := procfs.ThreadIDs(wrapped.PIDs[0])
		must(t, err)
		for _, pid := range []int{wrapped.Launcher, wrapped.PIDs[2], wrapper.Parent, threads[len(threads)-1]} {
			same(t, "the wrapped job", wrapped.PIDs, pidsRead(t, strconv.Itoa(pid)))
		}
		same(t, "the plain job", plain.PIDs, pidsRead(t, strconv.Itoa(plain.PIDs[0])))
		same(t, "--only", plain.PIDs[1:], pidsRead(t, "--only", strconv.Itoa(plain.PIDs[1])))

		type listed struct {
			PID       int       `json:"pid"`
			Size      int       `json:"size"`
			Processes []process `json:"processes"`
		}
		document, _ := ask[struct{ Jobs []listed }](t, "jobs")
		for _, job := range []*testjob.Job{wrapped, plain} {
			if !slices.ContainsFunc(document.Jobs, func(l listed) bool {
				return l.PID == job.Launcher && l.Size == len(job.PIDs) && l.Processes[1].PID == job.PIDs[1]
			}) {
				t.Errorf("job %d is not in %+v", job.Launcher, document.Jobs)
			}
		}
		choice := rankscope(t, "why")
		same(t, "status without a target", 1, choice.status)
		contains(t, choice.stderr, "jobs are running", wrapped.Target(), plain.Target())
		contains(t, rankscope(t, "why", wrapped.Target(), plain.Target()).stderr, "not of one job")
	})
}

func TestAProgramStartedWithoutALauncherIsAJobOfOne(t *testing.T) {
	build := testjob.Debian()
	_, env := build.Command(t, testjob.Launch{})
	job := testjob.Start(t, env, build.Compile(t, "hangs/mpi/recv_ring.c"))
	job.AwaitReady(1)
	document := awaitVerdict(t, hang{verdict: "deadlock", culprits: []int{0}, finding: "cycle"}, job.Target())
	contains(t, document.Findings[0].Summary, "waits for itself")
	contains(t, rankscope(t, "jobs").stdout, job.Target())
}

func TestWrongTargetsGetAClearMessage(t *testing.T) {
	idle := testjob.Start(t, nil, "sleep", "3600")
	idle.AwaitState(idle.Launcher, 'S')
	ended := exec.Command("true")
	must(t, ended.Run())
	dir := t.TempDir()
	file := func(name, content string) string {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	shipped, err := os.ReadFile(testjob.Source("../examples/halo.snapshot"))
	must(t, err)
	pipe := filepath.Join(dir, "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))

	for _, c := range []struct {
		args    []string
		status  int
		message string
	}{
		{[]string{"why", strconv.Itoa(ended.Process.Pid)}, 1, "no such process. `rankscope jobs` lists"},
		{[]string{"queues", idle.Target()}, 1, "(sleep) has no MPI library loaded"},
		{[]string{"why", idle.Target()}, 0, "(sleep) has no MPI library loaded"},
		{[]string{"why", file("notes", "hello")}, 1, "notes is not a core file or a rankscope snapshot"},
		{[]string{"why", file("empty", "")}, 1, "it is empty. If it was to be a core, check `ulimit -c`"},
		{[]string{"why", binary(t, "cmd/rankscope")}, 1, "it is a program or a library"},
		{[]string{"why", pipe}, 1, "not a regular file"},
		{[]string{"why", filepath.Join(dir, "absent")}, 1, "no such file or folder"},
		{[]string{"why", t.TempDir()}, 1, "holds no core file and no snapshot"},
		{[]string{"why", file("half", string(shipped[:len(shipped)/2]))}, 1, "the snapshot is cut short"},
		{[]string{"why", file("future", "rankscope snapshot 99\n")}, 1, "has format 99"},
		{[]string{"why", file("whole", string(shipped)), idle.Target()}, 2, "not a mixture"},
		{[]string{"why", "--ranks", "7", filepath.Join(dir, "whole")}, 1, "none of the ranks 7"},
		{[]string{"why", "--ranks", "3-1"}, 2, "Write them like 0,3-5"},
		{[]string{"why", "--format", "xml"}, 2, `no format "xml"`},
		{[]string{"why", "--layout", file("layout", "{\n,}"), idle.Target()}, 1, "line 2 is not valid JSON"},
		{[]string{"capture", idle.Target()}, 2, "name the file to write with -o"},
		{[]string{"capture", idle.Target(), "-o", filepath.Join(dir, "no", "where")}, 1, "cannot write"},
		{[]string{"whyy"}, 2, "unknown command"},
		{[]string{"layout"}, 2, "name a subcommand"},
	} {
		r := rankscope(t, c.args...)
		same(t, r.stderr, c.status, r.status)
		contains(t, r.stderr, c.message)
	}
}
