package libomp

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/arch/x86/x86asm"

	"github.com/rankscope/rankscope/internal/runtime/openmp"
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
func (l *look) returned(function string) (uint64, bool) {
	for i, access := range openmp.Globals(l.Image, l.module, function) {
		if i > 0 && access.Op == x86asm.MOV && (access.MemBytes == 4) == (function == "omp_get_num_procs") {
			return openmp.Load(l.Image, access)
		}
	}
	return 0, false
}

func (l *look) readSettings() {
	// In a stripped build only their place says what these variables are, so the first must hold its known text.
	const library, longest = "libompd.so", 1 << 16
	if l.at(l.table["ompd_dll_locations"]).Element(0).Element(0).Text(len(library)+1) != library {
		return
	}
	state, _ := l.Word(l.table["ompd_state"])
	l.Info.Debug = state&1 != 0
	l.Set("debug-var", strconv.FormatBool(l.Info.Debug))

	environment := map[string]string{}
	for entry := range strings.Lines(l.at(l.table["ompd_env_block"]).Element(0).Text(longest)) {
		name, value, _ := strings.Cut(strings.TrimSpace(entry), "=")
		if value = strings.Trim(value, "'"); value != "" && value != "undefined" {
			environment[name], l.State.Environment = value, append(l.State.Environment, ompd.Setting{Name: name, Value: value})
		}
	}
	// No call changes these after the start.
	for _, pair := range [][2]string{
		{"nthreads-list", "OMP_NUM_THREADS"}, {"bind-list", "OMP_PROC_BIND"}, {"cancel-var", "OMP_CANCELLATION"},
		{"max-task-priority-var", "OMP_MAX_TASK_PRIORITY"}, {"display-affinity-var", "OMP_DISPLAY_AFFINITY"},
		{"tool-var", "OMP_TOOL"}, {"tool-libraries-var", "OMP_TOOL_LIBRARIES"}, {"tool-verbose-init-var", "OMP_TOOL_VERBOSE_INIT"},
	} {
		if value, ok := environment[pair[1]]; ok {
			l.Set(pair[0], strings.NewReplacer("TRUE", "true", "FALSE", "false", "master", "primary").Replace(value))
		}
	}
	if size, ok := l.returned("kmp_get_stacksize_s"); ok {
		l.Set("stacksize-var", strconv.FormatUint(size, 10)+"B")
	}
	if processors, ok := l.returned("omp_get_num_procs"); ok && processors > 0 {
		l.Set("num-procs-var", strconv.FormatUint(processors, 10))
	}
	if format, ok := l.returned("omp_get_affinity_format"); ok {
		l.Set("affinity-format-var", l.at(target.Address(format)).Text(longest))
	}
}
