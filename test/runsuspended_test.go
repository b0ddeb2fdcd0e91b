package test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const suspendedPeriod = time.Second

// killable starts two ranks under --kill.
func killable(t *testing.T, build testjob.MPI, source string) *testjob.Job {
	launch := testjob.Launch{Ranks: 2, Command: []string{build.Compile(t, source, "-pthread")}}
	command, env := build.Command(t, launch)
	watchdog := []string{binary(t), "run", "--kill", "--hang-after", suspendedPeriod.String(), "--"}
	job := testjob.Start(t, env, append(watchdog, command...)...)
	job.AwaitReady(launch.Ranks)
	return job
}

// uncounted is an MPI whose deadlocks are never confirmed.
func uncounted() testjob.MPI { return testjob.MPICH("debian-mpich") }

// suspender keeps processes from running until resume is called.
type suspender func(t *testing.T, job *testjob.Job, pids ...int) (resume func())

func stopOneByOne(_ *testing.T, job *testjob.Job, pids ...int) (resume func()) {
	for _, pid := range pids {
		job.Stop(pid)
	}
	return func() { job.Signal(syscall.SIGCONT, pids...) }
}

// cgroupFreezer is one version's way to freeze.
type cgroupFreezer struct {
	// mounts are where the hierarchy can be.
	mounts               []string
	file, frozen, thawed string
}

func freezerV1() cgroupFreezer {
	return cgroupFreezer{[]string{"/sys/fs/cgroup/freezer"}, "freezer.state", "FROZEN", "THAWED"}
}

func freezerV2() cgroupFreezer {
	return cgroupFreezer{[]string{"/sys/fs/cgroup/unified", "/sys/fs/cgroup"}, "cgroup.freeze", "1", "0"}
}

func (f cgroupFreezer) freeze(t *testing.T, job *testjob.Job, pids ...int) (resume func()) {
	mount := slices.IndexFunc(f.mounts, func(folder string) bool {
		_, err := os.Stat(folder + "/cgroup.procs")
		return err == nil
	})
	if mount < 0 {
		t.Skip("this system does not have that version of cgroups")
	}
	cgroup := filepath.Join(f.mounts[mount], "rankscope-test-"+rand.Text())
	if err := os.Mkdir(cgroup, 0o700); err != nil {
		t.Skip("no cgroup can be made: ", err)
	}
	write := func(file, text string) { must(t, os.WriteFile(filepath.Join(cgroup, file), []byte(text), 0)) }
	resume = func() { write(f.file, f.thawed) }
	t.Cleanup(func() {
		resume()
		job.End()
		testjob.Eventually(t, func() error { return os.Remove(cgroup) })
	})
	for _, pid := range pids {
		write("cgroup.procs", strconv.Itoa(pid))
	}
	write(f.file, f.frozen)
	return resume
}

// holdInDebugger tries again if rankscope has the rank at that moment.
func holdInDebugger(t *testing.T, job *testjob.Job, pids ...int) (resume func()) {
	testjob.Need(t, "gdb")
	const script = `until gdb -nx -batch -readnever -iex 'set auto-solib-add off' -p "$0" \
		-ex 'shell read line' -ex detach; do :; done`
	debugger := testjob.Start(t, nil, "sh", "-c", script, strconv.Itoa(pids[0]))
	job.AwaitState(pids[0], 't')
	return func() { _ = debugger.Input.Close() }
}

func TestKillSparesAHealthyJobThatIsSuspended(t *testing.T) {
	for name, suspend := range map[string]suspender{
		"stopped":      stopOneByOne,
		"frozen by v1": freezerV1().freeze,
		"frozen by v2": freezerV2().freeze,
	} {
		t.Run(name, func(t *testing.T) {
			job := killable(t, uncounted(), "run/rally.c")
			resume := suspend(t, job, job.PIDs...)
			job.AwaitOutput("the job is suspended, which is no hang: rank 0 is stopped or frozen")
			writeFile(t, job.Dir, "go", "")
			resume()
			same(t, "the status", 0, job.Wait())
			lacks(t, job.Output(), "DEADLOCK")
		})
	}
}

