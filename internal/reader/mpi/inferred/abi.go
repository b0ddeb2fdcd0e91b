package inferred

import (
	"github.com/rankscope/rankscope/internal/proc/dataflow"
	"github.com/rankscope/rankscope/internal/proc/image"
	"github.com/rankscope/rankscope/pkg/mpi"
)

// abi has the constants of an mpi.h that matter here. The zero value knows none.
type abi struct {
	handleSize int
	// world and fortranWorld are MPI_COMM_WORLD. They are known if world is not 0.
	world, fortranWorld uint64
	// nullProcess is MPI_PROC_NULL, or 0.
	nullProcess int32
}

const worldOfMPICH, standardWorld = 0x44000000, 0x101

// abiOf goes by the library's name and its exported symbols.
func abiOf(img *image.Image) abi {
	initialize, _ := img.Lookup("PMPI_Init")
	worldOfOpenMPI, _ := img.Lookup("ompi_mpi_comm_world")
	duplicator, _ := img.Lookup("MPIR_Dup_fn")
	switch {
	case initialize.Module != nil && initialize.Module.NameHasPrefix("libmpi_abi"):
		return abi{handleSize: dataflow.Pointer, world: standardWorld, fortranWorld: standardWorld, nullProcess: -3}
	case worldOfOpenMPI.Address != 0:
		return abi{handleSize: dataflow.Pointer, world: uint64(worldOfOpenMPI.Address), nullProcess: -2}
	case duplicator.Address != 0 || img.ClosedMPI() != nil:
		return abi{handleSize: dataflow.Int, world: worldOfMPICH, fortranWorld: worldOfMPICH, nullProcess: -1}
	default:
		return abi{handleSize: dataflow.Int}
	}
}

// isWorld gives 0 if the library's handles are not known.
func (a abi) isWorld(handle uint64, inFortran bool) mpi.Answer {
	world := a.world
	if inFortran {
		world = a.fortranWorld
	}
	switch {
	case a.world == 0:
		return 0
	case handle == world:
		return mpi.Yes
	default:
		return mpi.No
	}
}

func (a abi) isNullProcess(rank int32) bool { return a.nullProcess != 0 && rank == a.nullProcess }

// largestPredefined is the size of MPI_C_LONG_DOUBLE_COMPLEX.
const largestPredefined = 32

// sizeOf gives the bytes that an element of a predefined datatype has at most.
func (a abi) sizeOf(datatype uint64) (size int64, isPredefined bool) {
	const predefinedOfMPICH, firstStandard, lastStandard = 0x4c, 0x200, 0x2ff
	switch a.world {
	case worldOfMPICH:
		return int64(uint8(datatype >> 8)), datatype>>24 == predefinedOfMPICH
	case standardWorld:
		return largestPredefined, datatype >= firstStandard && datatype <= lastStandard
	default:
		return 0, false
	}
}
