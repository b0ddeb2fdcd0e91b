package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rankscope/rankscope/internal/dev/testjob"
)

const reportSource, waitsSource = "openmp/report.c", "openmp/waits.c"

type threadsDocument struct {
	Processes []threadsProcess `json:"processes"`
}

type threadsProcess struct {
	OpenMP *struct {
		Implementation string `json:"implementation"`
		Version        int    `json:"version"`
		Started        bool   `json:"started"`
		Debug          bool   `json:"debug"`
	} `json:"openmp"`
	State   string      `json:"state"`
	Threads []ompThread `json:"threads"`
	Teams   []struct {
		site
		Parent       int `json:"parent"`
		ParentNumber int `json:"parent_thread_num"`
		Size         int `json:"size"`
		Level        int `json:"level"`
		Barrier      struct {
			Missing []int `json:"missing"`
		} `json:"barrier"`
		Tool *struct {
			Lightweight bool `json:"lightweight"`
		} `json:"ompt"`
	} `json:"teams"`
	Tasks []ompTask `json:"tasks"`
	Locks []struct {
		Name     string `json:"name"`
		Waiters  []int  `json:"waiters"`
		Owner    int    `json:"owner"`
		Inferred bool   `json:"owner_inferred"`
	} `json:"locks"`
	Controls    []setting `json:"controls"`
	Environment []setting `json:"environment"`
	Defaults    []setting `json:"defaults"`
}

type setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type placement struct {
	OSThread    int `json:"os_tid"`
	Number      int `json:"thread_num"`
	TeamSize    int `json:"team_size"`
	Level       int `json:"level"`
	ActiveLevel int `json:"active_level"`
}

type ompThread struct {
	placement
	State  string `json:"state"`
	Team   int    `json:"team"`
	Task   int    `json:"task"`
	Object string `json:"object"`
	Tool   *struct {
		State  string `json:"state"`
		WaitID string `json:"wait_id"`
	} `json:"ompt"`
}

type controls struct {
	Threads         int    `json:"nthreads"`
	Dynamic         bool   `json:"dynamic"`
	Schedule        string `json:"schedule"`
	MaxActiveLevels int    `json:"max_active_levels"`
	ThreadLimit     int    `json:"thread_limit"`
	Bind            string `json:"bind"`
	DefaultDevice   int    `json:"default_device"`
}

type ompTask struct {
	site
	ID       int      `json:"id"`
	Parent   int      `json:"parent"`
	Status   string   `json:"status"`
	Explicit bool     `json:"explicit"`
	Final    bool     `json:"final"`
	HeldBy   []int    `json:"held_by"`
	Controls controls `json:"controls"`
	Tool     *struct {
		SchedulingParent int    `json:"scheduling_parent"`
		ExitFrame        string `json:"exit_frame"`
	} `json:"ompt"`
}

// selfReport is what report.c prints of a thread. Numbers and Sizes go from its region outwards.
type selfReport struct {
	Placement      placement
	Numbers, Sizes []int
	Final          bool
	Controls       controls
}

func printedReports(t *testing.T, job *testjob.Job) (map[int]selfReport, []setting) {
	reports, settings := map[int]selfReport{}, []setting{}
	for line := range strings.Lines(job.Output()) {
		if text, ok := strings.CutPrefix(line, "thread "); ok {
			var report selfReport
			must(t, errors.Join(json.Unmarshal([]byte(text), &report), json.Unmarshal([]byte(text), &report.Placement)))
			reports[report.Placement.OSThread] = report
		} else if text, ok := strings.CutPrefix(strings.TrimSpace(line), "setting "); ok {
			name, value, _ := strings.Cut(text, "=")
			settings = append(settings, setting{name, value})
		}
	}
	return reports, settings
}

func (p threadsProcess) reports() map[int]selfReport {
	reports := map[int]selfReport{}
	for _, thread := range p.Threads {
		if thread.State == "idle" || thread.Task == 0 {
			continue
		}
		task := p.Tasks[thread.Task-1]
		report := selfReport{Placement: thread.placement, Final: task.Final, Controls: task.Controls}
		for id, number := thread.Team, thread.Number; id != 0; id, number = p.Teams[id-1].Parent, p.Teams[id-1].ParentNumber {
			report.Numbers, report.Sizes = append(report.Numbers, number), append(report.Sizes, p.Teams[id-1].Size)
		}
		reports[thread.OSThread] = report
	}
	return reports
}

