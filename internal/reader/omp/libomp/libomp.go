// Package libomp reads LLVM's OpenMP runtime, from release 13 on, through the
// table of offsets that it fills for debuggers whatever OMP_DEBUG says.
package libomp

import (
	"errors"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

//go:generate go run github.com/rankscope/rankscope/internal/dev/fieldgen

// Name is the reader's name in layout tables.
const Name = "libomp"

// runtime is what is known of one process's libomp from stop to stop.
type runtime struct {
	reader.Process
	resolve.Bound[fields]
	library openmp.Library
	stacks  *openmp.Stacks
	// linkedIn says that the module is a program with only those parts of libomp.a that it needs, and their names.
	linkedIn bool
	// threadList is the address of __kmp_threads.
	threadList target.Address
	// lockTable is that of __kmp_i_lock_table, once it is found.
	lockTable target.Address
	// debugVariables has the addresses of the variables for debuggers. It is nil for a build without them.
	debugVariables map[string]target.Address
}

// Open returns a reader if a module is libomp, under whichever name, or has it linked in.
func Open(process reader.Process, module *image.Module) (reader.OpenMP, bool) {
	isLibomp := module.Exports("__kmpc_fork_call") && module.Exports("kmp_set_blocktime")
	linkedIn := openmp.LinksLibomp(module)
	if !isLibomp && !linkedIn {
		return nil, false
	}
	r := &runtime{
		Process:  process,
		library:  openmp.Library{Image: process.Image, Module: module},
		stacks:   openmp.NewStacks(process.Image, module),
		linkedIn: linkedIn,
	}
	r.stacks.Source = r.source
	return r, true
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
	traces   []stack.Trace
	threads  []*thread
	byGTID   map[int32]*thread
	byRecord map[target.Address]*thread
	// shownLocks has the address by which each of the runtime's locks is shown.
	shownLocks map[target.Address]target.Address
	// indirectLocks is nil until the tables of locks are needed.
	indirectLocks []lockTable
	// teams has the innermost region of each team.
	teams map[target.Address]*ompd.Region
	tasks map[target.Address]*ompd.Task
	// dependWaits has, by the address of a node on a waiter's stack, the tasks that the node depends on.
	dependWaits map[target.Address][]ompd.TaskID
	// taskTeams has the records in which the runtime keeps each region's queues.
	taskTeams map[ompd.RegionID][]target.Address
	// distributed has the distributed barrier, or 0, of each region that has been searched for one.
	distributed map[ompd.RegionID]target.Address
}

type thread struct {
	*ompd.Thread
	// record is the thread's kmp_info_t.
	record target.Address
	// gtid is the runtime's global thread id, which is unique in the process.
	gtid     int32
	frames   []stack.Frame
	segments []openmp.Segment
	syscall  arch.Syscall
	// wholeStack says that no outer frames are missing.
	wholeStack bool
	// showsWhatRuns says that the stack tells the runtime's code from the program's.
	showsWhatRuns bool
}

// byTag finds a thread as locks and tasks name it: by its gtid plus one, so that 0 is none.
func (s *sample) byTag(tag int32) *thread { return s.byGTID[tag-1] }

func (r *runtime) Read() *openmp.State {
	state := &openmp.State{Info: ompd.Info{Implementation: Name, Version: r.library.Version("OMP API version: ")}}
	err := r.resolveLayout()
	if errors.Is(err, errNotStarted) {
		return state
	}
	if err != nil {
		state.Fail(err)
		return state
	}
	// Without threads there are no stacks, and so no waits, but the rest can be read.
	traces, _ := r.Traces()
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
		runtime:     r,
		State:       state,
		traces:      traces,
		byGTID:      map[int32]*thread{},
		byRecord:    map[target.Address]*thread{},
		shownLocks:  map[target.Address]target.Address{},
		teams:       map[target.Address]*ompd.Region{},
		tasks:       map[target.Address]*ompd.Task{},
		dependWaits: map[target.Address][]ompd.TaskID{},
		distributed: map[ompd.RegionID]target.Address{},
	}
}
