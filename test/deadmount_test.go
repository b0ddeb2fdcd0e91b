package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/deadmount"
	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/internal/linux/procfs"
)

const deadMountSource = "live/dead_mount.c"

func newDeadMount(t *testing.T) *deadmount.Mount {
	binary(t)
	mount := deadmount.New(t)
	must(t, os.Chmod(writeFile(t, mount.Backing, "data", strings.Repeat("x", 4096)), 0o700))
	return mount
}

// hangOn returns once each of some processes has a thread that waits for the mount.
func hangOn(t *testing.T, mount *deadmount.Mount, job *testjob.Job, pids ...int) {
	mount.Hang(t)
	writeFile(t, job.Dir, "go", "")
	for _, pid := range pids {
		testjob.Eventually(t, func() error { return awaitsKernel(pid) })
	}
}

// awaitsKernel goes by the main thread. Only a wait for the mount lasts for two looks without a turn on a processor.
func awaitsKernel(pid int) error {
	before, _ := procfs.RunTime(pid, pid)
	stat, _ := procfs.ReadStat(pid, pid)
	channel := procfs.WaitChannel(pid, pid)
	if stat.State != 'D' && channel != "request_wait_answer" {
		return fmt.Errorf("pid %d is in state %c, at %q", pid, stat.State, channel)
	}
	const briefWait = 50 * time.Millisecond
	time.Sleep(briefWait)
	if after, _ := procfs.RunTime(pid, pid); after != before {
		return errors.New("it has run again")
	}
	return nil
}

// startWhy runs a shell's command, and then rankscope in the same process.
func startWhy(t *testing.T, prelude string, pid int) <-chan result {
	command := exec.Command("sh", "-c", prelude+`; exec "$@"`, "sh", binary(t), "why", fmt.Sprint(pid))
	answer := make(chan result, 1)
	go func() { answer <- execute(t, command) }()
	return answer
}

// awaitWhy fails, rather than hang, if rankscope does not exit.
func awaitWhy(t *testing.T, answer <-chan result) string {
	t.Helper()
	start := time.Now()
	select {
	case r := <-answer:
		t.Logf("after %v:\n%s%s", time.Since(start), r.stdout, r.stderr)
		return r.stdout
	case <-time.After(20 * time.Second):
		t.Fatal("rankscope hangs with the job")
		return ""
	}
}

func whyInTime(t *testing.T, job *testjob.Job) string {
	t.Helper()
	return awaitWhy(t, startWhy(t, ":", job.Launcher))
}

func expectPatterns(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("%s is missing", pattern)
		}
	}
}

func deadMountLine(t *testing.T, statement string) string {
	return fmt.Sprintf(`dead_mount\.c:%d\b`, testjob.LineOf(t, deadMountSource, statement))
}

func TestARankOnADeadMountIsTheCulprit(t *testing.T) {
	const onFile = ` on \S+/data \(fuse\.dead at `
	ways := map[string][]string{
		"write":  {"in write" + onFile, "wait channel request_wait_answer", deadMountLine(t, "if (write(")},
		"fault":  {"in a page fault" + onFile, deadMountLine(t, "sink = *mapped")},
		"mpi-io": {"MPI_File_write_at", "in pwrite\\w*" + onFile, deadMountLine(t, "MPI_File_write_at")},
		"locked": {"in mmap"},
	}
	builds := testjob.Tiered([]testjob.MPI{testjob.Debian()}, testjob.MPICH("debian-mpich"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		for way, patterns := range ways {
			t.Run(way, func(t *testing.T) {
				mount := newDeadMount(t)
				job := build.Run(t, deadMountSource, 3, way, mount.Point)
				hangOn(t, mount, job, job.PIDs[1])
				text := whyInTime(t, job)
				expectPatterns(t, text, "^STALLED", `[Rr]ank 1 is .*stuck in I/O`)
				expectPatterns(t, text, `\n> \[1\]`, `\n  \[0,2\] +MPI_Barrier`)
				expectPatterns(t, text, patterns...)
			})
		}
	})
}

func TestAProcessOnADeadMountIsReadAndLeftAsItWas(t *testing.T) {
	ways := map[string][]string{
		"write": {"in write on ", deadMountLine(t, `is("write")`)},
		"open":  {`in open on \S+/data `},
		"stat":  {deadMountLine(t, "sink = stat(")},
		"crowd": {"in write on "},
		"team":  {"in write on ", `threads \S+ +omp `},
		"exec":  {"in execve", deadMountLine(t, "execl(")},
	}
	// Without optimisation each frame needs its frame pointer, which the kernel does not give.
	program := testjob.Compile(t, deadMountSource, "-DALONE", "-fopenmp", "-O0")
	for way, patterns := range ways {
		t.Run(way, func(t *testing.T) {
			mount := newDeadMount(t)
			job := testjob.RunAlone(t, nil, program, way, mount.Point)
			resume := mount.Hang(t)
			writeFile(t, job.Dir, "go", "")
			testjob.Eventually(t, func() error { return anyThreadAwaitsFUSE(job.PIDs[0]) })
			if way == "crowd" {
				testjob.Eventually(t, func() error { return crowdIsInLine(job.PIDs[0]) })
			}
			expectPatterns(t, whyInTime(t, job), append(patterns, "^STALLED")...)

			resume()
			job.AwaitOutput("resumed")
			if strings.Contains(job.Output(), "failed") {
				t.Errorf("the look has harmed the program:\n%s", job.Output())
			}
		})
	}
}

