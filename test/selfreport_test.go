package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

// These tests hold `threads` against what reportSource prints of itself.

// selfReport is what the program prints of a thread.
type selfReport struct {
	Placement placement
	// Numbers and Sizes go from its region outwards.
	Numbers  []int
	Sizes    []int
	Final    bool
	Controls controls
}

// printedReports has each working thread, by its id.
func printedReports(t *testing.T, job *testjob.Job) map[int]selfReport {
	reports := map[int]selfReport{}
	for line := range strings.Lines(job.Output()) {
		if text, ok := strings.CutPrefix(line, "thread "); ok {
			var report selfReport
			must(t, json.Unmarshal([]byte(text), &report))
			must(t, json.Unmarshal([]byte(text), &report.Placement))
			reports[report.Placement.OSThread] = report
		}
	}
	return reports
}

func printedSettings(job *testjob.Job) []setting {
	var settings []setting
	for line := range strings.Lines(job.Output()) {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), "setting "); ok {
			name, value, _ := strings.Cut(text, "=")
			settings = append(settings, setting{Name: name, Value: value})
		}
	}
	return settings
}

// reports gives what each thread should have printed.
func (p threadsProcess) reports() map[int]selfReport {
	reports := map[int]selfReport{}
	for _, thread := range p.Threads {
		if thread.State == "idle" || thread.Task == 0 {
			continue
		}
		task := p.Tasks[thread.Task-1]
		report := selfReport{Placement: thread.placement, Final: task.Final, Controls: task.Controls}
		number := thread.Number
		for id := thread.Team; id != 0; {
			team := p.Teams[id-1]
			report.Numbers = append(report.Numbers, number)
			report.Sizes = append(report.Sizes, team.Size)
			number = team.ParentNumber
			id = team.Parent
		}
		reports[thread.OSThread] = report
	}
	return reports
}

// longSetting is as long as OMP_PLACES on a large node.
func longSetting() setting {
	return setting{Name: "OMP_PLACES_DEV_7", Value: strings.Repeat("{0},", 1000) + "{0}"}
}

func distinctiveSettings() []string {
	return []string{
		"OMP_NUM_THREADS=3,5,2",
		"OMP_PROC_BIND=spread,close",
		"OMP_SCHEDULE=guided,4",
		"OMP_THREAD_LIMIT=50",
		"OMP_CANCELLATION=true",
		"OMP_MAX_TASK_PRIORITY=9",
		"OMP_AFFINITY_FORMAT=thread %n",
		longSetting().Name + "=" + longSetting().Value,
	}
}

func TestEveryValueEqualsWhatTheProgramPrints(t *testing.T) {
	eachOpenMP(t, testjob.OpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		program := build.Compile(t, reportSource)
		for _, mode := range []string{"nested", "serialized", "controls", "tasks", "between"} {
			eachPolicy(t, policiesToTest(build), mode, func(t *testing.T, env []string) {
				job := testjob.RunAlone(t, append(env, distinctiveSettings()...), program, mode)
				job.AwaitRest()
				verify := func(target string) {
					p := readThreads(t, target)
					same(t, "threads", printedReports(t, job), p.reports())
					same(t, "debugging", slices.Contains(env, testjob.Debugging), p.OpenMP.Debug)
					expectSettings(t, build, printedSettings(job), p)
					expectPlaces(t, mode, p)
					expectToolState(t, mode, p)
				}
				verify(job.Target())
				if testjob.Exhaustive() || mode == "tasks" && build.Library == "" {
					verify(job.Gcore())
				}
				verify(job.KernelCores())
			})
		}
	})
}

func expectSettings(t *testing.T, build testjob.OpenMP, printed []setting, p threadsProcess) {
	printed = append(printed,
		setting{Name: "nthreads-list", Value: "3,5,2"},
		setting{Name: "bind-list", Value: "spread,close"},
		setting{Name: "affinity-format-var", Value: "thread %n"},
	)
	for _, want := range printed {
		isAskedOfTheKernel := want.Name == "num-procs-var" && !build.IsLibomp()
		if !isAskedOfTheKernel && !slices.Contains(p.Controls, want) {
			t.Errorf("%v is not among %v", want, p.Controls)
		}
	}
	for _, want := range []setting{{Name: "OMP_THREAD_LIMIT", Value: "50"}, longSetting()} {
		if !slices.Contains(p.Environment, want) {
			t.Errorf("%s is not in the environment %v", want.Name, p.Environment)
		}
	}
	const openMP45 = 201511
	if p.OpenMP.Version < openMP45 {
		t.Errorf("the version is %d", p.OpenMP.Version)
	}
	hasDefaults := slices.Contains(p.Defaults, setting{Name: "KMP_ALIGN_ALLOC", Value: "64"})
	same(t, "whether libomp's defaults are shown", build.IsLibomp(), hasDefaults)
}