// awaitThreads waits until a live process passes a check. A file must pass it at once.
func awaitThreads(t testing.TB, target string, check func(threadsProcess) error) {
	t.Helper()
	testjob.Eventually(t, func() error {
		document, _ := ask[threadsDocument](t, "threads", target)
		p := document.Processes[0]
		err := differ("complete", p.State)
		if err == nil {
			err = check(p)
		}
		if err != nil {
			err = fmt.Errorf("%w\n%s", err, rankscope(t, "threads", target).stdout)
			if _, notLive := strconv.Atoi(target); notLive != nil {
				t.Fatal(err)
			}
		}
		return err
	})
}

func eachOpenMP(t *testing.T, test func(*testing.T, testjob.OpenMP)) {
	for _, build := range testjob.OpenMPs() {
		t.Run(build.Name, func(t *testing.T) { test(t, build) })
	}
}

// eachSetUp runs a test with spinning and sleeping threads and, on libomp, with and without OMP_DEBUG.
func eachSetUp(t *testing.T, build testjob.OpenMP, name string, test func(t *testing.T, env []string)) {
	const debug = "OMP_DEBUG=enabled"
	setUps := map[string][]string{"spinning": testjob.Spinning(), "sleeping": testjob.Sleeping()}
	if build.IsLibomp() {
		setUps["spinning, debug"], setUps["sleeping, debug"] = append(testjob.Spinning(), debug), append(testjob.Sleeping(), debug)
	}
	for label, env := range setUps {
		t.Run(name+", "+label, func(t *testing.T) { test(t, env) })
	}
}

func TestEveryValueEqualsWhatTheProgramPrints(t *testing.T) {
	// As long as OMP_PLACES on a large node.
	long := setting{"OMP_NOTE", strings.Repeat("{0},", 1000)}
	eachOpenMP(t, func(t *testing.T, build testjob.OpenMP) {
		program := build.Compile(t, reportSource)
		for _, mode := range []string{"nested", "serialized", "controls", "tasks", "between"} {
			eachSetUp(t, build, mode, func(t *testing.T, env []string) {
				env = append(env, "OMP_NUM_THREADS=3,5,2", "OMP_PROC_BIND=spread,close", "OMP_SCHEDULE=guided,4", "OMP_THREAD_LIMIT=50",
					"OMP_CANCELLATION=true", "OMP_MAX_TASK_PRIORITY=9", "OMP_AFFINITY_FORMAT=thread %n", long.Name+"="+long.Value)
				job := testjob.RunAlone(t, env, program, mode)
				printed, settings := printedReports(t, job)
				check := func(p threadsProcess) error {
					errs := []error{differ(printed, p.reports()), differ(slices.Contains(env, "OMP_DEBUG=enabled"), p.OpenMP.Debug)}
					for _, want := range append(settings, setting{"nthreads-list", "3,5,2"}, setting{"bind-list", "spread,close"}, setting{"affinity-format-var", "thread %n"}) {
						// libgomp asks the kernel each time.
						if !slices.Contains(p.Controls, want) && (build.IsLibomp() || want.Name != "num-procs-var") {
							errs = append(errs, fmt.Errorf("%v is not among %v", want, p.Controls))
						}
					}
					if !slices.Contains(p.Environment, setting{"OMP_THREAD_LIMIT", "50"}) || !slices.Contains(p.Environment, long) || p.OpenMP.Version < 201511 ||
						slices.Contains(p.Defaults, setting{"KMP_ALIGN_ALLOC", "64"}) != build.IsLibomp() {
						errs = append(errs, fmt.Errorf("the version is %d and the environment %v", p.OpenMP.Version, p.Environment))
					}
					return errors.Join(append(errs, checkPlaces(t, mode, p), checkToolState(mode, p))...)
				}
				awaitThreads(t, job.Target(), check)
				if mode == "tasks" || testjob.Exhaustive() {
					awaitThreads(t, job.Gcore(), check)
				}
				awaitThreads(t, job.KernelCores(), check)
			})
		}
	})
}

