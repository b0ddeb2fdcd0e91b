package libompd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// value is that of a control variable: a number, a list of them, or a text.
type value struct {
	numbers []int
	text    string
}

func number(n int) value { return value{numbers: []int{n}} }

func truth(isTrue bool) value {
	if isTrue {
		return number(1)
	}
	return number(0)
}

// String separates the numbers of a list by commas.
func (v value) String() string {
	if v.numbers == nil {
		return v.text
	}
	var words []string
	for _, n := range v.numbers {
		words = append(words, strconv.Itoa(n))
	}
	return strings.Join(words, ",")
}

// toolData fails, because no runtime keeps any for a process.
func (a *AddressSpace) toolData() (uint64, error) { return 0, ErrUnavailable }

func (a *AddressSpace) valueOf(name string) (value, error) {
	now, err := a.present()
	if err != nil {
		return value{}, err
	}
	setting, found := now.setting(name)
	if !found || setting.Inferred {
		return value{}, ErrUnavailable
	}
	switch name {
	case "cancel-var", "debug-var", "display-affinity-var", "tool-var":
		return truth(setting.Value == "true" || setting.Value == "enabled"), nil
	case "stacksize-var", "max-task-priority-var", "num-procs-var":
		n, err := strconv.Atoi(strings.TrimSuffix(setting.Value, "B"))
		return number(n), err
	default:
		return value{text: setting.Value}, nil
	}
}

func (l *look) setting(name string) (ompd.Setting, bool) {
	i := slices.IndexFunc(l.Settings, func(setting ompd.Setting) bool { return setting.Name == name })
	if i < 0 {
		return ompd.Setting{}, false
	}
	return l.Settings[i], true
}

func (t Thread) valueOf(name string) (value, error) {
	now, thread, err := t.find()
	if err != nil {
		return value{}, err
	}
	task := now.Task(thread.Task)
	switch {
	case thread.Region != 0 && name == "thread-num-var":
		return number(thread.Number), nil
	case task == nil:
		return value{}, now.absent(ErrUnavailable)
	default:
		return now.control(task, name)
	}
}

func (r Region) valueOf(name string) (value, error) {
	_, region, err := r.find()
	if err != nil {
		return value{}, err
	}
	switch name {
	case "levels-var":
		return number(region.Level), nil
	case "active-levels-var":
		return number(region.ActiveLevel), nil
	case "team-size-var":
		return number(len(region.Members)), nil
	default:
		return value{}, ErrBadInput
	}
}

func (t Task) valueOf(name string) (value, error) {
	now, task, err := t.find()
	if err != nil {
		return value{}, err
	}
	switch name {
	case "final-task-var":
		return truth(task.Final), nil
	case "implicit-task-var":
		return truth(!task.Explicit), nil
	default:
		return now.control(task, name)
	}
}

// control reads one of the variables that each task has a copy of.
func (l *look) control(task *ompd.Task, name string) (value, error) {
	controls := task.Controls
	if controls == nil {
		return value{}, ErrUnavailable
	}
	level := l.Region(task.Region).Level
	switch name {
	case "dyn-var":
		return truth(controls.Dynamic), nil
	case "default-device-var":
		return number(controls.DefaultDevice), nil
	case "thread-limit-var":
		return number(controls.ThreadLimit), nil
	case "max-active-levels-var":
		return number(controls.MaxActiveLevels), nil
	case "run-sched-var":
		return scheduleValue(controls.Schedule), nil
	case "nthreads-var":
		if controls.Threads == 0 {
			// libomp chooses the number when it is first needed.
			return value{}, ErrUnavailable
		}
		return l.withInnerLevels(controls.Threads, level, "nthreads-list", strconv.Atoi), nil
	case "bind-var":
		policy, err := openmp.BindPolicy(controls.Bind)
		return l.withInnerLevels(policy, level, "bind-list", openmp.BindPolicy), err
	default:
		return value{}, ErrBadInput
	}
}

// scheduleValue has a chunk size even if that is 0, because LLVM's plugin for gdb splits the text at its comma.
func scheduleValue(schedule ompd.Schedule) value {
	withoutChunk := ompd.Schedule{Kind: schedule.Kind, Monotonic: schedule.Monotonic}
	return value{text: fmt.Sprintf("%v,%d", withoutChunk, schedule.Chunk)}
}

// withInnerLevels gives a task's own value, and then those that the process's list has for deeper regions.
func (l *look) withInnerLevels(own, level int, list string, parse func(string) (int, error)) value {
	setting, _ := l.setting(list)
	values := number(own)
	for listedLevel, word := range strings.Split(setting.Value, ",") {
		n, err := parse(word)
		if err != nil {
			// The runtime has ignored such a list too.
			return number(own)
		}
		if listedLevel > level {
			values.numbers = append(values.numbers, n)
		}
	}
	return values
}
