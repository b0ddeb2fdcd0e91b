package test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func pidsRead(t *testing.T, args ...string) []int {
	t.Helper()
	document, _ := ask[stacksDocument](t, append([]string{"stacks"}, args...)...)
	var pids []int
	for _, p := range document.Processes {
		pids = append(pids, p.PID)
	}
	return pids
}

func parentOf(t *testing.T, pid int) int {
	process, err := procfs.NewProc(pid)
	must(t, err)
	stat, err := process.Stat()
	must(t, err)
	return stat.PPID
}

func aLaterThreadOf(t *testing.T, pid int) int {
	threads, err := procfs.AllThreads(pid)
	must(t, err)
	return threads[len(threads)-1].PID
}

func expectListed(t *testing.T, job *testjob.Job) {
	document, _ := ask[jobsDocument](t, "jobs")
	for _, listed := range document.Jobs {
		if listed.PID == job.Launcher {
			same(t, "size", len(job.PIDs), listed.Size)
			same(t, "pid of rank 1", job.PIDs[1], listed.Processes[1].PID)
			return
		}
	}
	t.Errorf("job %d is not in %+v", job.Launcher, document.Jobs)
}

func TestAJobIsFoundFromAnyOfItsProcessesAndKeptApartFromAnother(t *testing.T) {
	builds := testjob.Tiered([]testjob.MPI{testjob.Debian(), testjob.OpenMPI5()}, testjob.OpenMPI4())
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		program := build.Compile(t, ringSource)
		wrapped := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{testjob.Source("mpi/wrapper"), program}})
		wrapped.Stop()
		plain := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{program}})

		wrapper := parentOf(t, wrapped.PIDs[1])
		for _, pid := range []int{wrapped.Launcher, wrapped.PIDs[2], wrapper, aLaterThreadOf(t, wrapped.PIDs[0])} {
			same(t, "the wrapped job", wrapped.PIDs, pidsRead(t, strconv.Itoa(pid)))
		}
		same(t, "the plain job", plain.PIDs, pidsRead(t, strconv.Itoa(plain.PIDs[0])))
		same(t, "--only", plain.PIDs[1:], pidsRead(t, "--only", strconv.Itoa(plain.PIDs[1])))

		expectListed(t, wrapped)
		expectListed(t, plain)
		fails(t, rankscope(t, "why"), statusFailed, "jobs are running", wrapped.Target(), plain.Target())
		contains(t, rankscope(t, "why", wrapped.Target(), plain.Target()).stderr, "not of one job")
	})
}

func TestAProgramStartedWithoutALauncherIsAJobOfOne(t *testing.T) {
	build := testjob.Debian()
	_, env := build.Command(t, testjob.Launch{})
	job := testjob.RunAlone(t, env, build.Compile(t, ringSource))
	contains(t, expectVerdictAtRest(t, ringOf(1), job).Findings[0].Summary, "waits for itself")
	contains(t, rankscope(t, "jobs").stdout, job.Target())
}

func TestWrongTargetsGetAClearMessage(t *testing.T) {
	idle := testjob.Start(t, nil, "sleep", "3600")
	idle.AwaitRest()
	ended := exec.Command("true")
	must(t, ended.Run())
	dir := t.TempDir()
	file := func(name, content string) string { return writeFile(t, dir, name, content) }
	shipped := readFile(t, shippedSnapshot())
	pipe := filepath.Join(dir, "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))

	mistakes := []struct {
		args    []string
		status  int
		message string
	}{
		{[]string{"why", strconv.Itoa(ended.Process.Pid)}, 1, "no such process. `rankscope jobs` lists"},
		{[]string{"queues", idle.Target()}, 1, "(sleep) has no MPI library loaded"},
		{[]string{"why", idle.Target()}, 0, "(sleep) has no MPI library loaded"},
		{[]string{"why", file("notes", "hello")}, 1, "notes is not a core file or a rankscope snapshot"},
		{[]string{"why", file("empty", "")}, 1, "it is empty. If it was to be a core, check `ulimit -c`"},
		{[]string{"why", binary(t)}, 1, "it is a program or a library"},
		{[]string{"why", pipe}, 1, "not a regular file"},
		{[]string{"why", filepath.Join(dir, "absent")}, 1, "no such file or folder"},
		{[]string{"why", t.TempDir()}, 1, "holds no core file and no snapshot"},
		{[]string{"why", file("half", shipped[:len(shipped)/2])}, 1, "the snapshot is cut short"},
		{[]string{"why", file("future", "rankscope snapshot 99\n")}, 1, "has format 99"},
		{[]string{"why", shippedSnapshot(), idle.Target()}, 2, "not a mixture"},
		{[]string{"why", "--ranks", "7", shippedSnapshot()}, 1, "none of the ranks 7"},
		{[]string{"why", "--ranks", "3-1"}, 2, "Write them like 0,3-5"},
		{[]string{"why", "--format", "xml"}, 2, `no format "xml"`},
		{[]string{"why", "--layout", file("layout", "{\n,}"), idle.Target()}, 1, "line 2 is not valid JSON"},
		{[]string{"capture", idle.Target()}, 2, "name the file to write with -o"},
		{[]string{"capture", idle.Target(), "-o", filepath.Join(dir, "no", "where")}, 1, "cannot write"},
		{[]string{"whyy"}, 2, "unknown command"},
		{[]string{"layout"}, 2, "name a subcommand"},
	}
	for _, mistake := range mistakes {
		fails(t, rankscope(t, mistake.args...), mistake.status, mistake.message)
	}
}