// checkPlaces holds regions and tasks against the program's source.
func checkPlaces(t *testing.T, mode string, p threadsProcess) error {
	line := func(mark string) int { return testjob.LineOf(t, reportSource, "/* "+mark+" */") }
	byLevel := map[int]int{}
	for _, team := range p.Teams {
		byLevel[team.Level] = team.Line
	}
	switch mode {
	case "nested":
		return differ(map[int]int{0: 0, 1: line("outer"), 2: line("inner")}, byLevel)
	case "serialized":
		return differ([]int{line("first serialized"), line("second serialized")}, []int{byLevel[2], byLevel[3]})
	case "controls":
		return differ([]int{1}, p.Teams[1].Barrier.Missing)
	case "tasks":
		found := map[string]int{}
		for _, task := range p.Tasks {
			if task.Explicit && (task.Final || task.Status != "running") {
				key := fmt.Sprint(task.Status, task.Line)
				for _, id := range task.HeldBy {
					key += fmt.Sprint(" by", p.Tasks[id-1].Line)
				}
				found[key]++
			}
		}
		return differ(map[string]int{
			fmt.Sprint("running", line("producer")): 1, fmt.Sprint("queued", line("queued")): 5,
			fmt.Sprint("held", line("middle"), " by", line("producer")): 1, fmt.Sprint("held", line("consumer"), " by", line("middle")): 1,
		}, found)
	}
	return nil
}

// checkToolState wants the fields for tools exactly when the runtime keeps them up to date.
func checkToolState(mode string, p threadsProcess) error {
	var errs []error
	for _, thread := range p.Threads {
		if errs = append(errs, differ(p.OpenMP.Debug, thread.Tool != nil)); thread.Tool != nil && thread.State == "barrier" && !strings.Contains(thread.Tool.State, "wait_barrier") {
			errs = append(errs, fmt.Errorf("a thread at a barrier is in %s", thread.Tool.State))
		}
	}
	for _, task := range p.Tasks {
		if errs = append(errs, differ(p.OpenMP.Debug, task.Tool != nil)); task.Tool != nil && task.Final {
			// A thread that waited at the barrier took the task.
			if parent := task.Tool.SchedulingParent; parent == 0 || parent == task.Parent || p.Tasks[parent-1].Explicit || task.Tool.ExitFrame == "" {
				errs = append(errs, fmt.Errorf("the running task has %+v", *task.Tool))
			}
		}
	}
	for _, team := range p.Teams {
		if team.Tool != nil && team.Level == 2 {
			errs = append(errs, differ(mode == "serialized", team.Tool.Lightweight))
		}
	}
	return errors.Join(errs...)
}

func TestOnlyTheLateThreadIsMissingFromTheBarrier(t *testing.T) {
	eachOpenMP(t, func(t *testing.T, build testjob.OpenMP) {
		program := build.Compile(t, "hangs/openmp/late_thread.c")
		eachSetUp(t, build, "64 threads", func(t *testing.T, env []string) {
			job := testjob.RunAlone(t, env, program)
			awaitThreads(t, job.Target(), func(p threadsProcess) error { return differ([]int{5}, p.Teams[1].Barrier.Missing) })
			job.Stop()
			contains(t, rankscope(t, "threads", job.Target()).stdout, "64 threads", "thread 5  working")
		})
	})
}

// waits words each thread of a team, by number: its state, what it waits for, and who is known to hold that.
func (p threadsProcess) waits() []string {
	threads := slices.DeleteFunc(slices.Clone(p.Threads), func(t ompThread) bool { return t.State == "idle" })
	slices.SortFunc(threads, func(a, b ompThread) int { return a.Number - b.Number })
	var words []string
	for _, thread := range threads {
		word := strings.TrimSpace(thread.State + " " + thread.Object)
		for _, lock := range p.Locks {
			owner := slices.IndexFunc(threads, func(t ompThread) bool { return t.OSThread == lock.Owner })
			if slices.Contains(lock.Waiters, thread.OSThread) && owner >= 0 && (thread.State == "critical" || !lock.Inferred) {
				word += fmt.Sprintf(" of %d, inferred %t", owner, lock.Inferred)
			}
		}
		words = append(words, word)
	}
	return words
}

func TestEachWaitIsNamedWithItsObject(t *testing.T) {
	eachOpenMP(t, func(t *testing.T, build testjob.OpenMP) {
		program, nest := build.Compile(t, waitsSource), build.Compile(t, "hangs/openmp/nest_lock_order.c")
		// The headers of the two compilers give a lock different sizes.
		row := map[bool]string{true: "rows+8", false: "rows+16"}[build.Compiler == "gcc"]
		for _, c := range []struct{ command, want []string }{
			{[]string{nest}, []string{"lock ledger of 1, inferred false", "lock accounts of 0, inferred false", "barrier", "barrier"}},
			{[]string{program, "left_locked"}, []string{"lock " + row, "barrier", "barrier"}},
			{[]string{program, "critical_order"}, []string{"critical (unnamed) of 1, inferred true", "critical grid of 0, inferred true", "barrier"}},
			{[]string{program, "taskwait"}, []string{"taskwait", "lock table"}},
			{[]string{program, "dependency"}, []string{"taskwait", "lock table"}},
			{[]string{program, "taskgroup"}, []string{"taskgroup", "lock table"}},
			{[]string{program, "ordered"}, []string{"lock table", "ordered"}},
		} {
			eachSetUp(t, build, filepath.Base(c.command[len(c.command)-1]), func(t *testing.T, env []string) {
				check := func(p threadsProcess) error { return differ(c.want, p.waits()) }
				job := testjob.RunAlone(t, env, c.command...)
				awaitThreads(t, job.Target(), check)
			})
		}
	})
}

