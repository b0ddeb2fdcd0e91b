package test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// These tests hold the OMPD library against what programs say of themselves.

func oneIf(isTrue bool) string {
	if isTrue {
		return "1"
	}
	return "0"
}

// asAnswers gives what the library should say of a thread that has run under distinctiveSettings.
func (r selfReport) asAnswers() answers {
	// A list has the task's own value, and then those of the environment for deeper levels.
	listFrom := func(own int, environment ...string) string {
		deeper := environment[min(r.Placement.Level+1, len(environment)):]
		if len(deeper) == 0 {
			return strconv.Itoa(own)
		}
		return fmt.Sprintf("'%d,%s'", own, strings.Join(deeper, ","))
	}
	policies := map[string]int{"spread": 4, "close": 3}
	schedule := r.Controls.Schedule
	if !strings.Contains(schedule, ",") {
		schedule += ",0"
	}
	ofThread := answers{
		"thread-num-var":               strconv.Itoa(r.Placement.Number),
		"nthreads-var":                 listFrom(r.Controls.Threads, "3", "5", "2"),
		"dyn-var":                      oneIf(r.Controls.Dynamic),
		"default-device-var":           strconv.Itoa(r.Controls.DefaultDevice),
		"region 0/active-levels-var":   strconv.Itoa(r.Placement.ActiveLevel),
		"task 0/final-task-var":        oneIf(r.Final),
		"task 0/run-sched-var":         "'" + schedule + "'",
		"task 0/thread-limit-var":      strconv.Itoa(r.Controls.ThreadLimit),
		"task 0/max-active-levels-var": strconv.Itoa(r.Controls.MaxActiveLevels),
		"task 0/bind-var":              listFrom(policies[r.Controls.Bind], "4", "3"),
		"task 0/in the current region": "True",
	}
	ofThread[fmt.Sprintf("region 0/member %d/is the thread", r.Placement.Number)] = "True"
	for depth, size := range r.Sizes {
		ofThread[fmt.Sprintf("region %d/team-size-var", depth)] = strconv.Itoa(size)
		ofThread[fmt.Sprintf("region %d/levels-var", depth)] = strconv.Itoa(r.Placement.Level - depth)
		ofThread[fmt.Sprintf("region %d/one more member", depth)] = "bad_input"
	}
	want := answers{}
	for question, value := range ofThread {
		want[fmt.Sprintf("thread %d/%s", r.Placement.OSThread, question)] = value
	}
	return want
}

// expectSelfReports is for reportSource under distinctiveSettings.
func (a answers) expectSelfReports(t *testing.T, job *testjob.Job) {
	t.Helper()
	reports := printedReports(t, job)
	if len(reports) == 0 {
		t.Fatalf("the program has printed only %q", job.Output())
	}
	for _, report := range reports {
		a.expect(t, report.asAnswers())
	}
	a.expect(t, answers{
		"process/cancel-var":            "1",
		"process/max-task-priority-var": "9",
		"process/affinity-format-var":   "'thread %n'",
		"display/OMP_THREAD_LIMIT":      "50",
		"id kinds":                      "[(0, 8), (1, 8)]",
		"main thread/lwp":               strconv.Itoa(job.PIDs[0]),
		"main thread/found by pthread":  "True",
		"main thread/in the process":    "True",
		"released":                      "['ok']",
		"blocks left":                   "0",
		"printed":                       "",
	})
}

func TestTheOMPDLibraryGivesWhatTheProgramPrints(t *testing.T) {
	builds := debianOpenMPs()
	if testjob.Exhaustive() {
		builds = testjob.OpenMPs()
	}
	eachOpenMP(t, builds, func(t *testing.T, build testjob.OpenMP) {
		program := build.Compile(t, reportSource)
		for _, mode := range testjob.Tiered([]string{"nested", "tasks"}, "serialized", "controls", "between") {
			t.Run(mode, func(t *testing.T) {
				job := stoppedOpenMP(t, distinctiveSettings(), program, mode)
				for _, host := range testjob.Tiered([]toolHost{callbacksAlone()}, withRegisters()) {
					got := askOurLibrary(t, host, job)
					got.expectSelfReports(t, job)
					for _, notKept := range []string{"/frames", "/tool data", "/scheduled from"} {
						counts := got.count(notKept)
						same(t, notKept, map[string]int{"unavailable": max(counts["unavailable"], 1)}, counts)
					}
				}
			})
		}
	})
}

func TestTheOMPDLibraryReadsARuntimeWhoseFileIsGone(t *testing.T) {
	builds := []testjob.OpenMP{testjob.Libgomp("13").Strip(), testjob.Libomp("13", "gcc").Strip()}
	eachOpenMP(t, builds, func(t *testing.T, build testjob.OpenMP) {
		program := build.Compile(t, reportSource)
		job := stoppedOpenMP(t, distinctiveSettings(), program, "controls")
		shell(t, filepath.Dir(program), "rm lib*.so*")
		askOurLibrary(t, callbacksAlone(), job).expectSelfReports(t, job)
	})
}

