package libomp

import (
	"strconv"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

const maxText = 1 << 16

// controls reads a kmp_internal_control_t.
func (s *sample) controls(icv layout.Cursor) *ompd.Controls {
	f := s.Fields
	schedule := icv.Inner(f.Controls.Schedule)
	return s.ShareControls(ompd.Controls{
		Threads:         int(icv.Int32(f.Controls.Threads)),
		Dynamic:         icv.Bool(f.Controls.Dynamic),
		Schedule:        scheduleOf(schedule.Int32(f.Schedule.Kind), schedule.Int32(f.Schedule.Chunk)),
		MaxActiveLevels: int(icv.Int32(f.Controls.MaxActiveLevels)),
		ThreadLimit:     int(icv.Int32(f.Controls.ThreadLimit)),
		Bind:            openmp.BindName(int(icv.Int32(f.Controls.Bind))),
		DefaultDevice:   int(icv.Int32(f.Controls.Device)),
	})
}

// Values of enum sched_type.
const (
	staticChunked    = 33
	static           = 34
	dynamicChunked   = 35
	guidedChunked    = 36
	auto             = 38
	trapezoidal      = 39
	staticGreedy     = 40
	staticBalanced   = 41
	guidedIterative  = 42
	guidedAnalytical = 43
	staticSteal      = 44

	monotonicModifier    = 1 << 29
	nonmonotonicModifier = 1 << 30
)

// scheduleOf maps the runtime's algorithms to the kinds that omp_get_schedule gives.
func scheduleOf(schedType, chunk int32) ompd.Schedule {
	schedule := ompd.Schedule{Monotonic: schedType&monotonicModifier != 0, Chunk: int(chunk)}
	switch algorithm := schedType &^ (monotonicModifier | nonmonotonicModifier); algorithm {
	case static, staticGreedy, staticBalanced:
		schedule.Kind = "static"
		schedule.Chunk = 0
	case staticChunked:
		schedule.Kind = "static"
	case dynamicChunked:
		schedule.Kind = "dynamic"
	case guidedChunked, guidedIterative, guidedAnalytical:
		schedule.Kind = "guided"
	case auto:
		schedule.Kind = "auto"
	case trapezoidal:
		schedule.Kind = "trapezoidal"
	case staticSteal:
		schedule.Kind = "static_steal"
	default:
		schedule.Kind = strconv.Itoa(int(algorithm))
	}
	return schedule
}

// returnedBy reads the variable that an exported function loads after it has seen that the runtime is set up.
// A program that links libomp.a may lack the function, but has the variable's name.
func (s *sample) returnedBy(function, variable string, size int) (uint64, bool) {
	if symbol, ok := s.library.Module.Lookup(variable); ok && s.linkedIn {
		return arch.Load(s.Image, symbol.Address, size)
	}
	for i, access := range s.library.Globals(function) {
		if i > 0 && access.Kind == arch.Move && access.Size == size {
			return access.Value(s.Image)
		}
	}
	return 0, false
}

func (s *sample) readSettings() {
	s.readDebugVariables()
	if cancel, ok := s.returnedBy("omp_get_cancellation", "__kmp_omp_cancellation", intSize); ok {
		s.AddSetting("cancel-var", strconv.FormatBool(cancel != 0))
	}
	if priority, ok := s.returnedBy("omp_get_max_task_priority", "__kmp_max_task_priority", intSize); ok {
		s.AddSetting("max-task-priority-var", strconv.FormatUint(priority, 10))
	}
	if size, ok := s.returnedBy("kmp_get_stacksize_s", "__kmp_stksize", pointerSize); ok {
		s.AddSetting("stacksize-var", strconv.FormatUint(size, 10)+"B")
	}
	if processors, ok := s.returnedBy("omp_get_num_procs", "__kmp_avail_proc", intSize); ok && processors > 0 {
		s.AddSetting("num-procs-var", strconv.FormatUint(processors, 10))
	}
	if format, ok := s.returnedBy("omp_get_affinity_format", "__kmp_affinity_format", pointerSize); ok {
		s.AddSetting("affinity-format-var", s.At(target.Address(format)).Text(maxText))
	}
	f := s.Fields
	threadCounts := s.nestedList("__kmp_nested_nth", f.ThreadCounts.Values, f.ThreadCounts.Used)
	s.addList("nthreads-list", threadCounts, strconv.Itoa)
	bindings := s.nestedList("__kmp_nested_proc_bind", f.Bindings.Values, f.Bindings.Used)
	s.addList("bind-list", bindings, openmp.BindName)
	s.readNamedSettings()
	s.ReadEnvironment(s.Image)
}

// readNamedSettings reads the variables that no function returns, so that a stripped build hides them.
func (s *sample) readNamedSettings() {
	if variable, ok := s.variable("__kmp_display_affinity"); ok {
		s.AddSetting("display-affinity-var", strconv.FormatBool(variable.Int32Element(0) != 0))
	}
	if variable, ok := s.variable("__kmp_tool"); ok {
		s.AddSetting("tool-var", enabledOrDisabled(variable.Int32Element(0) != 0))
	}
	if variable, ok := s.variable("__kmp_tool_libraries"); ok {
		s.AddSetting("tool-libraries-var", variable.Element(0).Text(maxText))
	}
	if variable, ok := s.variable("__kmp_tool_verbose_init"); ok {
		s.AddSetting("tool-verbose-init-var", variable.Element(0).Text(maxText))
	}
}

// variable gives false if the library has no symbol for one, or if a core lacks it.
func (s *sample) variable(name string) (layout.Cursor, bool) {
	symbol, ok := s.library.Module.Lookup(name)
	if !ok {
		return layout.Cursor{}, false
	}
	_, err := s.Word(symbol.Address)
	return s.At(symbol.Address), err == nil
}

func enabledOrDisabled(enabled bool) string {
	if enabled {
		return "enabled"
	}
	return "disabled"
}

// nestedList reads a list with a value for each level of nesting. No function shows where a stripped build has it.
func (s *sample) nestedList(variable string, values layout.Field[layout.Pointer], used layout.Field[int32]) []int {
	list, ok := s.variable(variable)
	if !ok {
		return nil
	}
	var numbers []int
	for level := range int(min(list.Int32(used), openmp.MaxLevels)) {
		numbers = append(numbers, int(list.Follow(values).Int32Element(level)))
	}
	if list.Err() != nil {
		return nil
	}
	return numbers
}

func (s *sample) addList(name string, numbers []int, spell func(int) string) {
	var words []string
	for _, number := range numbers {
		words = append(words, spell(number))
	}
	if len(words) > 0 {
		s.AddSetting(name, strings.Join(words, ","))
	}
}

func (s *sample) readDebugVariables() {
	const (
		debugLibrary = "libompd.so"
		enabledFlag  = 1
	)
	// In a stripped build only their place says what these variables are, so the first must hold its known text.
	firstLocation := s.At(s.debugVariables["ompd_dll_locations"]).Element(0).Element(0)
	if firstLocation.Text(len(debugLibrary)+1) != debugLibrary {
		return
	}
	state, _ := s.Word(s.debugVariables["ompd_state"])
	s.Info.Debug = state&enabledFlag != 0
	s.AddSetting("debug-var", strconv.FormatBool(s.Info.Debug))
	s.Defaults = parseEnvironmentBlock(s.At(s.debugVariables["ompd_env_block"]).Element(0).Text(maxText))
}

// parseEnvironmentBlock reads lines of NAME=VALUE, and leaves out the variables that have no value.
func parseEnvironmentBlock(block string) []ompd.Setting {
	var settings []ompd.Setting
	for line := range strings.Lines(block) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		value = strings.Trim(value, "'")
		if value != "" && value != "undefined" {
			settings = append(settings, ompd.Setting{Name: name, Value: value})
		}
	}
	return settings
}