func TestLocksThatRecordTheirOwnerNameIt(t *testing.T) {
	program := testjob.Clang().Compile(t, "hangs/openmp/simple_lock_order.c")
	for _, variable := range []string{"KMP_LOCK_KIND=tas", "KMP_LOCK_KIND=futex", "KMP_CONSISTENCY_CHECK=all"} {
		t.Run(variable, func(t *testing.T) {
			awaitThreads(t, testjob.RunAlone(t, []string{variable}, program).Target(), func(p threadsProcess) error {
				return differ([]string{"lock ledger of 1, inferred false", "lock accounts of 0, inferred false", "barrier", "barrier"}, p.waits())
			})
		})
	}
}

func TestAProcessWithNothingToShowGetsAPlainStatement(t *testing.T) {
	for want, program := range map[string]func(t *testing.T) []string{
		"No OpenMP runtime was found in the process.": func(t *testing.T) []string { return []string{testjob.Compile(t, "live/traps.c"), "signals"} },
		"libgomp is loaded, and has not opened a parallel region yet.": func(t *testing.T) []string {
			return []string{testjob.GCC().Compile(t, reportSource), "untouched"}
		},
		"libomp is loaded, and has not opened a parallel region yet.": func(t *testing.T) []string {
			return []string{testjob.Libomp("13", "gcc").Compile(t, reportSource), "untouched"}
		},
		"This build of libomp has no table for debuggers": func(t *testing.T) []string {
			return []string{testjob.Libomp("12", "gcc").Compile(t, reportSource), "nested"}
		},
		"Its OpenMP runtime is linked statically.": func(t *testing.T) []string {
			return []string{testjob.GCC().Compile(t, reportSource, "-static"), "nested"}
		},
		"is neither LLVM's libomp nor GCC's libgomp.": func(t *testing.T) []string {
			return []string{testjob.Compile(t, "live/traps.c", "-Wl,--no-as-needed", testjob.Compile(t, "openmp/other_runtime.c", "-shared", "-fPIC")), "signals"}
		},
	} {
		t.Run(want, func(t *testing.T) {
			r := rankscope(t, "threads", testjob.RunAlone(t, nil, program(t)...).Target())
			contains(t, r.stdout, want)
			if r.status != 0 || r.stderr != "" || strings.Contains(r.stdout, "thread 0") {
				t.Errorf("the result is %+v", r)
			}
		})
	}
}

func TestAWorkersStackContinuesIntoTheThreadThatOpenedItsRegion(t *testing.T) {
	for _, build := range []testjob.OpenMP{testjob.GCC(), testjob.Clang()} {
		t.Run(build.Name, func(t *testing.T) {
			job := testjob.RunAlone(t, nil, build.Compile(t, reportSource), "nested")
			printed, _ := printedReports(t, job)
			saved := filepath.Join(t.TempDir(), "saved")
			job.Stop()
			rankscope(t, "capture", job.Target(), "-o", saved)
			same(t, "threads from a snapshot", rankscope(t, "threads", "--all", job.Target()).stdout, rankscope(t, "threads", "--all", saved).stdout)
			document, _ := ask[stacksDocument](t, "stacks", "--logical", saved)
			for _, thread := range document.Processes[0].Threads {
				_, working := printed[thread.OSThread]
				inner := slices.IndexFunc(thread.Frames, func(f frame) bool { return f.Line == testjob.LineOf(t, reportSource, "/* inner */") })
				same(t, "reaches main through the inner directive", working, inner >= 0 && slices.ContainsFunc(thread.Frames[inner:], func(f frame) bool { return f.Function == "main" }))
			}
		})
	}
}

func TestTheExamplePrintsThreadsAndTasks(t *testing.T) {
	job := testjob.RunAlone(t, nil, testjob.GCC().Compile(t, reportSource), "tasks")
	contains(t, execute(t, exec.Command(binary(t, "examples/threads"), job.Target())).stdout,
		"thread 1 of 2 at level 1", fmt.Sprintf("from line %d: held", testjob.LineOf(t, reportSource, "/* middle */")))
}
