package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/cases"
	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// readThreads runs `threads` once on one process, which must be read completely.
func readThreads(t testing.TB, target string) threadsProcess {
	t.Helper()
	document, r := ask[threadsDocument](t, "threads", target)
	p := document.Processes[0]
	if p.State != "complete" {
		t.Fatalf("the state is %s:\n%s%s", p.State, r.stdout, r.stderr)
	}
	return p
}

// policiesToTest gives Debian's runtimes every policy in `make test`, and the others only the last.
func policiesToTest(build testjob.OpenMP) []testjob.Policy {
	policies := build.Policies()
	if testjob.Exhaustive() || build.Library == "" {
		return policies
	}
	return policies[len(policies)-1:]
}

func TestOnlyTheLateThreadIsMissingFromTheBarrier(t *testing.T) {
	c := cases.Find(t, "late_thread")
	eachOpenMP(t, testjob.OpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		eachPolicy(t, policiesToTest(build), "64 threads", func(t *testing.T, env []string) {
			job := c.StartAlone(t, build, env...)
			same(t, "missing", []int{5}, readThreads(t, job.Target()).Teams[1].Barrier.Missing)
			job.Stop()
			contains(t, rankscope(t, "threads", job.Target()).stdout, "64 threads", "thread 5  working")
		})
	})
}

// waits words each thread of a team, by number: its state, what it waits for, and who is known to hold that.
func (p threadsProcess) waits() []string {
	threads := slices.DeleteFunc(slices.Clone(p.Threads), func(t ompThread) bool { return t.State == "idle" })
	slices.SortFunc(threads, func(a, b ompThread) int { return a.Number - b.Number })
	var waits []string
	for _, thread := range threads {
		wait := strings.TrimSpace(thread.State + " " + thread.Object)
		for _, lock := range p.Locks {
			owner := slices.IndexFunc(threads, func(t ompThread) bool { return t.OSThread == lock.Owner })
			// Whether a plain lock's owner can be inferred depends on the compiler.
			isCertain := thread.State == "critical" || !lock.Inferred
			if slices.Contains(lock.Waiters, thread.OSThread) && owner >= 0 && isCertain {
				wait += fmt.Sprintf(" of %d, inferred %t", owner, lock.Inferred)
			}
		}
		waits = append(waits, wait)
	}
	return waits
}

func crossedLocks() []string {
	return []string{"lock ledger of 1, inferred false", "lock accounts of 0, inferred false", "barrier", "barrier"}
}

func TestEachWaitIsNamedWithItsObject(t *testing.T) {
	eachOpenMP(t, testjob.OpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		// The headers of the two compilers give a lock different sizes.
		thirdRow := "rows+16"
		if build.Compiler == "gcc" {
			thirdRow = "rows+8"
		}
		expected := []struct {
			name  string
			waits []string
		}{
			{"nest_lock_order", crossedLocks()},
			{"left_locked", []string{"lock " + thirdRow, "barrier", "barrier"}},
			{
				"critical_order",
				[]string{"critical (unnamed) of 1, inferred true", "critical grid of 0, inferred true", "barrier"},
			},
			{"taskwait", []string{"taskwait", "lock table"}},
			{"dependency", []string{"taskwait", "lock table"}},
			{"taskgroup", []string{"taskgroup", "lock table"}},
			{"ordered", []string{"lock table", "ordered"}},
		}
		for _, want := range expected {
			eachPolicy(t, policiesToTest(build), want.name, func(t *testing.T, env []string) {
				job := cases.Find(t, want.name).StartAlone(t, build, env...)
				same(t, "waits", want.waits, readThreads(t, job.Target()).waits())
			})
		}
	})
}

// While a task is unfinished, libomp's thread 0 wakes the sleepers at the barrier again and again.
func TestAThreadThatWakesItsTeamFromABarrierStillWaits(t *testing.T) {
	const looks = 40
	job := cases.Find(t, "task_at_barrier").StartAlone(t, testjob.Clang(), testjob.Sleeping()...)
	for range looks {
		waits := readThreads(t, job.Target()).waits()
		slices.Sort(waits)
		same(t, "waits", []string{"barrier", "barrier", "lock table"}, waits)
	}
}

func TestLocksThatRecordTheirOwnerNameIt(t *testing.T) {
	for _, variable := range []string{"KMP_LOCK_KIND=tas", "KMP_LOCK_KIND=futex", "KMP_CONSISTENCY_CHECK=all"} {
		t.Run(variable, func(t *testing.T) {
			job := cases.Find(t, "simple_lock_order").StartAlone(t, testjob.Clang(), variable)
			same(t, "waits", crossedLocks(), readThreads(t, job.Target()).waits())
		})
	}
}

func TestAProcessWithNothingToShowGetsAPlainStatement(t *testing.T) {
	const withoutOpenMP = "live/traps.c"
	otherRuntime := testjob.Compile(t, "openmp/other_runtime.c", "-shared", "-fPIC")
	programs := []struct{ statement, program, mode string }{
		{"No OpenMP runtime was found in the process.", testjob.Compile(t, withoutOpenMP), "signals"},
		{
			"libgomp is loaded, and has not opened a parallel region yet.",
			testjob.GCC().Compile(t, reportSource), "untouched",
		},
		{
			"libomp is loaded, and has not opened a parallel region yet.",
			testjob.Libomp("13", "gcc").Compile(t, reportSource), "untouched",
		},
		{
			"This build of libomp has no table for debuggers",
			testjob.Libomp("12", "gcc").Compile(t, reportSource), "nested",
		},
		{
			"Its OpenMP runtime is linked statically into report, which is stripped.",
			testjob.GCC().Compile(t, reportSource, "-l:libgomp.a", "-s"), "nested",
		},
		{
			"is neither LLVM's libomp nor GCC's libgomp.",
			testjob.Compile(t, withoutOpenMP, "-Wl,--no-as-needed", otherRuntime), "signals",
		},
	}
	for _, p := range programs {
		t.Run(p.statement, func(t *testing.T) {
			r := rankscope(t, "threads", testjob.RunAlone(t, nil, p.program, p.mode).Target())
			contains(t, r.stdout, p.statement)
			lacks(t, r.stdout, "thread 0")
			same(t, "status", 0, r.status)
			same(t, "warnings", "", r.stderr)
		})
	}
}

func TestTheExamplePrintsThreadsAndTasks(t *testing.T) {
	job := testjob.RunAlone(t, nil, testjob.GCC().Compile(t, reportSource), "tasks")
	job.AwaitRest()
	held := fmt.Sprintf("from line %d: held", testjob.LineOf(t, reportSource, "/* middle */"))
	contains(t, run(t, built(t, "examples/threads"), job.Target()).stdout, "thread 1 of 2 at level 1", held)
}
