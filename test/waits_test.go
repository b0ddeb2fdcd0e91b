package test

import (
	"strconv"
	"syscall"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

func TestAReceiveForSomethingElseIsNoWrongTag(t *testing.T) {
	job := testjob.Debian().Run(t, mpiWaitsSource, 2, "listener")
	same(t, "first finding", "needs-buffering", expectVerdictAtRest(t, deadlock(), job).Findings[0].Kind)
}

func TestAWindowThatWorksByMessagesIsJudgedLive(t *testing.T) {
	c := cases.Find(t, "win_lock")
	c.Ranks = 2
	job := c.StartOn(t, testjob.Debian(), "OMPI_MCA_osc=pt2pt")
	want := deadlock(0, 1)
	want.Calls = []string{"Win_unlock", "Recv"}
	same(t, "confirmed", false, expectVerdict(t, want, job.Target()).Confirmed)
}

func TestASkippedCollectiveIsFoundWithoutItsQueues(t *testing.T) {
	c := cases.Find(t, "early_return")
	job := c.StartOn(t, testjob.Debian(), testjob.OverOFI()...)
	same(t, "confirmed", false, expectVerdict(t, c.Answer, job.Target()).Confirmed)
}

func rank1IsGone() answer {
	return answer{Verdict: "deadlock", Culprits: []int{1}, Finding: "peer-gone"}
}

func TestARankThatIsStoppedAndThenKilled(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		job := build.Run(t, mpiWaitsSource, 3, "exited", "twin")
		job.AwaitRest()
		job.Stop(job.PIDs[1])
		expectVerdict(t, answer{Verdict: "stalled", Culprits: []int{1}, Finding: "stopped-rank"}, job.Target())
		// A launcher that saw the rank die would end the job.
		job.Stop(job.Launcher)
		job.Signal(syscall.SIGKILL, job.PIDs[1])
		job.AwaitDeath(job.PIDs[1])
		expectVerdict(t, rank1IsGone(), job.Target())
	})
}

func TestARankThatHasExitedByItself(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		job := build.Start(t, testjob.Launch{
			Ranks:   3,
			Command: []string{build.Compile(t, mpiWaitsSource), "exited"},
			Env:     []string{"OMPI_MCA_orte_allowed_exit_without_sync=1", "PRTE_MCA_prte_allowed_exit_without_sync=1"},
		})
		job.AwaitDeath(job.PIDs[1])
		expectVerdictAtRest(t, rank1IsGone(), job)
	})
}

func TestAMessageThatNeverArrivesBlamesTheTransport(t *testing.T) {
	testjob.Need(t, "nsenter")
	build := testjob.Debian()
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{build.Compile(t, healthySource)}, TwoNodes: true})
	expectVerdictAtRest(t, running(), job)
	// The job has a network of its own, and this takes that down.
	shell(t, ".", `nsenter --preserve-credentials -U -n -t "$1" ip link set lo down`, strconv.Itoa(job.PIDs[0]))
	expectVerdictAtRest(t, answer{Verdict: "stalled", Finding: "transport"}, job)

	sysfs := fakeSysfs(t)
	sysfs.write("state", "1: DOWN")
	saved := capture(t, job.Target(), "--sysfs", sysfs.root)
	contains(t, rankscope(t, "why", saved).stdout, "does not arrive: the link of mlx5_0 port 1 on ", " is down (DOWN).")
	contains(t, rankscope(t, "fabric", saved).stdout, "mlx5_0 port 1: DOWN", "port_xmit_data")

	sysfs.write("state", "4: ACTIVE")
	sysfs.keepRising("counters/port_rcv_errors", 1)
	contains(t, rankscope(t, "why", job.Target(), "--sysfs", sysfs.root).stdout,
		"does not arrive: port_rcv_errors of mlx5_0 port 1 on ")
}

func TestWorkersLostInAFork(t *testing.T) {
	forked := cases.Case{Source: ompWaitsSource, Args: []string{"forked"}}
	forked.Answer = answer{Verdict: "deadlock", Finding: "workers-lost", Threads: []int{0}}
	t.Run("libgomp", func(t *testing.T) { verifyWithCores(t, forked, forked.StartAlone(t, testjob.GCC())) })
	t.Run("libomp starts anew in the child", func(t *testing.T) {
		expectVerdict(t, running(), forked.StartAlone(t, testjob.Clang()).Target())
	})
	t.Run("twin", func(t *testing.T) {
		job := testjob.RunAlone(t, nil, testjob.GCC().Compile(t, ompWaitsSource), "forked", "twin")
		expectVerdictAtRest(t, running(), job)
	})
}

func TestADetachedTaskCanStillBeFulfilled(t *testing.T) {
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		job := testjob.RunAlone(t, nil, build.Compile(t, ompWaitsSource, "-DWITH_DETACH"), "detached")
		expectVerdictAtRest(t, answer{Verdict: "stalled", Finding: "slow-thread"}, job)
	})
}

func TestALockTakenTwiceIsFoundBehindQueuedTasks(t *testing.T) {
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		job := testjob.RunAlone(t, nil, build.Compile(t, ompWaitsSource), "exclusive_tasks")
		job.AwaitRest()
		text := rankscope(t, "why", job.Target()).stdout
		contains(t, text, "for lock table")
		lacks(t, text, "RUNNING")
	})
}
