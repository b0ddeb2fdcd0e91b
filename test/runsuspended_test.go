package test

import (
	"fmt"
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

// uncounted is an MPI that counts no messages.
func uncounted() testjob.MPI { return testjob.MPICH("debian-mpich") }

// suspender keeps processes from running until resume is called.
type suspender func(t *testing.T, job *testjob.Job, pids ...int) (resume func())

func stopOneByOne(_ *testing.T, job *testjob.Job, pids ...int) (resume func()) {
	for _, pid := range pids {
		job.Stop(pid)
	}
	return func() { job.Signal(syscall.SIGCONT, pids...) }
}

func freezerV1() freezerKind {
	return freezerKind{
		mounts:  []string{"/sys/fs/cgroup/freezer"},
		control: "freezer.state", frozen: "FROZEN", thawed: "THAWED", report: "freezer.state", done: "FROZEN",
	}
}

func freezerV2() freezerKind {
	return freezerKind{
		mounts:  []string{"/sys/fs/cgroup/unified", "/sys/fs/cgroup"},
		control: "cgroup.freeze", frozen: "1", thawed: "0", report: "cgroup.events", done: "frozen 1",
	}
}

func (k freezerKind) freezeOneByOne(t *testing.T, job *testjob.Job, pids ...int) (resume func()) {
	var thaws []func()
	for _, pid := range pids {
		thaw := k.freeze(t, job, pid)
		thaws = append(thaws, thaw)
	}
	resume = func() {
		for _, thaw := range thaws {
			thaw()
		}
	}
	// Each cgroup's own cleanup ends the whole job, which needs all to be thawed.
	t.Cleanup(resume)
	return resume
}

// holdInDebugger tries again if rankscope has the rank at that moment. The commands are in a file because gdb leaves a
// file at the first error, while it goes on to the next -ex. The rank's state would not show which of the two holds it.
func holdInDebugger(t *testing.T, _ *testjob.Job, pids ...int) (resume func()) {
	testjob.Need(t, "gdb")
	commands := fmt.Sprintf("attach %d\nshell echo the debugger holds it; read line\ndetach\n", pids[0])
	commandFile := writeFile(t, t.TempDir(), "hold.gdb", commands)
	const script = `until gdb -nx -batch -readnever -iex 'set auto-solib-add off' -x "$0"; do :; done`
	debugger := testjob.Start(t, nil, "sh", "-c", script, commandFile)
	debugger.AwaitOutput("the debugger holds it")
	return func() { _ = debugger.Input.Close() }
}

func TestKillSparesAHealthyJobThatIsSuspended(t *testing.T) {
	for name, suspend := range map[string]suspender{
		"stopped":      stopOneByOne,
		"frozen by v1": freezerV1().freezeOneByOne,
		"frozen by v2": freezerV2().freezeOneByOne,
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

// stopWithWatcher takes the program last. The watcher may be stopped while it holds the program,
// which then stands in the tracer's stop and never reaches the signal's.
func stopWithWatcher(_ *testing.T, job *testjob.Job, pids ...int) (resume func()) {
	last := len(pids) - 1
	job.Stop(pids[:last]...)
	job.Signal(syscall.SIGSTOP, pids[last])
	return func() { job.Signal(syscall.SIGCONT, pids...) }
}

// No pass sees such a suspension.
func TestTimeInWhichRankscopeIsSuspendedTooDoesNotCount(t *testing.T) {
	for name, suspend := range map[string]suspender{"stopped": stopWithWatcher, "frozen": freezerV2().freezeOneByOne} {
		t.Run(name, func(t *testing.T) {
			program := testjob.GCC().Compile(t, "hangs/openmp/nest_lock_order.c")
			period := suspendedPeriod.String()
			job := testjob.RunAlone(t, nil, binary(t), "run", "--kill", "--hang-after", period, program)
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
		// The queues of this provider cannot be read.
		job := killable(t, testjob.MPICH("mpich-5.0").Over("sockets"), source)
		job.AwaitOutput("of rank 1 can still act")
		contains(t, job.Output(), "DEADLOCK", "the job is not ended: the deadlock is not confirmed")
		job.Signal(syscall.SIGUSR1, job.Launcher)
		job.AwaitOutput("SIGUSR1 asks for a report\nDEADLOCK")
		lacks(t, job.Output(), "ending the deadlocked job")
	})
	t.Run("confirmed", func(t *testing.T) { expectKilled(t, killable(t, testjob.Debian(), source)) })
}

func TestRanksThatAreStoppedOnOtherNodesSpareTheJob(t *testing.T) {
	testjob.OnlyExhaustive(t)
	l := newLogin(t)
	watchdog := []string{binary(t), "run", "--hang-after", "2s", "--kill", "--"}
	job := l.Launch(4, append(watchdog, overSSH(t, testjob.Debian().Compile(t, ringSource))...)...)
	l.shell(`kill -STOP "$@"`, words(job.PIDs)...)
	job.AwaitOutput("the job is suspended")
	l.shell(`kill -CONT "$@"`, words(job.PIDs)...)
	same(t, "the status", statusDeadlock, job.Wait())
}
