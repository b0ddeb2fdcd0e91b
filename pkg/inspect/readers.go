package inspect

import (
	"github.com/rankscope/rankscope/internal/runtime"
	"github.com/rankscope/rankscope/internal/runtime/openmpi"
)

// mpiReaders lists the readers in the order in which they are tried.
func mpiReaders() []func(runtime.Process) (runtime.MPI, bool) {
	return []func(runtime.Process) (runtime.MPI, bool){openmpi.Open}
}
