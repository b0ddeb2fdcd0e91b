// Package libgomp reads GCC's OpenMP runtime, 9 to 16. It has no support for
// debuggers, so all is reached from each thread's thread-local record.
package libgomp

import (
	"fmt"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "libgomp"

// runtime is what is known of one process's libgomp from stop to stop.
type runtime struct {
	reader.Process
	resolve.Bound[fields]
	library openmp.Library
	stacks  *openmp.Stacks
	statics statics
	// linkedIn says that the module has only those parts of libgomp.a that it needs, and names for all of them.
	linkedIn bool
}

// Open returns a reader if a module is libgomp, or has it linked in.
func Open(process reader.Process, module *image.Module) (reader.OpenMP, bool) {
	isLibgomp := module.Exports("GOMP_parallel_start") && module.Exports("acc_get_num_devices")
	linkedIn := openmp.LinksLibgomp(module)
	if !isLibgomp && !linkedIn {
		return nil, false
	}
	return &runtime{
		Process:  process,
		library:  openmp.Library{Image: process.Image, Module: module},
		stacks:   openmp.NewStacks(process.Image, module),
		linkedIn: linkedIn,
	}, true
}

func (r *runtime) Refresh() {}

func (r *runtime) Layouts() ([]resolve.Resolved, error) {
	err := r.resolveLayout()
	return []resolve.Resolved{r.Resolved}, err
}

// sample is one reading of the runtime.
type sample struct {
	*runtime
	*openmp.State
	traces  []stack.Trace
	threads []*thread
	// teams and tasks have what has been read, by the address of the runtime's record.
	teams      map[target.Address]*ompd.Region
	tasks      map[target.Address]*ompd.Task
	taskgroups reader.Visited
	// globalMaxLevels serves releases whose tasks lack that variable.
	globalMaxLevels int
}

type thread struct {
	*ompd.Thread
	// record is the thread's gomp_thread.
	record   target.Address
	trace    stack.Trace
	segments []openmp.Segment
	// awaited is the word that the thread sleeps or spins on inside the runtime, or 0.
	awaited target.Address
}

func (t *thread) runsApplication() bool { return openmp.CurrentSegment(t.segments) == nil }

// runsRuntime reports whether a thread is in the runtime, and not at a wait.
func (t *thread) runsRuntime() bool { return !t.runsApplication() && t.awaited == 0 }

func (r *runtime) Read() *openmp.State {
	state := &openmp.State{Info: ompd.Info{Implementation: Name, Version: r.library.Version("_OPENMP = ")}}
	if err := r.resolveLayout(); err != nil {
		state.Fail(err)
		return state
	}
	traces, err := r.Traces()
	if err != nil {
		state.Fail(fmt.Errorf("%w: libgomp is reached through its threads, and %w", ompd.ErrUnsupported, err))
	}
	s := newSample(r, state, traces)
	s.readSettings()
	s.readThreads()
	s.readTasks()
	s.readWaits()
	s.stacks.NoteTaskConstructs(state, traces)
	state.Finish()
	return state
}

func newSample(r *runtime, state *openmp.State, traces []stack.Trace) *sample {
	return &sample{
		runtime:    r,
		State:      state,
		traces:     traces,
		teams:      map[target.Address]*ompd.Region{},
		tasks:      map[target.Address]*ompd.Task{},
		taskgroups: reader.Visited{},
	}
}
