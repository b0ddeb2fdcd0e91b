// Package runtimes lists the readers of MPI and of its transports, and knows every
// runtime by its name. Package omp has the list of OpenMP's.
package runtimes

import (
	"slices"
	"strings"

	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/generic"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/internal/reader/mpi/openmpi"
	"github.com/rankscope/rankscope/internal/reader/omp"
	"github.com/rankscope/rankscope/internal/reader/pthread"
	"github.com/rankscope/rankscope/internal/reader/python"
	"github.com/rankscope/rankscope/internal/reader/transport/ofi"
	"github.com/rankscope/rankscope/internal/reader/transport/ucx"
)

// FindMPI gives the first reader that takes the process's MPI library, or nil.
func FindMPI(process reader.Process) reader.MPI {
	// A closed library must not get to MPICH's reader. The generic one takes any MPI, so it comes last.
	readers := []func(reader.Process) (reader.MPI, bool){generic.OpenClosed, openmpi.Open, mpich.Open, generic.Open}
	for _, open := range readers {
		if opened, ok := open(process); ok {
			return opened
		}
	}
	return nil
}

// LayoutNames lists the runtimes that a layout table can be for.
func LayoutNames() []string {
	return slices.Concat([]string{openmpi.Name, mpich.Name, ucx.Name, ofi.Name}, omp.Names(), commonLayouts())
}

// commonLayouts are those that any process may have, a wrapper script too.
func commonLayouts() []string { return []string{python.Name, pthread.Name} }

// IsParallel reports whether a layout is of MPI, one of its transports, or OpenMP.
func IsParallel(layoutName string) bool { return !slices.Contains(commonLayouts(), layoutName) }

// IsNamedLikeMPI goes by a file's name alone, for one that has not been opened or cannot be.
func IsNamedLikeMPI(fileName string) bool {
	if !strings.HasPrefix(fileName, "libmpi") {
		return false
	}
	// Python's wheels put a dash and a hash after the name.
	isOpen := hasAnyPrefix(fileName, "libmpi.", "libmpi-", "libmpich.", "libmpich-", "libmpi_abi.", "libmpi_abi-")
	return isOpen || image.ClosedMPINamed(fileName) != ""
}

// IsNamedLikeOpenMP is [IsNamedLikeMPI] for OpenMP.
func IsNamedLikeOpenMP(fileName string) bool {
	return hasAnyPrefix(fileName, "libgomp", "libomp.", "libiomp5")
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// TextsOfMPI give away a library that is linked into a stripped program.
func TextsOfMPI() []string { return []string{"MPIR_CVAR_", "OMPI_MCA_"} }
