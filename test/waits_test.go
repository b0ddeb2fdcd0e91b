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

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const mpiWaits = "mpi/waits.c"

func findCase(t *testing.T, mode string) hang {
	for _, h := range allCases(t) {
		if h.source == mpiWaits && strings.Join(h.args, " ") == mode {
			return h
		}
	}
	t.Fatalf("there is no case %s", mode)
	return hang{}
}

func TestWaitsAreUnderstoodInOtherSetUps(t *testing.T) {
	windows := []string{"win_fence", "win_start", "win_wait", "win_lock", "win_lock twin"}
	for _, c := range []struct {
		build testjob.MPI
		env   string
		modes []string
	}{
		{testjob.Debian(), "WINDOW=shared", windows},
		{testjob.OpenMPI5(), "OMPI_MCA_osc=rdma", windows},
		{testjob.Debian(), "THREADS=1", []string{"ssend", "waitany", "detach", "barrier", "comm_dup", "win_lock"}},
		{testjob.OpenMPI5(), "THREADS=1", []string{"sendrecv", "waitsome", "persistent", "iallreduce", "comm_dup", "file_write"}},
	} {
		program := c.build.Compile(t, mpiWaits)
		for _, mode := range c.modes {
			t.Run(fmt.Sprint(c.build.Name, " ", c.env, " ", mode), func(t *testing.T) {
				want := findCase(t, mode)
				want.verify(t, c.build.Start(t, testjob.Launch{Ranks: want.ranks, Command: append([]string{program}, want.args...), Env: []string{c.env}}))
			})
		}
	}
}

func TestAReceiveForSomethingElseIsNoWrongTag(t *testing.T) {
	job := testjob.Debian().Run(t, mpiWaits, 2, "listener")
	same(t, "first finding", "needs-buffering", awaitVerdict(t, hang{verdict: "deadlock"}, job.Target()).Findings[0].Kind)
}

func TestAWindowThatWorksByMessagesIsJudgedLive(t *testing.T) {
	build := testjob.Debian()
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{build.Compile(t, mpiWaits), "win_lock"}, Env: []string{"OMPI_MCA_osc=pt2pt"}})
	same(t, "confirmed", false, awaitVerdict(t, hang{verdict: "deadlock", culprits: []int{0, 1}, calls: []string{"Win_unlock", "Recv"}}, job.Target()).Confirmed)
}

func TestASkippedCollectiveIsFoundWithoutItsQueues(t *testing.T) {
	build := testjob.Debian()
	job := build.Start(t, testjob.Launch{Ranks: 4, Command: []string{build.Compile(t, "hangs/mpi/early_return.c")}, Env: overOFI()})
	same(t, "confirmed", false, awaitVerdict(t, hang{verdict: "deadlock", culprits: []int{1}, finding: "collective-absent"}, job.Target()).Confirmed)
}

func TestARankThatIsStoppedOrKilledOrHasExited(t *testing.T) {
	testjob.Each(t, testjob.OpenMPIs(), func(t *testing.T, build testjob.MPI) {
		program := build.Compile(t, mpiWaits)
		gone := hang{verdict: "deadlock", culprits: []int{1}, finding: "peer-gone"}
		t.Run("by signals", func(t *testing.T) {
			job := build.Start(t, testjob.Launch{Ranks: 3, Command: []string{program, "exited", "twin"}})
			job.Stop(job.PIDs[1])
			awaitVerdict(t, hang{verdict: "stalled", culprits: []int{1}, finding: "stopped-rank"}, job.Target())
			// A launcher that saw the rank die would end the job.
			job.Stop(job.Launcher)
			job.Signal(syscall.SIGKILL, job.PIDs[1])
			awaitVerdict(t, gone, job.Target())
		})
		t.Run("by itself", func(t *testing.T) {
			awaitVerdict(t, gone, build.Start(t, testjob.Launch{
				Ranks: 3, Command: []string{program, "exited"}, Env: []string{"OMPI_MCA_orte_allowed_exit_without_sync=1", "PRTE_MCA_prte_allowed_exit_without_sync=1"},
			}).Target())
		})
	})
}

