package libgomp

import (
	"math"
	"strconv"

	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

func (l *look) controls(icv layout.Cursor) *ompd.Controls {
	const monotonic = 1 << 31
	f := l.fields.Controls
	controls := ompd.Controls{
		Threads: int(int32(icv.Uint64(f.Threads))), Dynamic: icv.Bool(f.Dynamic), ThreadLimit: int(min(icv.Uint32(f.ThreadLimit), math.MaxInt32)),
		Bind: openmp.BindName(int(icv.Uint8(f.Bind))), DefaultDevice: int(icv.Int32(f.Device)), MaxActiveLevels: l.globalMaxLevels,
	}
	if f.MaxActiveLevels.Present {
		controls.MaxActiveLevels = int(icv.Uint8(f.MaxActiveLevels))
	}
	// Since GCC 14 the default device is chosen on first use.
	if controls.DefaultDevice == math.MinInt32 {
		controls.DefaultDevice = 0
	}
	schedule, kinds := icv.Uint32(f.Schedule), []string{"runtime", "static", "dynamic", "guided", "auto"}
	if kind := int(schedule &^ monotonic); kind < len(kinds) && controls.Threads > 0 {
		controls.Schedule = ompd.Schedule{Kind: kinds[kind], Monotonic: schedule&monotonic != 0, Chunk: int(icv.Int32(f.Chunk))}
	} else {
		icv.Fail(f.Schedule.Name, openmp.Inconsistent("it is no schedule"))
	}
	return l.Controls(controls)
}

// global reads the first variable that an exported function uses.
func (l *look) global(function string) (uint64, bool) {
	globals := openmp.Globals(l.Image, l.module, function)
	if len(globals) == 0 {
		return 0, false
	}
	return openmp.Load(l.Image, globals[0])
}

func (l *look) readSettings() {
	if levels, ok := l.global("omp_get_max_active_levels"); ok {
		l.globalMaxLevels = int(int32(levels))
	}
	if cancel, ok := l.global("omp_get_cancellation"); ok {
		l.Set("cancel-var", strconv.FormatBool(cancel != 0))
	}
	if priority, ok := l.global("omp_get_max_task_priority"); ok {
		l.Set("max-task-priority-var", strconv.FormatUint(priority, 10))
	}
	if format, ok := l.global("omp_get_affinity_format"); ok {
		const longest = 512
		if text := l.at(target.Address(format)); text.Text(longest) != "" {
			l.Set("affinity-format-var", text.Text(longest))
		}
	}
	l.ReadEnvironment(l.Image)
}
