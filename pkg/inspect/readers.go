package inspect

import (
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/internal/reader"
	"github.com/rankscope/rankscope/internal/reader/mpi/generic"
	"github.com/rankscope/rankscope/internal/reader/mpi/mpich"
	"github.com/rankscope/rankscope/internal/reader/mpi/openmpi"
	"github.com/rankscope/rankscope/internal/reader/omp/libgomp"
	"github.com/rankscope/rankscope/internal/reader/omp/libomp"
)

// mpiReaders lists the readers in the order in which they are tried.
func mpiReaders() []func(reader.Process) (reader.MPI, bool) {
	return []func(reader.Process) (reader.MPI, bool){openmpi.Open, mpich.Open, generic.Open}
}

// openMPReaders lists the readers that are offered each OpenMP runtime.
func openMPReaders() []func(reader.Process, *image.Module) (reader.OpenMP, bool) {
	return []func(reader.Process, *image.Module) (reader.OpenMP, bool){libomp.Open, libgomp.Open}
}
