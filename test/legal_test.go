package test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// The readers check values as they read them. These programs are unusual but legal, so they must fail no check.
const (
	legalMPISource    = "mpi/legal.c"
	legalOpenMPSource = "openmp/legal.c"
)

// legalRows starts a job with some features of the program, and wants all of its queues to be complete.
func legalRows(t *testing.T, build testjob.MPI, features ...string) ([]string, *testjob.Job) {
	t.Helper()
	job := build.Run(t, legalMPISource, 3, features...)
	job.AwaitRest()
	document, _ := ask[queuesDocument](t, "queues", job.Target())
	rows := document.rows(brief)
	same(t, "incomplete queues", nil, append(having(rows, "partial"), having(rows, "unreadable")...))
	return rows, job
}

func TestUnusualRequestsLeaveTheQueuesCompleteAndTheDeadlockFound(t *testing.T) {
	builds := testjob.Tiered(
		[]testjob.MPI{testjob.MPICH("mpich-4.3"), testjob.OpenMPI5()},
		testjob.MPICH("debian-mpich"), testjob.MPICH("mpich-3.4.3"), testjob.MPICH("mpich-5.0"),
		testjob.Debian(), testjob.Debian().OverUCX(), testjob.OpenMPI5().OverUCX(),
	)
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		rows, job := legalRows(t, build, "extremes", "types", "huge", "inter", "persistent", "abandoned", "probed",
			"self", "windows", "collectives", "partitioned", "freed", "idup")
		contains(t, strings.Join(rows, "\n"),
			"1 receives extremes 0 0 0", "1 receives types 0 1 8", "0 receives inter 2 1 4")
		expectVerdict(t, deadlock(0, 1, 2), job.Target())
	})
}

func TestWhatAFreedCommunicatorLeavesBehindDoesNotHideADeadlock(t *testing.T) {
	builds := testjob.Tiered(
		[]testjob.MPI{testjob.OpenMPI5().OverUCX()},
		testjob.MPICH("debian-mpich"), testjob.MPICH("mpich-3.4.3"), testjob.MPICH("mpich-4.0.3"),
	)
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		rows, job := legalRows(t, build, "freed", "unreceived")
		same(t, "entries of the communicators of rank 0 alone", nil, append(
			having(rows, "0 receives successor"), having(rows, "0 unexpected successor")...))
		expectVerdict(t, deadlock(0, 1, 2), job.Target())
	})
}

func TestAWildcardReceiveThatAwaitsItsDataIsShownOnce(t *testing.T) {
	builds := testjob.Tiered(nil, testjob.MPICH("mpich-4.3"), testjob.MPICH("mpich-5.0"))
	testjob.Each(t, builds, func(t *testing.T, build testjob.MPI) {
		rows, _ := legalRows(t, build, "halfway", "asleep")
		want := []string{
			"1 receives MPI_COMM_WORLD 2 30 4 awaited",
			"1 receives halfway 0 1 524288",
			"1 receives halfway 0 2 524288",
			"1 receives halfway 0 4 524288",
		}
		same(t, "receives", want, slices.Sorted(slices.Values(having(rows, "1 receives"))))
	})
}

// legalThreads runs `threads` on the process that has reported itself ready, which may be a child.
func legalThreads(t *testing.T, program, mode string) (threadsProcess, result) {
	env := append(testjob.Sleeping(), "OMP_CANCELLATION=true", "OMP_MAX_TASK_PRIORITY=5")
	job := testjob.RunAlone(t, env, program, mode)
	job.AwaitRest()
	document, r := ask[threadsDocument](t, "threads", strconv.Itoa(job.PIDs[0]))
	return document.Processes[0], r
}

func TestUnusualConstructsLeaveTheThreadsComplete(t *testing.T) {
	modes := testjob.Tiered([]string{"foreign_threads"},
		"target_in_worker", "target_alone", "target_task_alone", "teams", "leader_forks")
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		program := build.Compile(t, legalOpenMPSource)
		for _, mode := range modes {
			t.Run(mode, func(t *testing.T) {
				p, r := legalThreads(t, program, mode)
				if p.State != "complete" {
					t.Errorf("the state is %s:\n%s", p.State, r.stdout)
				}
			})
		}
	})
}

func TestATargetTaskOfLibompsHelperThreadsHoldsItsSuccessor(t *testing.T) {
	p, _ := legalThreads(t, testjob.Clang().Compile(t, legalOpenMPSource), "target_task")
	same(t, "state", "complete", p.State)
	held := slices.DeleteFunc(p.Tasks, func(task ompTask) bool { return len(task.HeldBy) == 0 })
	same(t, "tasks that wait for another", 1, len(held))
}

func TestATeamThatLibgompHidesIsExplainedAndItsWorkersAreNotIdle(t *testing.T) {
	const inTarget, forked = "runs a target region on the host", "was forked by a worker"
	program := testjob.GCC().Compile(t, legalOpenMPSource)
	for mode, reason := range map[string]string{
		"target_beside_work":      inTarget,
		"target_beside_barrier":   inTarget,
		"worker_forks":            forked,
		"worker_forks_to_barrier": forked,
	} {
		t.Run(mode, func(t *testing.T) {
			p, r := legalThreads(t, program, mode)
			same(t, "state", "partial", p.State)
			contains(t, r.stdout, reason)
			lacks(t, r.stdout+r.stderr, "inconsistent")
			lacks(t, r.stdout, `"idle"`)
		})
	}
}