func TestKillSparesAJobWithOneRankHeld(t *testing.T) {
	for why, suspend := range map[string]suspender{
		"rank 1 is stopped": stopOneByOne,
		"rank 1 cannot be read, so a debugger may hold it": holdInDebugger,
	} {
		t.Run(why, func(t *testing.T) {
			job := killable(t, uncounted(), "run/rally.c")
			resume := suspend(t, job, job.PIDs[1])
			job.AwaitOutput("the job is not ended: " + why)
			writeFile(t, job.Dir, "go", "")
			resume()
			same(t, "the status", 0, job.Wait())
		})
	}
}

func expectKilledAWholePeriodAfter(t *testing.T, job *testjob.Job, resume func()) {
	t.Helper()
	resumed := time.Now()
	resume()
	job.AwaitOutput("ending the deadlocked job")
	if waited := time.Since(resumed); waited < suspendedPeriod {
		t.Errorf("the job was ended %v after it was resumed:\n%s", waited, job.Output())
	}
	expectKilled(t, job)
}

func TestADeadlockIsEndedOnlyAWholePeriodAfterItIsResumed(t *testing.T) {
	t.Run("the ranks", func(t *testing.T) {
		job := killable(t, uncounted(), ringSource)
		resume := stopOneByOne(t, job, job.PIDs...)
		job.AwaitOutput("the job is suspended")
		expectKilledAWholePeriodAfter(t, job, resume)
	})
	t.Run("the launcher", func(t *testing.T) {
		job := killable(t, uncounted(), ringSource)
		launcher := awaitLivingChild(t, keeperOf(t, job), "mpiexec.mpich")
		resume := stopOneByOne(t, job, launcher)
		job.AwaitOutput(fmt.Sprintf("the job is not ended: mpiexec.mpich (pid %d) is stopped", launcher))
		contains(t, job.Output(), "DEADLOCK")
		expectKilledAWholePeriodAfter(t, job, resume)
	})
}

// No pass sees such a suspension.
func TestTimeInWhichRankscopeIsSuspendedTooDoesNotCount(t *testing.T) {
	for name, suspend := range map[string]suspender{"stopped": stopOneByOne, "frozen": freezerV2().freeze} {
		t.Run(name, func(t *testing.T) {
			program := testjob.GCC().Compile(t, "hangs/openmp/nest_lock_order.c")
			job := testjob.RunAlone(t, nil, binary(t), "run", "--kill", "--hang-after", suspendedPeriod.String(), program)
			// These times are the input: half a period of hang, and then more than the rest of it suspended.
			time.Sleep(suspendedPeriod / 2)
			resume := suspend(t, job, job.Launcher, watcherOf(t, job), job.PIDs[0])
			time.Sleep(2 * suspendedPeriod)
			expectKilledAWholePeriodAfter(t, job, resume)
		})
	}
}

func TestAThreadThatCanActSparesADeadlockUnlessThatIsConfirmed(t *testing.T) {
	const source = "run/ring_beside_thread.c"
	t.Run("not confirmed", func(t *testing.T) {
		job := killable(t, uncounted(), source)
		job.AwaitOutput("of rank 1 can still act")
		contains(t, job.Output(), "DEADLOCK", "the job is not ended: the deadlock is not confirmed")
		job.Signal(syscall.SIGUSR1, job.Launcher)
		job.AwaitOutput("SIGUSR1 asks for a report\nDEADLOCK")
		same(t, "kills", 0, strings.Count(job.Output(), "ending the deadlocked job"))
	})
	t.Run("confirmed", func(t *testing.T) { expectKilled(t, killable(t, testjob.Debian(), source)) })
}
