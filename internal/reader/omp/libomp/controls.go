package libomp

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

func (l *look) controls(icv layout.Cursor) *ompd.Controls {
	f := l.fields.Controls
	return l.Controls(ompd.Controls{
		Threads: int(icv.Int32(f.Threads)), Dynamic: icv.Bool(f.Dynamic), Schedule: l.schedule(icv.Inner(f.Schedule)),
		MaxActiveLevels: int(icv.Int32(f.MaxActiveLevels)), ThreadLimit: int(icv.Int32(f.ThreadLimit)),
		Bind: openmp.BindName(int(icv.Int32(f.Bind))), DefaultDevice: int(icv.Int32(f.Device)),
	})
}

// schedule maps the runtime's algorithms (enum sched_type) to the kinds that omp_get_schedule gives.
func (l *look) schedule(record layout.Cursor) ompd.Schedule {
	const monotonic, modifiers = 1 << 29, 3 << 29
	algorithm := record.Int32(l.fields.Schedule.Kind)
	schedule := ompd.Schedule{Monotonic: algorithm&monotonic != 0, Chunk: int(record.Int32(l.fields.Schedule.Chunk))}
	switch algorithm &^ modifiers {
	case 34, 40, 41:
		schedule.Kind, schedule.Chunk = "static", 0
	case 33:
		schedule.Kind = "static"
	case 35:
		schedule.Kind = "dynamic"
	case 36, 42, 43:
		schedule.Kind = "guided"
	case 38:
		schedule.Kind = "auto"
	case 39:
		schedule.Kind = "trapezoidal"
	case 44:
		schedule.Kind = "static_steal"
	default:
		schedule.Kind = fmt.Sprint(algorithm &^ modifiers)
	}
	return schedule
}

// returned reads the variable that an exported function loads after it has seen that the runtime is set up.
func (l *look) returned(function string, width int) (uint64, bool) {
	for i, access := range openmp.Globals(l.Image, l.module, function) {
		if i > 0 && access.Op == x86asm.MOV && access.MemBytes == width {
			return openmp.Load(l.Image, access)
		}
	}
	return 0, false
}

const longestText = 1 << 16

func (l *look) readSettings() {
	l.readDebugVariables()
	if cancel, ok := l.returned("omp_get_cancellation", 4); ok {
		l.Set("cancel-var", strconv.FormatBool(cancel != 0))
	}
	if priority, ok := l.returned("omp_get_max_task_priority", 4); ok {
		l.Set("max-task-priority-var", strconv.FormatUint(priority, 10))
	}
	if size, ok := l.returned("kmp_get_stacksize_s", word); ok {
		l.Set("stacksize-var", strconv.FormatUint(size, 10)+"B")
	}
	if processors, ok := l.returned("omp_get_num_procs", 4); ok && processors > 0 {
		l.Set("num-procs-var", strconv.FormatUint(processors, 10))
	}
	if format, ok := l.returned("omp_get_affinity_format", word); ok {
		l.Set("affinity-format-var", l.at(target.Address(format)).Text(longestText))
	}
	f := l.fields
	l.readList("nthreads-list", "__kmp_nested_nth", f.ThreadCounts.Values, f.ThreadCounts.Used, strconv.Itoa)
	l.readList("bind-list", "__kmp_nested_proc_bind", f.Bindings.Values, f.Bindings.Used, openmp.BindName)
	l.ReadEnvironment(l.Image)
}

// readList reads a list with a value for each level of nesting. No function shows where a stripped build has it.
func (l *look) readList(name, variable string, values layout.Field[layout.Pointer], used layout.Field[int32], spell func(int) string) {
	symbol, ok := l.module.Lookup(variable)
	if !ok {
		return
	}
	list, words := l.at(symbol.Address), []string{}
	for i := range int64(min(list.Int32(used), openmp.MaxLevels)) {
		words = append(words, spell(int(list.Follow(values).Int32(layout.Field[int32]{Entry: layout.Entry{Offset: 4 * i}, Present: true}))))
	}
	if list.Err() == nil && len(words) > 0 {
		l.Set(name, strings.Join(words, ","))
	}
}

func (l *look) readDebugVariables() {
	// In a stripped build only their place says what these variables are, so the first must hold its known text.
	const library = "libompd.so"
	if l.at(l.table["ompd_dll_locations"]).Element(0).Element(0).Text(len(library)+1) != library {
		return
	}
	state, _ := l.Word(l.table["ompd_state"])
	l.Info.Debug = state&1 != 0
	l.Set("debug-var", strconv.FormatBool(l.Info.Debug))
	for entry := range strings.Lines(l.at(l.table["ompd_env_block"]).Element(0).Text(longestText)) {
		name, value, _ := strings.Cut(strings.TrimSpace(entry), "=")
		if value = strings.Trim(value, "'"); value != "" && value != "undefined" {
			l.Defaults = append(l.Defaults, ompd.Setting{Name: name, Value: value})
		}
	}
}
