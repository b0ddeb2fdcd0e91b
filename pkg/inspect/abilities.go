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

// addAbilities records how the program could end a wait by itself. Its imports are the evidence.
func (s *sample) addAbilities() {
	abilities := image.Shared[snapshot.Abilities](s.image)
	if abilities == nil {
		abilities = findAbilities(s.image)
		image.Share(s.image, abilities)
	}
	s.result.Abilities = *abilities
	// Only another thread can cancel. A release that does not know of these abilities refuses a file that has them.
	if s.countOwnThreads() < 2 {
		s.result.Abilities = snapshot.Abilities{HooksIntoProgress: abilities.HooksIntoProgress}
	}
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

func findAbilities(img *image.Image) *snapshot.Abilities {
	cancelsThreads := programCanCall(img, "pthread_cancel")
	return &snapshot.Abilities{
		CancelsRequests: programCanCall(img, "MPI_Cancel", "PMPI_Cancel",
			"mpi_cancel", "mpi_cancel_", "mpi_cancel__", "MPI_CANCEL", "mpi_cancel_f08_"),
		CancelsThreads:  cancelsThreads,
		CancelsAnywhere: cancelsThreads && programCanCall(img, "pthread_setcanceltype"),
		HooksIntoProgress: programCanCall(img, "MPIX_Async_start", "MPIX_Continue", "MPIX_Continueall",
			"opal_progress_register"),
	}
}

// programCanCall reports whether any code but the runtimes' refers to a function, by any of its names.
func programCanCall(img *image.Image, names ...string) bool {
	return slices.ContainsFunc(img.Modules(), func(module *image.Module) bool {
		isRuntime := stack.IsSystemLibrary(module) || mpicall.IsSupport(module) || openmp.IsRuntime(module)
		if module.IsExecutable() {
			return executableCanCall(module, names)
		}
		return !isRuntime && libraryCanCall(module, names)
	})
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
