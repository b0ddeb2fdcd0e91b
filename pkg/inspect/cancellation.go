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

// addCancellation records by which means one thread could end another's wait. A lone thread needs none.
func (s *sample) addCancellation() {
	ownThreads := 0
	for i := range s.threads {
		if !s.threads[i].helper {
			ownThreads++
		}
	}
	if ownThreads < 2 {
		return
	}
	means := image.Shared[snapshot.Cancellation](s.image)
	if means == nil {
		means = findCancellation(s.image)
		image.Share(s.image, means)
	}
	s.result.Cancels = *means
}

func findCancellation(img *image.Image) *snapshot.Cancellation {
	cancelsThreads := programCanCall(img, "pthread_cancel")
	return &snapshot.Cancellation{
		Requests: programCanCall(img, "MPI_Cancel", "PMPI_Cancel",
			"mpi_cancel", "mpi_cancel_", "mpi_cancel__", "MPI_CANCEL", "mpi_cancel_f08_"),
		Threads:      cancelsThreads,
		Asynchronous: cancelsThreads && programCanCall(img, "pthread_setcanceltype"),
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
