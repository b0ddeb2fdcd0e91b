package inspect

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/proc/stack"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpicall"
	"github.com/rankscope/rankscope/internal/reader/omp/openmp"
	"github.com/rankscope/rankscope/pkg/snapshot"
)

// The answers are the same for all processes that have loaded the same files, so they are shared.
// Package image tells shared values apart by their types, which is why each answer has one of its own.
type (
	cancellation  snapshot.Abilities
	progressHook  bool
	pendingSends  bool
	otherRequests bool
	otherJobs     bool
)

// addAbilities records how the program could end a wait by itself. Its imports are the evidence.
func (s *sample) addAbilities() {
	// Only another thread can cancel.
	if s.countOwnThreads() > 1 {
		s.result.Abilities = snapshot.Abilities(image.SharedOrFound(s.image, findCancellation))
	}
	s.result.Abilities.HooksIntoProgress = bool(image.SharedOrFound(s.image, findProgressHook))
	if s.hasInferredCall() {
		s.result.Abilities.StartsSends = bool(image.SharedOrFound(s.image, findPendingSends))
		s.result.Abilities.StartsOtherRequests = bool(image.SharedOrFound(s.image, findOtherRequests))
		s.result.Abilities.JoinsOtherJobs = bool(image.SharedOrFound(s.image, findOtherJobs))
	}
	hasSleeper := s.hasSleeperOutsideMPI()
	s.result.Abilities.Kills = (s.result.MPI == nil || hasSleeper) && bool(image.SharedOrFound(s.image, findKilling))
	if hasSleeper {
		s.addInterruptions()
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

// findProgressHook counts only a name that it finds. A hook needs no free thread, so a mere doubt about one file
// would rule out every deadlock of the job.
func findProgressHook(img *image.Image) progressHook {
	hooks := []string{"MPIX_Async_start", "MPIX_Continue", "MPIX_Continueall", "opal_progress_register"}
	return progressHook(slices.ContainsFunc(programModules(img), func(module *image.Module) bool {
		file, err := module.File()
		return err == nil && (file.Needs(hooks...) || file.LooksUp(hooks...))
	}))
}

func findPendingSends(img *image.Image) pendingSends {
	return pendingSends(callsAnyOf(img,
		"MPI_Isend", "MPI_Issend", "MPI_Irsend", "MPI_Ibsend", "MPI_Bsend", "MPI_Start", "MPI_Put", "MPI_Accumulate"))
}

func findOtherRequests(img *image.Image) otherRequests {
	return otherRequests(callsAnyOf(img, "MPI_Grequest_start", "MPIX_Grequest_", "MPI_File_iread", "MPI_File_iwrite"))
}

func findOtherJobs(img *image.Image) otherJobs {
	return otherJobs(callsAnyOf(img,
		"MPI_Comm_spawn", "MPI_Comm_get_parent", "MPI_Comm_accept", "MPI_Comm_connect", "MPI_Comm_join"))
}

// callsAnyOf reports whether the program imports an MPI call that starts with one of some names, in any language.
func callsAnyOf(img *image.Image, names ...string) bool {
	var prefixes []string
	for _, name := range names {
		prefixes = append(prefixes, name, "P"+name, strings.ToLower(name), strings.ToUpper(name))
	}
	return slices.ContainsFunc(programModules(img), func(module *image.Module) bool {
		file, err := module.File()
		return canCall(module, names) || err == nil && file.Imports(prefixes...)
	})
}

// programModules leaves out the libraries of the system, MPI and OpenMP.
func programModules(img *image.Image) []*image.Module {
	return slices.DeleteFunc(slices.Clone(img.Modules()), func(module *image.Module) bool {
		isRuntime := stack.IsSystemLibrary(module) || mpicall.IsSupport(module) || openmp.IsRuntime(module)
		return isRuntime && !module.IsExecutable()
	})
}

// callersOf lists the program's modules that refer to a function by any of its names.
func callersOf(img *image.Image, names ...string) []*image.Module {
	return slices.DeleteFunc(programModules(img), func(module *image.Module) bool { return !canCall(module, names) })
}

func canCall(module *image.Module, names []string) bool {
	file, err := module.File()
	if err != nil {
		// What cannot be read may call anything.
		return true
	}
	// A library that wraps the function counts too: nothing shows that it only passes calls on.
	if file.Needs(names...) || file.MayLookUp(names...) {
		return true
	}
	return module.IsExecutable() && slices.ContainsFunc(names, func(name string) bool {
		_, isLinkedIn := module.Lookup(name)
		return isLinkedIn
	})
}
