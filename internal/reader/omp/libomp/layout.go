package libomp

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/arch"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/layout"
	"github.com/rankscope/rankscope/pkg/ompd"
	"github.com/rankscope/rankscope/pkg/target"
)

var errNotStarted = errors.New("libomp has not started yet, so it has no layout to show")

func (r *runtime) resolveLayout() error {
	if r.Fields != nil && !r.canLearnQueues() {
		return nil
	}
	r.threadList = r.findThreadList()
	if list, err := r.Word(r.threadList); err == nil && list == 0 {
		return errNotStarted
	}
	r.debugVariables = r.findDebugVariables()
	published := r.publishedEntries()
	r.Bound = resolve.Bind(r.Process.Layouts, resolve.Need{
		Runtime:           Name,
		Declarations:      declarations(),
		Modules:           []*image.Module{r.library.Module},
		Derived:           r.derive(published).Entries,
		MeasuredIsCertain: true,
		Check:             func(table layout.Table) error { return r.check(table, published) },
	}, bindFields)
	switch {
	case r.Err == nil:
		return nil
	case r.debugVariables == nil:
		return fmt.Errorf("%w: this build of libomp has no table for debuggers, which LLVM has had since 13. "+
			"Its stacks can still be read", ompd.ErrUnsupported)
	default:
		return fmt.Errorf("%w: no layout fits this build of libomp (%w). Its stacks can still be read",
			ompd.ErrUnsupported, r.Err)
	}
}

func (r *runtime) findThreadList() target.Address {
	if r.linkedIn {
		symbol, _ := r.library.Module.Lookup("__kmp_threads")
		return symbol.Address
	}
	return r.library.FirstGlobal("omp_get_level").At
}

// canLearnQueues reports whether the first task has been deferred since the layout was made.
func (r *runtime) canLearnQueues() bool {
	return !r.Fields.TaskTeam.Queues.Present && r.findQueues(r.Fields) != 0
}

// derive places the fields that the runtime's table lacks beside those that it has.
func (r *runtime) derive(published map[string]layout.Entry) resolve.Builder {
	b := resolve.NewBuilder(declarations())
	if len(published) == 0 {
		return b
	}
	maps.Copy(b.Entries, published)
	assume(b)
	f := bindFields(layout.Table{Entries: b.Entries})
	if queues := r.findQueues(f); queues != 0 {
		b.Measured(f.TaskTeam.Queues.Name, queues)
		assumeTaskTeam(b, f)
	}
	if text, ok := r.findSourceText(); ok {
		b.Measured(f.Source.Text.Name, text)
	}
	return b
}

// findQueues returns where a task team points at its threads' queues, or 0 if no task was deferred yet.
func (r *runtime) findQueues(f *fields) int64 {
	for _, record := range r.threadRecords(r.At(r.threadList).Element(0)) {
		thread := r.At(record)
		taskTeam := thread.Pointer(f.Thread.TaskTeam)
		primary := thread.Follow(f.Thread.Team).Follow(f.Team.Threads).Element(0).Address()
		if taskTeam == 0 || primary == 0 {
			continue
		}
		for _, offset := range []int64{queuesSinceLLVM15, queuesUntilLLVM14} {
			firstQueue := r.At(taskTeam.Add(offset)).Element(0)
			if firstQueue.Pointer(f.Queue.Thread) == primary {
				return offset
			}
		}
	}
	return 0
}

// findSourceText measures ident_t in the one that the runtime passes on for GCC's code.
func (r *runtime) findSourceText() (offset int64, ok bool) {
	const (
		unknownSource = ";unknown;"
		maxOffset     = 4 * pointerSize
	)
	for _, ident := range r.objectsNamedBy("GOMP_barrier") {
		for offset := int64(0); offset <= maxOffset; offset += pointerSize {
			if strings.HasPrefix(r.At(ident.Add(offset)).Element(0).Text(len(unknownSource)), unknownSource) {
				return offset, true
			}
		}
	}
	return 0, false
}

// objectsNamedBy lists the static objects whose addresses an exported function takes.
func (r *runtime) objectsNamedBy(function string) []target.Address {
	var objects []target.Address
	for reference := range r.Analyser().References(r.library.Code(function)) {
		if reference.Kind == arch.AddressTaken {
			objects = append(objects, reference.Address)
		}
	}
	return objects
}

// check holds a layout against the runtime's table, its code, and a lock of its own.
func (r *runtime) check(table layout.Table, published map[string]layout.Entry) error {
	for name, own := range published {
		if table.Entries[name].Mask != own.Mask {
			return fmt.Errorf("%s differs from the runtime's own table", name)
		}
	}
	f := bindFields(table)
	// A program that calls none of OpenMP's routines does not link them.
	lacksRoutines := r.linkedIn && r.library.Code("omp_get_level").Size == 0
	for _, offset := range []int64{f.Thread.Team.Offset, f.Team.Level.Offset} {
		if !lacksRoutines && !r.library.UsesField("omp_get_level", offset) {
			return errors.New("omp_get_level does not read the team and its level at those offsets")
		}
	}
	if _, ok := r.threadCount(); !ok {
		return errors.New("its count of threads cannot be found")
	}
	if err := checkAlignment(f); err != nil {
		return err
	}
	return r.checkAtomicLock(f)
}

// checkAlignment tests what kmp.h aligns to cache lines in every build.
func checkAlignment(f *fields) error {
	for _, aligned := range []struct {
		name  string
		value int64
	}{
		{name: f.Thread.Barriers.Name, value: f.Thread.Barriers.Offset},
		{name: f.Thread.NextWaiting.Name, value: f.Thread.NextWaiting.Offset},
		{name: f.ThreadBarrier.Whole.Name, value: f.ThreadBarrier.Whole.Size},
		{name: f.ThreadBarrier.Arrived.Name, value: f.ThreadBarrier.Arrived.Offset},
		{name: f.TeamBarrier.Whole.Name, value: f.TeamBarrier.Whole.Size},
		{name: f.TeamBarrier.Arrived.Name, value: f.TeamBarrier.Arrived.Offset},
		{name: f.Queue.Whole.Name, value: f.Queue.Whole.Size},
	} {
		if aligned.value%cacheLine != 0 {
			return fmt.Errorf("%s is not aligned to a cache line", aligned.name)
		}
	}
	return nil
}

// checkAtomicLock reads the queuing lock that the runtime keeps for atomic constructs.
// That is known by its first word, which holds its own address once it is set up.
func (r *runtime) checkAtomicLock(f *fields) error {
	const notNestable = -1
	for _, address := range r.objectsNamedBy("GOMP_atomic_start") {
		lock := r.At(address)
		if lock.Element(0).Address() != address {
			continue
		}
		if lock.Pointer(f.Lock.Self) != address {
			return fmt.Errorf("%s of the atomic lock is not its own address", f.Lock.Self.Name)
		}
		if lock.Int32(f.Lock.Depth) != notNestable {
			return fmt.Errorf("%s of the atomic lock is not %d", f.Lock.Depth.Name, notNestable)
		}
	}
	return nil
}