func TestAStateThatOnlyRegistersShowIsUndefinedWithoutThem(t *testing.T) {
	type states = map[string]int
	hangs := []struct {
		mode string
		want states
	}{
		{mode: "critical_order", want: states{"wait_critical": 2, "wait_barrier_implicit_parallel": 1}},
		{mode: "self_lock", want: states{"wait_lock": 1}},
		{mode: "taskwait", want: states{"wait_taskwait": 1, "wait_lock": 1}},
		{mode: "extra_barrier", want: states{"wait_barrier": 1, "wait_barrier_implicit_parallel": 3}},
	}
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		program := build.Compile(t, ompWaitsSource)
		for _, hang := range testjob.Tiered(hangs[:2], hangs[2:]...) {
			t.Run(hang.mode, func(t *testing.T) {
				job := stoppedOpenMP(t, nil, program, hang.mode)
				want := states{}
				threads := 0
				for state, count := range hang.want {
					want["ompt_state_"+state] = count
					threads += count
				}
				same(t, "with registers", want, askOurLibrary(t, withRegisters(), job).count("/state"))
				undefined := states{"ompt_state_undefined": threads}
				same(t, "without", undefined, askOurLibrary(t, callbacksAlone(), job).count("/state"))
			})
		}
	})
}

// Its team has level 0, like that of a worker which rests between the regions of a league.
func TestTheLeaderOfASecondTeamIsNotIdleWithoutRegisters(t *testing.T) {
	env := []string{"KMP_TEAMS_THREAD_LIMIT=8"}
	job := stoppedOpenMP(t, env, testjob.Clang().Compile(t, reportSource), "league")
	got := askOurLibrary(t, callbacksAlone(), job)
	same(t, "states", map[string]int{"ompt_state_undefined": 2}, got.count("/state"))
	same(t, "levels", map[string]int{"1": 2}, got.count("/region 0/levels-var"))
}

func TestAnOMPDHandleLastsAsLongAsWhatItNames(t *testing.T) {
	want := answers{
		// The thread's handle follows it into a region, and the initial region's still names that one.
		"at serial/from serial/threads":    "5",
		"at region/from serial/same":       "thread",
		"at region/from serial/team size":  "1",
		"at region/from region/team size":  "3",
		"at changed/from serial/threads":   "6",
		"at changed/from region/same":      "thread parallel task",
		"at task/from region/same":         "thread parallel",
		"at task/from region/implicit":     "1",
		"at task/from task/implicit":       "0",
		"at back/from region/same":         "thread parallel task",
		"at back/from task/implicit":       "stale_handle",
		"at after/from region/team size":   "stale_handle",
		"at after/from region/implicit":    "stale_handle",
		"at after/from region/threads":     "5",
		"at after/from serial/same":        "thread parallel task",
		"at visitor/from visitor/threads":  "9",
		"at visitor/from serial/same":      "",
		"at visitor/from serial/team size": "1",
		"at end/from visitor/threads":      "stale_handle",
		"at end/from serial/same":          "thread parallel task",
		"released":                         "['ok']",
		"blocks left":                      "0",
	}
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		setUp := []string{"file " + build.Compile(t, stopsSource), "break stop", "run"}
		for _, host := range []toolHost{callbacksAlone(), withRegisters()} {
			t.Run(host.name, func(t *testing.T) {
				askTool(t, host, setUp, "follow_handles", cLibrary(t, "ompd"))[0].expect(t, want)
			})
		}
	})
}

func TestTheOMPDLibraryRefusesAProcessWithoutOpenMP(t *testing.T) {
	askOurLibrary(t, callbacksAlone(), testjob.RunConformance(t)).expect(t, answers{
		"process_initialize": "incompatible",
		"printed":            "rankscope: incompatible: the process has no OpenMP runtime",
	})
}

// functionsOfLibraries has one of each C library that takes 0 for its only argument.
func functionsOfLibraries() map[string]string {
	return map[string]string{"ompd": "ompd_get_api_version", "msgq": "mqs_dll_error_string"}
}

// Go unblocks SIGCHLD in its threads. A debugger that loses one of those signals waits for ever.
func TestTheCLibrariesLeaveSIGCHLDToTheDebugger(t *testing.T) {
	debugger := testjob.Compile(t, "ompd/signals.c")
	for library, function := range functionsOfLibraries() {
		for _, way := range []string{"handler", "sigwait"} {
			same(t, library+" "+way, "all arrived\n", run(t, debugger, cLibrary(t, library), function, way).stdout)
		}
	}
}
