package libgomp

import (
	"math"
	"strconv"

	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

// controls reads a gomp_task_icv.
func (s *sample) controls(icv layout.Cursor) *ompd.Controls {
	f := s.Fields.Controls
	controls := ompd.Controls{
		Threads:         int(int32(icv.Uint64(f.Threads))),
		Dynamic:         icv.Bool(f.Dynamic),
		Schedule:        s.schedule(icv),
		MaxActiveLevels: s.globalMaxLevels,
		ThreadLimit:     int(min(icv.Uint32(f.ThreadLimit), math.MaxInt32)),
		Bind:            openmp.BindName(int(icv.Uint8(f.Bind))),
		DefaultDevice:   int(icv.Int32(f.Device)),
	}
	if f.MaxActiveLevels.Present {
		controls.MaxActiveLevels = int(icv.Uint8(f.MaxActiveLevels))
	}
	// Since GCC 14 the default device is chosen on first use.
	if controls.DefaultDevice == math.MinInt32 {
		controls.DefaultDevice = 0
	}
	if controls.Threads <= 0 {
		icv.Fail(f.Threads.Name, openmp.Inconsistent("it is no number of threads"))
	}
	return s.ShareControls(controls)
}

func (s *sample) schedule(icv layout.Cursor) ompd.Schedule {
	const monotonic = 1 << 31
	// These are the values of enum gomp_schedule_type.
	kinds := [...]string{"runtime", "static", "dynamic", "guided", "auto"}
	f := s.Fields.Controls
	value := icv.Uint32(f.Schedule)
	kind := int(value &^ monotonic)
	if kind >= len(kinds) {
		icv.Fail(f.Schedule.Name, openmp.Inconsistent("it is no schedule"))
		return ompd.Schedule{}
	}
	return ompd.Schedule{Kind: kinds[kind], Monotonic: value&monotonic != 0, Chunk: int(icv.Int32(f.Chunk))}
}

const globalMaxLevels = "gomp_max_active_levels_var"

// returnedBy reads the first variable that an exported function uses. A module that links libgomp.a may lack the
// function, but has the variable's name.
func (s *sample) returnedBy(function, variable string) (uint64, bool) {
	if symbol, ok := s.library.Module.Lookup(variable); ok && s.linkedIn {
		return arch.Load(s.Image, symbol.Address, int(symbol.Size))
	}
	return s.library.FirstGlobal(function).Value(s.Image)
}

func (s *sample) readSettings() {
	if levels, ok := s.returnedBy("omp_get_max_active_levels", globalMaxLevels); ok {
		s.globalMaxLevels = int(int32(levels))
	}
	if cancel, ok := s.returnedBy("omp_get_cancellation", "gomp_cancel_var"); ok {
		s.AddSetting("cancel-var", strconv.FormatBool(cancel != 0))
	}
	if priority, ok := s.returnedBy("omp_get_max_task_priority", "gomp_max_task_priority_var"); ok {
		s.AddSetting("max-task-priority-var", strconv.FormatUint(priority, 10))
	}
	if address, ok := s.returnedBy("omp_get_affinity_format", "gomp_affinity_format_var"); ok {
		const maxLength = 512
		if format := s.At(target.Address(address)).Text(maxLength); format != "" {
			s.AddSetting("affinity-format-var", format)
		}
	}
	s.ReadEnvironment(s.Image)
}