// expectPlaces holds regions and tasks against the program's source.
func expectPlaces(t *testing.T, mode string, p threadsProcess) {
	line := func(mark string) int { return testjob.LineOf(t, reportSource, "/* "+mark+" */") }
	lineOfLevel := map[int]int{}
	for _, team := range p.Teams {
		lineOfLevel[team.Level] = team.Line
	}
	switch mode {
	case "nested":
		same(t, "regions", map[int]int{0: 0, 1: line("outer"), 2: line("inner")}, lineOfLevel)
	case "serialized":
		same(t, "the region of level 2", line("first serialized"), lineOfLevel[2])
		same(t, "the region of level 3", line("second serialized"), lineOfLevel[3])
	case "controls":
		same(t, "missing from the barrier", []int{1}, p.Teams[1].Barrier.Missing)
	case "tasks":
		want := map[string]int{
			fmt.Sprint("running", line("producer")):                     1,
			fmt.Sprint("queued", line("queued")):                        5,
			fmt.Sprint("held", line("middle"), " by", line("producer")): 1,
			fmt.Sprint("held", line("consumer"), " by", line("middle")): 1,
		}
		same(t, "tasks", want, p.countTasks())
	}
}

// countTasks counts the explicit tasks by status, line and the lines of those that hold them.
func (p threadsProcess) countTasks() map[string]int {
	counts := map[string]int{}
	for _, task := range p.Tasks {
		if !task.Explicit || task.Status == "running" && !task.Final {
			continue
		}
		key := fmt.Sprint(task.Status, task.Line)
		for _, id := range task.HeldBy {
			key += fmt.Sprint(" by", p.Tasks[id-1].Line)
		}
		counts[key]++
	}
	return counts
}

// expectToolState wants the fields for tools exactly when the runtime keeps them up to date.
func expectToolState(t *testing.T, mode string, p threadsProcess) {
	for _, thread := range p.Threads {
		same(t, "whether a thread has fields for tools", p.OpenMP.Debug, thread.Tool != nil)
		if thread.Tool != nil && thread.State == "barrier" {
			contains(t, thread.Tool.State, "wait_barrier")
		}
	}
	for _, task := range p.Tasks {
		same(t, "whether a task has fields for tools", p.OpenMP.Debug, task.Tool != nil)
		if task.Tool != nil && task.Final {
			expectTakenAtTheBarrier(t, p, task)
		}
	}
	for _, team := range p.Teams {
		if team.Tool != nil && team.Level == 2 {
			same(t, "lightweight", mode == "serialized", team.Tool.Lightweight)
		}
	}
}

// expectTakenAtTheBarrier wants a task to run inside the implicit task of another thread than its creator.
func expectTakenAtTheBarrier(t *testing.T, p threadsProcess, task ompTask) {
	scheduler := task.Tool.SchedulingParent
	if scheduler == 0 || scheduler == task.Parent || p.Tasks[scheduler-1].Explicit || task.Tool.ExitFrame == "" {
		t.Errorf("the running task has %+v", *task.Tool)
	}
}

func TestAWorkersStackContinuesIntoTheThreadThatOpenedItsRegion(t *testing.T) {
	directive := testjob.LineOf(t, reportSource, "/* inner */")
	eachOpenMP(t, debianOpenMPs(), func(t *testing.T, build testjob.OpenMP) {
		job := testjob.RunAlone(t, nil, build.Compile(t, reportSource), "nested")
		job.AwaitRest()
		job.Stop()
		saved := capture(t, job.Target())
		live := rankscope(t, "threads", "--all", job.Target()).stdout
		same(t, "threads from a snapshot", live, rankscope(t, "threads", "--all", saved).stdout)

		printed := printedReports(t, job)
		document, _ := ask[stacksDocument](t, "stacks", "--logical", saved)
		for _, thread := range document.Processes[0].Threads {
			_, working := printed[thread.OSThread]
			inner := slices.IndexFunc(thread.Frames, func(f frame) bool { return f.Line == directive })
			isMain := func(f frame) bool { return f.Function == "main" }
			reachesMain := inner >= 0 && slices.ContainsFunc(thread.Frames[inner:], isMain)
			same(t, "whether it reaches main through the inner directive", working, reachesMain)
		}
	})
}