func TestAMessageThatNeverArrivesBlamesTheTransport(t *testing.T) {
	build := testjob.Debian()
	job := build.Start(t, testjob.Launch{Ranks: 2, Command: []string{build.Compile(t, "hangs/mpi/healthy.c")}, TwoNodes: true})
	awaitVerdict(t, hang{verdict: "running"}, job.Target())
	// The job has a network of its own, and this takes that down.
	testjob.Need(t, "nsenter")
	cut := execute(t, exec.Command("nsenter", "--preserve-credentials", "-U", "-n", "-t", strconv.Itoa(job.PIDs[0]), "ip", "link", "set", "lo", "down"))
	same(t, "cutting the network", "", cut.stderr)
	awaitVerdict(t, hang{verdict: "stalled", finding: "transport"}, job.Target())

	sysfs, saved := fakeSysfs(t), filepath.Join(t.TempDir(), "snapshot")
	sysfs.write(map[string]string{"state": "1: DOWN"})
	rankscope(t, "capture", job.Target(), "--sysfs", sysfs.root, "-o", saved)
	contains(t, rankscope(t, "why", saved).stdout, "does not arrive: the link of mlx5_0 port 1 on ", " is down (DOWN).")
	contains(t, rankscope(t, "fabric", saved).stdout, "mlx5_0 port 1: DOWN", "port_xmit_data")
	sysfs.write(map[string]string{"state": "4: ACTIVE"})
	sysfs.keepRising("counters/port_rcv_errors", 1)
	testjob.Eventually(t, func() error {
		return differ(true, strings.Contains(rankscope(t, "why", job.Target(), "--sysfs", sysfs.root).stdout, "does not arrive: port_rcv_errors of mlx5_0 port 1 on "))
	})
}

func TestWorkersLostInAFork(t *testing.T) {
	job := testjob.RunAlone(t, nil, testjob.GCC().Compile(t, waitsSource), "forked")
	lost := hang{verdict: "deadlock", finding: "workers-lost", threads: []int{0}}
	awaitVerdict(t, lost, job.Target())
	lost.verify(t, job)
	awaitVerdict(t, hang{verdict: "running"}, testjob.RunAlone(t, nil, testjob.GCC().Compile(t, waitsSource), "forked", "twin").Target())
	// libomp starts anew in the child.
	awaitVerdict(t, hang{verdict: "running"}, testjob.RunAlone(t, nil, testjob.Clang().Compile(t, waitsSource), "forked").Target())
}

func TestADetachedTaskCanStillBeFulfilled(t *testing.T) {
	for _, build := range []testjob.OpenMP{testjob.GCC(), testjob.Clang()} {
		t.Run(build.Name, func(t *testing.T) {
			awaitVerdict(t, hang{verdict: "stalled", finding: "slow-thread"}, testjob.RunAlone(t, nil, build.Compile(t, waitsSource, "-DWITH_DETACH"), "detached").Target())
		})
	}
}

func TestTheSiteIsTheUsersInEveryLanguage(t *testing.T) {
	build := testjob.Debian()
	fortran := func(binding string) func(*testing.T, string) []string {
		return func(t *testing.T, source string) []string {
			return []string{build.Compile(t, source, "-DBINDING="+binding)}
		}
	}
	for name, c := range map[string]struct {
		source  string
		command func(t *testing.T, source string) []string
	}{
		"mpif.h": {"mpi/languages.F90", fortran("1")}, "use mpi": {"mpi/languages.F90", fortran("2")}, "use mpi_f08": {"mpi/languages.F90", fortran("3")},
		"C++":    {"mpi/languages.cpp", func(t *testing.T, source string) []string { return []string{build.Compile(t, source)} }},
		"mpi4py": {"mpi/languages.py", withMPI4Py},
	} {
		t.Run(name, func(t *testing.T) {
			job := build.Start(t, testjob.Launch{Ranks: 3, Command: c.command(t, c.source)})
			want := hang{verdict: "deadlock", culprits: []int{1}, finding: "collective-absent", calls: []string{"Allreduce", "*", "Allreduce"}}
			awaitVerdict(t, want, job.Target())
			for rank, p := range awaitVerdict(t, want, job.KernelCores()).Processes {
				line := testjob.LineOf(t, c.source, []string{" reduces", " strays", " reduces"}[rank])
				same(t, "site", fmt.Sprint(testjob.Source(c.source), line), fmt.Sprint(p.Site.File, p.Site.Line))
			}
		})
	}
}

