package inspect

import (
	"github.com/rankscope/rankscope/internal/image"
	"github.com/rankscope/rankscope/internal/runtime"
	"github.com/rankscope/rankscope/internal/runtime/libgomp"
	"github.com/rankscope/rankscope/internal/runtime/libomp"
	"github.com/rankscope/rankscope/internal/runtime/mpich"
	"github.com/rankscope/rankscope/internal/runtime/openmpi"
	"github.com/rankscope/rankscope/internal/runtime/othermpi"
)

// mpiReaders lists the readers in the order in which they are tried.
func mpiReaders() []func(runtime.Process) (runtime.MPI, bool) {
	return []func(runtime.Process) (runtime.MPI, bool){openmpi.Open, mpich.Open, othermpi.Open}
}

// openMPReaders lists the readers that are offered each OpenMP runtime.
func openMPReaders() []func(runtime.Process, *image.Module) (runtime.OpenMP, bool) {
	return []func(runtime.Process, *image.Module) (runtime.OpenMP, bool){libomp.Open, libgomp.Open}
}
