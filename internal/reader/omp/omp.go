// Package omp finds the OpenMP runtimes of a process. It is the only place that lists their readers.
package omp

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/rankscope/rankscope/internal/layouts/resolve"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/omp/libgomp"
	"github.com/rankscope/rankscope/internal/reader/omp/libomp"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/ompd"
)

// runtime is one implementation of OpenMP.
type runtime struct {
	// name is that of its layout tables.
	name string
	// open returns a reader if a module is this runtime.
	open func(reader.Process, *image.Module) (reader.OpenMP, bool)
	// function is one that a program defines if the runtime is linked into it.
	function string
	// text gives the runtime away among the constants of a stripped program.
	text string
}

// runtimes lists the implementations in the order in which a module is offered to them.
func runtimes() []runtime {
	return []runtime{
		{name: libomp.Name, open: libomp.Open, function: "__kmpc_fork_call", text: "KMP_BLOCKTIME\x00KMP_"},
		{name: libgomp.Name, open: libgomp.Open, function: "GOMP_parallel", text: "\nlibgomp: "},
	}
}

// Names lists the runtimes as layout tables name them.
func Names() []string {
	var names []string
	for _, known := range runtimes() {
		names = append(names, known.name)
	}
	return names
}

// Find returns a reader for each OpenMP runtime of a process, also for those that cannot be read.
func Find(process reader.Process) []reader.OpenMP {
	var readers []reader.OpenMP
	for _, module := range process.Modules() {
		switch {
		case openmp.IsRuntime(module):
			readers = append(readers, open(process, module))
		case !holdsRuntime(module):
			continue
		case openmp.LinksRuntime(module):
			readers = append(readers, open(process, module))
		default:
			readers = append(readers, unsupported{name: module.Name(), reason: whyNotLinkedIn(module)})
		}
	}
	return readers
}

func holdsRuntime(module *image.Module) bool {
	file, err := module.File()
	// libgomp imports this function, and few other libraries do. Asking for it first spares reading every library's
	// symbols.
	if err != nil || !module.IsExecutable() && !file.Needs("pthread_attr_setaffinity_np") {
		return false
	}
	return slices.ContainsFunc(runtimes(), func(known runtime) bool {
		_, defined := module.Lookup(known.function)
		return defined || file.Stripped() && bytes.Contains(file.ReadOnlyData(), []byte(known.text))
	})
}

func whyNotLinkedIn(module *image.Module) string {
	if _, isLibomp := module.Lookup("__kmpc_fork_call"); isLibomp && !module.IsExecutable() {
		return "its OpenMP runtime is linked statically into a library, and only GCC's libgomp can be read then"
	}
	return "its OpenMP runtime is linked statically into " + module.Name() + ", which is stripped"
}

func open(process reader.Process, module *image.Module) reader.OpenMP {
	for _, known := range runtimes() {
		if opened, ok := known.open(process, module); ok {
			return opened
		}
	}
	return unsupported{
		name:   module.Name(),
		reason: "its OpenMP runtime, " + module.Name() + ", is neither LLVM's libomp nor GCC's libgomp",
	}
}

// ReadBusiest reads the runtime that has the most threads at work, or gives nil if there is none.
// A process can have several: Python packages often bring one each.
func ReadBusiest(readers []reader.OpenMP) *openmp.State {
	if len(readers) == 0 {
		return nil
	}
	var states []*openmp.State
	for _, opened := range readers {
		states = append(states, opened.Read())
	}
	slices.SortStableFunc(states, func(a, b *openmp.State) int {
		return cmp.Or(cmp.Compare(len(b.Regions), len(a.Regions)), cmp.Compare(len(b.Threads), len(a.Threads)))
	})
	busiest := states[0]
	if len(states) > 1 && states[1].Info.Started {
		busiest.Fail(fmt.Errorf("%w: the process also uses a second runtime, %s, whose threads are not shown",
			ompd.ErrUnsupported, states[1].Info.Implementation))
	}
	return busiest
}

// unsupported stands for a runtime that no reader takes.
type unsupported struct {
	name   string
	reason string
}

func (unsupported) Refresh() {}

func (unsupported) Layouts() ([]resolve.Resolved, error) { return nil, nil }

func (u unsupported) Read() *openmp.State {
	return &openmp.State{
		Info: ompd.Info{Implementation: u.name},
		Err:  fmt.Errorf("%w: %s. Its stacks can still be read", ompd.ErrUnsupported, u.reason),
	}
}
