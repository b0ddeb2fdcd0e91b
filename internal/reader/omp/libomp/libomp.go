// Package libomp reads LLVM's OpenMP runtime, from release 13 on, through the
// table of offsets that it fills for debuggers whatever OMP_DEBUG says.
package libomp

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
const Name = "libomp"

type runtime struct {
	reader.Process
	module *image.Module
	stacks *openmp.Stacks
	// threadList is the address of __kmp_threads, and lockTable that of __kmp_i_lock_table once it is found.
	threadList, lockTable target.Address
	table                 map[string]target.Address
	fields                *fields
	resolved              resolve.Resolved
	layoutErr             error
}

// Open returns a reader if a module is libomp, under whichever name.
func Open(process reader.Process, module *image.Module) (reader.OpenMP, bool) {
	if !module.Exports("__kmpc_fork_call") || !module.Exports("kmp_set_blocktime") {
		return nil, false
	}
	r := &runtime{Process: process, module: module, stacks: openmp.NewStacks(process.Image, module)}
	r.stacks.Source = r.source
	return r, true
}

func (r *runtime) Refresh() {}

func (r *runtime) at(address target.Address) layout.Cursor { return layout.At(r.Image, address) }

var errNotStarted = errors.New("libomp has not started yet, so it has no layout to show")

func (r *runtime) resolveLayout() error {
	if r.fields != nil && (r.fields.TaskTeam.Queues.Present || r.findQueues(r.fields) == 0) {
		return nil
	}
	if globals := openmp.Globals(r.Image, r.module, "omp_get_level"); len(globals) > 0 {
		r.threadList = globals[0].At
	}
	if list, err := r.Word(r.threadList); err == nil && list == 0 {
		return errNotStarted
	}
	r.table = r.findTable()
	derived := r.derive()
	r.resolved, r.layoutErr = r.Process.Layouts.Resolve(resolve.Need{
		Runtime: Name, Declarations: declarations(), Modules: []*image.Module{r.module}, Derived: derived,
		Check: func(table layout.Table) error { return r.check(table, derived) },
	})
	switch r.fields = nil; {
	case r.layoutErr == nil:
		r.fields = bindFields(r.resolved.Entries())
	case r.table == nil:
		r.layoutErr = fmt.Errorf("%w: this build of libomp has no table for debuggers, which LLVM has had since 13. Its stacks can still be read", ompd.ErrUnsupported)
	default:
		r.layoutErr = fmt.Errorf("%w: no layout fits this build of libomp (%w). Its stacks can still be read", ompd.ErrUnsupported, r.layoutErr)
	}
	return r.layoutErr
}

// check holds a layout against the runtime's table, its code, and its first thread.
func (r *runtime) check(table layout.Table, derived map[string]layout.Entry) error {
	for name, own := range derived {
		if entry := table.Entries[name]; own.Source == layout.FromRuntime && (entry.Offset != own.Offset || entry.Size != own.Size || entry.Mask != own.Mask) {
			return fmt.Errorf("%s differs from the runtime's own table", name)
		}
	}
	f := bindFields(table)
	if !openmp.UsesOffsets(r.Image, r.module, "omp_get_level", f.Thread.Team.Offset, f.Team.Level.Offset) {
		return errors.New("omp_get_level does not read the team and its level at those offsets")
	}
	if _, ok := r.threadCount(); !ok {
		return errors.New("its count of threads cannot be found")
	}
	return nil
}

func (r *runtime) Layouts() ([]resolve.Resolved, error) {
	err := r.resolveLayout()
	return []resolve.Resolved{r.resolved}, err
}

// look is one reading.
type look struct {
	*runtime
	*openmp.State
	traces   []stack.Trace
	threads  []*thread
	byGlobal map[int32]*thread
	byRecord map[target.Address]*thread
	// locks has the address by which each of the runtime's locks is shown.
	locks map[target.Address]target.Address
	// teams has the innermost region of each team.
	teams map[target.Address]*ompd.Region
	tasks map[target.Address]*ompd.Task
	// waitedFor has, by the address of a node on a waiter's stack, the tasks that the node depends on.
	waitedFor map[target.Address][]ompd.TaskID
}

type thread struct {
	*ompd.Thread
	record target.Address
	// global is the runtime's own id, which is unique in the process.
	global int32
	frames []stack.Frame
	visits []openmp.Visit
}

func (r *runtime) Read() *openmp.State {
	l := &look{
		runtime: r, State: &openmp.State{Info: ompd.Info{Implementation: Name, Version: openmp.Version(r.module, "OMP API version: ")}},
		byGlobal: map[int32]*thread{}, teams: map[target.Address]*ompd.Region{}, tasks: map[target.Address]*ompd.Task{},
		waitedFor: map[target.Address][]ompd.TaskID{}, byRecord: map[target.Address]*thread{}, locks: map[target.Address]target.Address{},
	}
	if err := r.resolveLayout(); err != nil {
		if !errors.Is(err, errNotStarted) {
			l.Err = err
		}
		return l.State
	}
	// Without threads there are no stacks, and so no waits, but the rest can be read.
	l.traces, _ = r.Traces()
	l.readSettings()
	l.readThreads()
	l.readTasks()
	l.readWaits()
	l.Finish()
	return l.State
}
