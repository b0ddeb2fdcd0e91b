package test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/rankscope/rankscope/internal/dev/testjob"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// Its threads sleep, and no counter confirms its deadlock.
const lockOrderSource = "hangs/openmp/nest_lock_order.c"

func TestASuspendedRankscopeHoldsNothingAndGoesOn(t *testing.T) {
	binary(t)
	job := testjob.Debian().Run(t, healthySource, 2)
	o := startOnlooker(t, "watch", job.Target(), "--interval", "1ms")
	for range 10 {
		for _, signal := range []syscall.Signal{syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU} {
			same(t, "it looks", true, o.awaitHold(job.PIDs, 1))
			o.signal(signal)
			same(t, "the stop", signal, o.awaitStop())
			expectFree(t, "after "+signal.String(), job.PIDs)
			o.signal(syscall.SIGCONT)
		}
	}
	same(t, "status", 0, o.endBy(syscall.SIGINT).status)
}

func TestAStopThatIsCalledOffDuringAHoldDoesNotComeLater(t *testing.T) {
	binary(t)
	// Its stacks are so many and so deep that a hold lasts for about a quarter of a second.
	job := testjob.RunAlone(t, nil, testjob.Compile(t, "live/traps.c"), "deep")
	job.AwaitRest()
	o := startOnlooker(t, "stacks", job.Target())
	same(t, "a hold was seen", true, o.awaitHold(job.PIDs, 1))
	o.signal(syscall.SIGTSTP)
	testjob.Eventually(t, func() error {
		if stateOf(o.command.Process.Pid) != "Z" && hasPendingSignal(o.command.Process.Pid) {
			return errors.New("rankscope has not taken the signal")
		}
		return nil
	})
	o.signal(syscall.SIGCONT)
	same(t, "the stop", 0, o.awaitStop())
}

func TestCtrlZWhileAllRanksAreStoppedLetsAllGo(t *testing.T) {
	const ranks = 4
	binary(t)
	job := testjob.MPICHs()[0].Run(t, ringSource, ranks)
	job.AwaitRest()
	// Other passes hold no more ranks at once than there are processors for rankscope.
	t.Setenv("GOMAXPROCS", "1")
	testjob.Eventually(t, func() error {
		o := startOnlooker(t, "why", job.Target(), "--format", "json")
		if !o.awaitHold(job.PIDs, 2) {
			return errors.New("the pass with all ranks stopped was missed")
		}
		o.signal(syscall.SIGTSTP)
		if o.awaitStop() == 0 {
			return errors.New("the signal came too late")
		}
		expectFree(t, "after Ctrl-Z", job.PIDs)
		checkVerdict(t, ringOf(ranks), o.endBy(syscall.SIGCONT))
		return nil
	})
}

func TestAReaderThatStopsReadingLeavesNoRankHeld(t *testing.T) {
	binary(t)
	job := testjob.Debian().Run(t, healthySource, 2)
	reader, writer, err := os.Pipe()
	must(t, err)
	defer func() { _ = reader.Close() }()
	size, err := unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, 1)
	must(t, err)
	_, err = writer.Write(make([]byte, size))
	must(t, err)
	watch := exec.Command(binary(t), "watch", job.Target(), "--interval", "1ms", "-o", "-")
	watch.Stdout = writer
	watch.Stderr = writer
	must(t, watch.Start())
	defer func() { _, _ = watch.Process.Kill(), watch.Wait() }()
	testjob.Eventually(t, func() error {
		places, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/wchan", watch.Process.Pid))
		for _, path := range places {
			if place, _ := os.ReadFile(path); strings.Contains(string(place), "pipe_write") {
				return nil
			}
		}
		return errors.New("rankscope does not wait for the pipe")
	})
	expectFree(t, "with a full pipe", job.PIDs)
}

func TestRankscopesThatAskAtOnceAllGetTheVerdict(t *testing.T) {
	binary(t)
	askAtOnce := func(t *testing.T, job *testjob.Job, want answer) {
		job.AwaitRest()
		watch := startOnlooker(t, "watch", job.Target(), "--interval", "20ms")
		var asking []*onlooker
		for range 3 {
			asking = append(asking, startOnlooker(t, "why", job.Target(), "--format", "json"))
		}
		for _, o := range asking {
			r := o.wait()
			checkVerdict(t, want, r)
			same(t, "warnings", "", r.stderr)
		}
		same(t, "the warnings of watch", "", watch.endBy(syscall.SIGINT).stderr)
		expectFree(t, "at the end", job.PIDs)
	}
	t.Run("ranks that are stopped all at once", func(t *testing.T) {
		askAtOnce(t, testjob.MPICHs()[0].Run(t, ringSource, 4), ringOf(4))
	})
	t.Run("threads that sleep", func(t *testing.T) {
		job := testjob.RunAlone(t, testjob.Sleeping(), testjob.GCC().Compile(t, lockOrderSource))
		askAtOnce(t, job, answer{Verdict: "deadlock", Finding: "lock-cycle"})
	})
}