func TestPythonFramesAreReadInEachGeneration(t *testing.T) {
	const source = "stacks/nested.py"
	for _, version := range []string{"3.9", "3.10", "3.12", "3.14"} {
		t.Run(version, func(t *testing.T) {
			python := filepath.Join(testjob.Installed("python-"+version), "bin", "python")
			if _, err := os.Stat(python); err != nil {
				testjob.Skip(t, "Python "+version+" is not installed")
			}
			job := testjob.RunAlone(t, nil, python, testjob.Source(source))
			job.AwaitState(job.PIDs[0], 'S')
			want := []site{{"größe", "", testjob.LineOf(t, source, "# sleeps")}, {"step", "", testjob.LineOf(t, source, "# maps")}, {"<module>", "", testjob.LineOf(t, source, "# starts")}}
			testjob.Eventually(t, func() error {
				document, _ := ask[stacksDocument](t, "stacks", job.Target())
				var got []site
				for _, f := range document.Processes[0].Threads[0].Frames {
					if f.File == testjob.Source(source) {
						got = append(got, site{f.Function, "", f.Line})
					}
				}
				return differ(want, got)
			})
		})
	}
}

func TestASlowRankIsShownWithItsFramesAndWhatItDoes(t *testing.T) {
	job := testjob.Debian().Run(t, "hangs/mpi/slow_rank.c", 4)
	awaitVerdict(t, hang{verdict: "stalled", culprits: []int{2}, calls: []string{"Barrier", "Barrier", "-", "Barrier"}}, job.Target())
	contains(t, rankscope(t, "why", job.Target()).stdout, "Top frames of [2]:", "nanosleep", "main  slow_rank.c:", ", sleeping, while ranks [0-1,3] wait")
}

func TestTheGraphFoldsLikeRanks(t *testing.T) {
	testjob.Need(t, "dot")
	job := testjob.Debian().Run(t, mpiWaits, 5, "barrier")
	awaitVerdict(t, hang{verdict: "deadlock", calls: []string{"Barrier", "Recv", "Barrier", "Barrier", "Barrier"}}, job.Target())
	r := rankscope(t, "why", job.Target(), "--format", "dot")
	layout := exec.Command("dot", "-Tplain")
	layout.Stdin = strings.NewReader(r.stdout)
	drawn := execute(t, layout)
	contains(t, drawn.stdout, `"[0,2-4]\nMPI_Barrier`, "edge n0 n1", "edge n1 n0")
	same(t, "status, nodes and complaints", fmt.Sprint(3, 2, ""), fmt.Sprint(r.status, strings.Count(drawn.stdout, "\nnode "), drawn.stderr))
}

func TestALockTakenTwiceIsFoundBehindQueuedTasks(t *testing.T) {
	for _, build := range []testjob.OpenMP{testjob.GCC(), testjob.Clang()} {
		t.Run(build.Name, func(t *testing.T) {
			job := testjob.RunAlone(t, nil, build.Compile(t, waitsSource), "exclusive_tasks")
			testjob.Eventually(t, func() error {
				if r := rankscope(t, "why", job.Target()); strings.HasPrefix(r.stdout, "RUNNING") || !strings.Contains(r.stdout, "for lock table") {
					return errors.New(r.stdout)
				}
				return nil
			})
		})
	}
}

func TestTheSiteOfACxxMutexIsTheUsers(t *testing.T) {
	const source = "stacks/mutexes.cpp"
	job := testjob.RunAlone(t, nil, testjob.Compile(t, source))
	p := awaitVerdict(t, hang{verdict: "deadlock", finding: "self-lock"}, job.Target()).Processes[0]
	same(t, "site", site{"main", testjob.Source(source), testjob.LineOf(t, source, "again(")}, p.Site)
}

func TestTheCauseComesBeforeTheBarrierThatItHoldsUp(t *testing.T) {
	job := testjob.RunAlone(t, nil, testjob.Compile(t, "openmp/left_early.cpp", "-fopenmp"))
	same(t, "a lock that is left locked", "lock-cycle", awaitVerdict(t, hang{verdict: "deadlock", finding: "barrier-absent"}, job.Target()).Findings[0].Kind)
	job.End()
	command, env := testjob.Debian().Command(t, testjob.Launch{Ranks: 2, Command: withMPI4Py(t, "mpi/farm.py")})
	job = testjob.Start(t, env, command...)
	same(t, "a wrong tag", "tag-mismatch", awaitVerdict(t, hang{verdict: "deadlock", finding: "collective-absent"}, job.Target()).Findings[0].Kind)
}

func withMPI4Py(t *testing.T, source string) []string {
	if exec.Command("/usr/bin/python3", "-c", "import mpi4py").Run() != nil {
		testjob.Skip(t, "mpi4py is not installed")
	}
	return []string{"/usr/bin/python3", testjob.Source(source)}
}
