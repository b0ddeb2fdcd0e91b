// Package libgomp reads GCC's OpenMP runtime, 9 to 16. It has no support for
// debuggers, so all is reached from each thread's thread-local record.
package libgomp

import (
	"errors"
	"fmt"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "libgomp"

type runtime struct {
	reader.Process
	module *image.Module
	stacks *openmp.Stacks
	statics
	fields    *fields
	resolved  resolve.Resolved
	layoutErr error
}

// Open returns a reader if a module is libgomp.
func Open(process reader.Process, module *image.Module) (reader.OpenMP, bool) {
	if !module.Exports("GOMP_parallel_start") || !module.Exports("acc_get_num_devices") {
		return nil, false
	}
	return &runtime{Process: process, module: module, stacks: openmp.NewStacks(process.Image, module)}, true
}

func (r *runtime) Refresh() {}

func (r *runtime) resolveLayout() error {
	if r.fields != nil {
		return nil
	}
	r.statics = r.findStatics()
	r.stacks.TeamEnd = r.teamEnd
	derived := r.derive()
	r.resolved, r.layoutErr = r.Process.Layouts.Resolve(resolve.Need{
		Runtime: Name, Declarations: declarations(), Modules: []*image.Module{r.module}, Derived: derived,
		Check: func(table layout.Table) error {
			return r.check(bindFields(table), bindFields(layout.Table{Entries: derived}))
		},
	})
	if r.layoutErr != nil {
		r.layoutErr = fmt.Errorf("%w: no layout fits this build of libgomp (%w). Its stacks can still be read", ompd.ErrUnsupported, r.layoutErr)
		return r.layoutErr
	}
	r.fields = bindFields(r.resolved.Entries())
	return nil
}

// check holds a layout against the library's own code. Teams and tasks may not
// exist yet, so each is checked when it is read.
func (r *runtime) check(f, shown *fields) error {
	if r.threadOffset >= 0 || r.globalControls == 0 || !shown.Thread.Task.Present {
		return errors.New("it does not keep its threads in static thread-local storage")
	}
	for _, pair := range [][2]layout.Entry{
		{f.Thread.State.Entry, shown.Thread.State.Entry}, {f.Thread.Task.Entry, shown.Thread.Task.Entry},
		{f.State.Number.Entry, shown.State.Number.Entry}, {f.State.Level.Entry, shown.State.Level.Entry},
		{f.State.ActiveLevel.Entry, shown.State.ActiveLevel.Entry}, {f.Task.Final.Entry, shown.Task.Final.Entry},
	} {
		if pair[0].Offset != pair[1].Offset {
			return fmt.Errorf("its code has a member at offset %d, not %d", pair[1].Offset, pair[0].Offset)
		}
	}
	for _, inst := range r.code("omp_get_max_threads") {
		mem, _ := inst.Memory()
		if immediate, _ := inst.Immediate(); mem.Disp == f.Task.Controls.Offset || immediate == f.Task.Controls.Offset {
			return nil
		}
	}
	return fmt.Errorf("its code does not have %s at offset %d", f.Task.Controls.Name, f.Task.Controls.Offset)
}

func (r *runtime) Layouts() ([]resolve.Resolved, error) {
	err := r.resolveLayout()
	return []resolve.Resolved{r.resolved}, err
}

func (r *runtime) at(address target.Address) layout.Cursor { return layout.At(r.Image, address) }

// look is one reading.
type look struct {
	*runtime
	*openmp.State
	traces  []stack.Trace
	threads []*thread
	teams   map[target.Address]*ompd.Region
	tasks   map[target.Address]*ompd.Task
	groups  map[target.Address]bool
	// globalMaxLevels serves releases whose tasks lack that variable.
	globalMaxLevels int
}

type thread struct {
	*ompd.Thread
	record target.Address
	trace  stack.Trace
	visits []openmp.Visit
	// word is what the thread sleeps or spins on inside the runtime, or 0.
	word target.Address
}

func (r *runtime) Read() *openmp.State {
	l := &look{
		runtime: r, State: &openmp.State{Info: ompd.Info{Implementation: Name, Version: openmp.Version(r.module, "_OPENMP = ")}},
		teams: map[target.Address]*ompd.Region{}, tasks: map[target.Address]*ompd.Task{}, groups: map[target.Address]bool{},
	}
	if l.Err = r.resolveLayout(); l.Err != nil {
		return l.State
	}
	l.readSettings()
	var err error
	if l.traces, err = r.Traces(); err != nil {
		l.Fail(fmt.Errorf("%w: libgomp is reached through its threads, and %w", ompd.ErrUnsupported, err))
	}
	l.readThreads()
	l.readTasks()
	l.readWaits()
	l.Finish()
	return l.State
}
