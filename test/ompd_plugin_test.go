package test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// These tests run LLVM's plugin for gdb, with the script of `gdb-init --ompd`.

// inPlugin gives what each command prints, with each run of blanks as one.
func inPlugin(t *testing.T, setUp []string, commands ...string) []string {
	t.Helper()
	outputs := inGDBWithSymbols(t, append([]string{pointPluginAt(t, cLibrary(t, "ompd"))}, setUp...), commands...)
	for i, output := range outputs {
		lacks(t, output, "Traceback")
		lacks(t, output, "An error occurred")
		outputs[i] = regexp.MustCompile(" +").ReplaceAllString(output, " ")
	}
	return outputs
}

func TestLLVMsPluginShowsADeadlockAfterAnAttachAndOnACore(t *testing.T) {
	builds := testjob.Tiered(debianOpenMPs(), testjob.Libgomp("16").Strip(), testjob.Libomp("13", "gcc").Strip())
	eachOpenMP(t, builds, func(t *testing.T, build testjob.OpenMP) {
		program := build.Compile(t, ompWaitsSource)
		job := stoppedOpenMP(t, []string{"OMP_NUM_THREADS=7"}, program, "critical_order")
		commands := []string{"ompd threads", "ompd parallel", "ompd icvs", "ompd bt on", "maint info breakpoints"}
		verify := func(setUp []string) {
			got := inPlugin(t, setUp, commands...)
			contains(t, got[0], fmt.Sprintf("(%d) is an OpenMP thread; state: ompt_state_wait_critical", job.PIDs[0]))
			same(t, "threads at a critical section", 2, strings.Count(got[0], "ompt_state_wait_critical"))
			contains(t, got[1], "Level 1: Team Size: 3", " 0 (master) ompt_state_wait_critical",
				" 2 ompt_state_wait_barrier_implicit_parallel 0 ", " critical_order.", "waits.c:")
			contains(t, got[2], "nthreads-var thread 7\n", "team-size-var parallel 3\n")
			contains(t, got[2], "tool-var address_space unavailable")
			contains(t, got[3], "Only libomp has them, under OMP_DEBUG")
			lacks(t, got[4], "ompd")
		}
		verify(attachAll(job.PIDs[0]))
		verify(loadCore(program, job.KernelCores()+"/rank-0"))
	})
}

func TestLLVMsPluginFollowsAProgramThatRunsOn(t *testing.T) {
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		setUp := []string{"set environment OMP_WAIT_POLICY passive", "file " + build.Compile(t, stopsSource)}
		steps := []struct{ command, want string }{
			{command: "ompd threads", want: "There is no process"},
			{command: "ompd init", want: "Loaded the OMPD library"},
			{command: "break stop"},
			{command: "continue"},
			{command: "ompd threads", want: "state: ompt_state_work_serial"},
			{command: "continue"},
			{command: "up", want: "stop_at"},
			{command: "ompd parallel", want: "Team Size: 3"},
			{command: "frame", want: "stop_at"},
			{command: "continue"},
			{command: "ompd icvs", want: "nthreads-var thread 6\n"},
			{command: "continue 3"},
			{command: "thread 2"},
			{command: "ompd parallel", want: "Thread 2 is in no region."},
			{command: "ompd icvs", want: "levels-var parallel unavailable"},
			{command: "run"},
			{command: "ompd icvs", want: "nthreads-var thread 5\n"},
		}
		var commands []string
		for _, step := range steps {
			commands = append(commands, step.command)
		}
		for i, output := range inPlugin(t, setUp, commands...) {
			contains(t, output, steps[i].want)
		}
	})
}

func TestLLVMsPluginFiltersABacktraceUnderOMPDebug(t *testing.T) {
	job := stoppedOpenMP(t, []string{testjob.Debugging}, testjob.Clang().Compile(t, ompWaitsSource), "critical_order")
	// A user may have the script in ~/.gdbinit, and name it too.
	setUp := append(attachAll(job.PIDs[0]), pointPluginAt(t, cLibrary(t, "ompd")))
	got := inPlugin(t, setUp, "bt", "ompd bt on", "bt")
	contains(t, got[0], "__kmpc_fork_call")
	contains(t, got[2], `"#pragma omp parallel"`, "critical_order")
	lacks(t, got[2], "__kmpc_fork_call")
}

func TestGDBInitRefusesWhatIsNoOMPDLibrary(t *testing.T) {
	fails(t, rankscope(t, "gdb-init", "--ompd", "missing.so"), statusFailed, "missing.so", "no such file")
	fails(t, rankscope(t, "gdb-init", "--ompd", "/bin/sh"), statusFailed, "it lacks ompd_initialize", "make ompd")
}

// ompdTimes are those of the first two commands after an attach.
type ompdTimes struct {
	// init loads the library and finds the threads.
	init    time.Duration
	threads time.Duration
}

func timeOMPD(b *testing.B, library string, job *testjob.Job, threadCount int) ompdTimes {
	const runs = 7
	const clock = "python print(time.monotonic_ns())"
	setUp := append(attachAll(job.PIDs[0]), pointPluginAt(b, library), "python import time")
	var inits, listings []time.Duration
	for range runs {
		got := inGDBWithSymbols(b, setUp, clock, "ompd init", clock, "ompd threads", clock)
		same(b, "threads with a state", threadCount, strings.Count(got[3], "OpenMP thread; state: ompt_state_w"))
		timeAt := func(command int) time.Duration {
			nanoseconds, err := strconv.Atoi(strings.TrimSpace(got[command]))
			must(b, err)
			return time.Duration(nanoseconds)
		}
		inits = append(inits, timeAt(2)-timeAt(0))
		listings = append(listings, timeAt(4)-timeAt(2))
	}
	return ompdTimes{init: median(inits), threads: median(listings)}
}

// LLVM's library has states only under OMP_DEBUG. The same script serves both.
func BenchmarkOMPDThreadsAgainstLLVMsLibrary(b *testing.B) {
	const threadCount = 64
	build, llvm := withLLVMsLibrary(b)
	env := []string{testjob.Debugging, fmt.Sprint("OMP_NUM_THREADS=", threadCount)}
	job := stoppedOpenMP(b, env, build.Compile(b, reportSource), "wide")
	ours := timeOMPD(b, cLibrary(b, "ompd"), job, threadCount)
	peer := timeOMPD(b, llvm, job, threadCount)
	compare(b, cost{time: ours.threads}, peer.threads, 1)
	b.ReportMetric(milliseconds(ours.init), "init-ms")
	b.ReportMetric(milliseconds(peer.init), "peer-init-ms")
}