// crowdIsInLine wants all threads of dead_mount.c's crowd in state D, behind the one that waits for the server.
func crowdIsInLine(pid int) error {
	const crowd = 40
	tids, err := procfs.ThreadIDs(pid)
	inLine := 0
	for _, tid := range tids {
		if stat, _ := procfs.ReadStat(pid, tid); stat.State == 'D' {
			inLine++
		}
	}
	if inLine < crowd {
		return errors.Join(err, fmt.Errorf("only %d threads are in line", inLine))
	}
	return nil
}

func anyThreadAwaitsFUSE(pid int) error {
	tids, err := procfs.ThreadIDs(pid)
	for _, tid := range tids {
		if procfs.WaitChannel(pid, tid) == "request_wait_answer" {
			return nil
		}
	}
	return errors.Join(err, errors.New("no thread waits for FUSE"))
}

func TestAProgramThatLiesOnTheDeadMountIsJudged(t *testing.T) {
	build := testjob.Debian()
	mount := newDeadMount(t)
	shell(t, mount.Backing, `cp "$1" solver`, build.Compile(t, deadMountSource))
	command := []string{filepath.Join(mount.Point, "solver"), "write", mount.Point}
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: command})
	hangOn(t, mount, job, job.PIDs[1])
	expectPatterns(t, whyInTime(t, job), "^STALLED", `\nRank 1 .*in write on`, "MPI_Barrier")
}

func TestADeadMountThatOnlyTheJobSeesIsAvoidedToo(t *testing.T) {
	testjob.Need(t, "unshare")
	mount := newDeadMount(t)
	shell(t, mount.Backing, `cp "$1" solver`, testjob.Compile(t, deadMountSource, "-DALONE"))
	const script = `mount --bind "$0" "$1" && exec "$1/solver" write "$1"`
	job := testjob.RunAlone(t, nil, "unshare", "--mount", "sh", "-c", script, mount.Point, t.TempDir())
	hangOn(t, mount, job, job.PIDs[0])
	expectPatterns(t, whyInTime(t, job), "^STALLED", `write on \S+/data \(fuse\.dead`)
}

func TestOurOwnFilesMayLieOnTheDeadMount(t *testing.T) {
	mount := newDeadMount(t)
	folder := t.TempDir()
	const split = `objcopy --only-keep-debug "$1" "$2/solver.debug"
		objcopy --strip-debug --add-gnu-debuglink="$2/solver.debug" "$1" solver
		ln -s "$3/solver.debug" solver.debug`
	shell(t, folder, split, testjob.Compile(t, deadMountSource, "-DALONE"), mount.Backing, mount.Point)
	job := testjob.RunAlone(t, nil, filepath.Join(folder, "solver"), "write", mount.Point)
	expectPatterns(t, whyInTime(t, job), `dead_mount\.c:`)

	// The shell enters the folder, and then waits for the mount to hang.
	const enter = `cd %[1]q; : >%[2]q/entered; until [ -e %[2]q/hung ]; do sleep 0.01; done`
	answer := startWhy(t, fmt.Sprintf(enter, mount.Point, folder), job.Launcher)
	testjob.Eventually(t, func() error {
		_, err := os.Stat(filepath.Join(folder, "entered"))
		return err
	})
	hangOn(t, mount, job, job.PIDs[0])
	writeFile(t, folder, "hung", "")
	expectPatterns(t, awaitWhy(t, answer), "^STALLED", "in write on")
}

func TestOtherProcessesOnADeadMountHoldNothingUp(t *testing.T) {
	const strangers = 12
	mount := newDeadMount(t)
	program := testjob.Compile(t, deadMountSource, "-DALONE")
	const script = `for i in $(seq "$2"); do
			mkdir "$1/$i"; cp "$1/data" "$1/$i"
			"$0" locked "$1/$i" | sed -u "s/ready 0/ready $i/" &
		done
		"$0" write "$1" &
		wait`
	job := testjob.Start(t, nil, "sh", "-c", script, program, mount.Point, fmt.Sprint(strangers))
	job.AwaitReady(strangers + 1)
	hangOn(t, mount, job, job.PIDs...)
	expectPatterns(t, awaitWhy(t, startWhy(t, ":", job.PIDs[0])), "^STALLED", "in write on")
}