func TestADebuggerThatStaysIsNamedPromptly(t *testing.T) {
	testjob.Need(t, "gdb")
	binary(t)
	job := testjob.RunAlone(t, testjob.Sleeping(), testjob.GCC().Compile(t, lockOrderSource))
	testjob.Start(t, nil, "gdb", "-nx", "-q", "--readnever", "-p", job.Target())
	job.AwaitState(job.Launcher, 't')
	start := time.Now()
	fails(t, rankscope(t, "why", job.Target()), statusFailed, "already traced by gdb")
	// Another rankscope would be waited for twice as long.
	if took := time.Since(start); took > 2500*time.Millisecond {
		t.Errorf("it took %v", took)
	}
}

// freezerKind is how one version of cgroups is told to freeze, and shows that it has.
type freezerKind struct {
	mounts         []string
	control        string
	frozen, thawed string
	report, done   string
}

// freeze puts a process in a cgroup below a new one, and freezes the upper.
func (k freezerKind) freeze(t *testing.T, job *testjob.Job, pid int) (thaw func()) {
	for _, mount := range k.mounts {
		upper, err := os.MkdirTemp(mount, "rankscope-test")
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = os.Remove(upper) })
		if _, err := os.Stat(filepath.Join(upper, k.control)); err != nil {
			continue
		}
		lower := filepath.Join(upper, "rank")
		must(t, os.Mkdir(lower, 0o755))
		thaw = func() { writeFile(t, upper, k.control, k.thawed) }
		t.Cleanup(func() {
			thaw()
			job.End()
			testjob.Eventually(t, func() error { return os.Remove(lower) })
		})
		writeFile(t, lower, "cgroup.procs", strconv.Itoa(pid))
		writeFile(t, upper, k.control, k.frozen)
		testjob.Eventually(t, func() error {
			return differ(true, strings.Contains(readFile(t, filepath.Join(upper, k.report)), k.done))
		})
		return thaw
	}
	t.Skip("no such cgroup can be made here")
	return nil
}

func TestAFrozenRankIsStoppedAndGoesOnUnharmed(t *testing.T) {
	for version, kind := range map[string]freezerKind{
		"v1": {
			mounts:  []string{"/sys/fs/cgroup/freezer"},
			control: "freezer.state", frozen: "FROZEN", thawed: "THAWED", report: "freezer.state", done: "FROZEN",
		},
		"v2": {
			mounts:  []string{"/sys/fs/cgroup/unified", "/sys/fs/cgroup"},
			control: "cgroup.freeze", frozen: "1", thawed: "0", report: "cgroup.events", done: "frozen 1",
		},
	} {
		t.Run(version, func(t *testing.T) {
			binary(t)
			job := testjob.Debian().Run(t, checkedSource, 2)
			thaw := kind.freeze(t, job, job.PIDs[1])
			saved := capture(t, job.Target())
			taken, err := snapshot.Load(saved)
			must(t, err)
			same(t, "the state of rank 0", snapshot.Live, taken.Latest()[0].State)
			same(t, "the state of rank 1", snapshot.Stopped, taken.Latest()[1].State)
			expectVerdict(t, answer{Verdict: "stalled", Culprits: []int{1}, Finding: "stopped-rank"}, saved)

			thaw()
			writeFile(t, job.Dir, "stop", "")
			same(t, "status", 0, job.Wait())
			contains(t, job.Output(), "rank 1: 0 wrong, 0 own signals lost")
		})
	}
}

func TestChildrenThatEndWhileTheyAreReadSpoilNothing(t *testing.T) {
	binary(t)
	job := testjob.RunAlone(t, testjob.Sleeping(), testjob.GCC().Compile(t, "live/forks.c"))
	for range testjob.Rounds(100, 1000) {
		r := rankscope(t, "threads", job.Target())
		if r.status != 0 || r.stderr != "" {
			t.Fatalf("status %d:\n%s", r.status, r.stderr)
		}
		contains(t, r.stdout, "libgomp")
	}
}

func TestASnapshotKeepsOnlyTheRuntimesOwnVariables(t *testing.T) {
	env := []string{
		"OMP_NUM_TEAMS_DEV_1=3", "OMP_API_TOKEN=hidden", "KMP_KEY=hidden", "GOMP_KEY=hidden", "LIBOMP_KEY=hidden",
	}
	for _, runtime := range []testjob.OpenMP{testjob.GCC(), testjob.Clang()} {
		job := testjob.RunAlone(t, env, runtime.Compile(t, lockOrderSource))
		r := rankscope(t, "threads", capture(t, job.Target()), "--format", "json")
		contains(t, r.stdout, "OMP_NUM_TEAMS_DEV_1")
		lacks(t, r.stdout, `"hidden"`)
		job.End()
	}
}

func TestRanksThatExitWhileTheyAreReadCauseNoFalseVerdict(t *testing.T) {
	for range 4 {
		job := testjob.Debian().Run(t, "mpi/steady.c", 2, "0.3")
		for !job.Ended() {
			r := rankscope(t, "why", job.Target())
			// A job that is gone is a plain failure, but a fault of rankscope's is not.
			isGone := r.status == statusFailed && !strings.Contains(r.stderr, "rankscope has failed")
			if !isGone {
				expectNoDeadlock(t, r)
			}
		}
		same(t, "status", 0, job.Wait())
	}
}
