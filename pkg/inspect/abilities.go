package inspect

import (
	"bytes"
	"slices"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// The answers are the same for all processes that have loaded the same files. Each has a type to be shared under.
type (
	cancellation snapshot.Abilities
	progressHook bool
)

// addAbilities records how the program could end a wait by itself. Its imports are the evidence.
func (s *sample) addAbilities() {
	// Only another thread can cancel.
	if s.countOwnThreads() > 1 {
		s.result.Abilities = snapshot.Abilities(sharedOrFound(s.image, findCancellation))
	}
	s.result.Abilities.HooksIntoProgress = bool(sharedOrFound(s.image, findProgressHook))
}

func sharedOrFound[T cancellation | progressHook](img *image.Image, find func(*image.Image) T) T {
	known := image.Shared[T](img)
	if known == nil {
		known = new(find(img))
		image.Share(img, known)
	}
	return *known
}

func (s *sample) countOwnThreads() int {
	count := 0
	for i := range s.threads {
		if !s.threads[i].helper {
			count++
		}
	}
	return count
}

func findCancellation(img *image.Image) cancellation {
	requests := callersOf(img, "MPI_Cancel", "PMPI_Cancel",
		"mpi_cancel", "mpi_cancel_", "mpi_cancel__", "MPI_CANCEL", "mpi_cancel_f08_")
	requests = slices.DeleteFunc(requests, func(module *image.Module) bool {
		return mpicall.CancelsOnlyInUnusedBinding(img, module)
	})
	cancelsThreads := len(callersOf(img, "pthread_cancel")) > 0
	return cancellation{
		CancelsRequests: len(requests) > 0,
		CancelsThreads:  cancelsThreads,
		CancelsAnywhere: cancelsThreads && len(callersOf(img, "pthread_setcanceltype")) > 0,
	}
}

func findProgressHook(img *image.Image) progressHook {
	return len(callersOf(img, "MPIX_Async_start", "MPIX_Continue", "MPIX_Continueall", "opal_progress_register")) > 0
}

// callersOf lists the modules, other than the runtimes', that refer to a function by any of its names.
func callersOf(img *image.Image, names ...string) []*image.Module {
	var callers []*image.Module
	for _, module := range img.Modules() {
		if canCall(module, names) {
			callers = append(callers, module)
		}
	}
	return callers
}

func canCall(module *image.Module, names []string) bool {
	if module.IsExecutable() {
		return executableCanCall(module, names)
	}
	isRuntime := stack.IsSystemLibrary(module) || mpicall.IsSupport(module) || openmp.IsRuntime(module)
	return !isRuntime && libraryCanCall(module, names)
}

func libraryCanCall(module *image.Module, names []string) bool {
	file, err := module.File()
	if err != nil {
		// What cannot be read may call anything.
		return true
	}
	// A profiling library only passes on the calls that it gets.
	return file.Needs(names...) && !module.Exports(names...)
}

// executableCanCall also counts a function that is linked in, and a name that the program may give to dlsym.
func executableCanCall(module *image.Module, names []string) bool {
	file, err := module.File()
	if err != nil || file.Needs(names...) {
		return true
	}
	return slices.ContainsFunc(names, func(name string) bool {
		_, isLinkedIn := module.Lookup(name)
		mayLookUp := file.Needs("dlsym") && bytes.Contains(file.ReadOnlyData(), []byte(name+"\x00"))
		return isLinkedIn || mayLookUp
	})
}
