package legalgen

import "slices"

// avoids reports whether a runtime has a fault or a gap of its own that would make a legal fragment fail.
func (g *generator) avoids(f fragment, s scope) bool {
	mpi := g.Platform.MPI
	switch f.name {
	case "file_open":
		// Without MPI_Init, MPICH's MPI_File_open returns at once, and so holds nobody.
		return mpi.MPICH && !g.start.Init
	case "cancelled_receives":
		// On a communicator of one rank, MPICH 4.0 can leave the thread in its wait after MPI_Cancel.
		return mpi.MPICH && !s.hasRanks(2)
	case "local_reduction":
		// Open MPI's MPI_Reduce_local goes through MPI_COMM_SELF, and dies of SIGSEGV without MPI_Init.
		return !mpi.MPICH && !g.start.Init
	case "buffered_at_finalize":
		// MVAPICH 4.1 can leave the sender in MPI_Finalize, emptying its buffer, when the others have gone on.
		return mpi.Is("mvapich")
	case "persistent":
		// In MPICH 4.0, an MPI_Ibarrier that follows the use of MPI_Scatter_init fails with "Invalid communicator".
		return mpi.Is("mpich-4.0.3") || mpi.Is("debian-mpich")
	case "partitioned":
		// conda-forge's MPICH 4.0.3 dies of SIGSEGV at the first such message. Open MPI 5.0 now and then
		// leaves both ranks in MPI_Wait after the last MPI_Pready.
		return mpi.Is("mpich-4.0.3") || !mpi.MPICH
	case "fence", "post_and_start", "contended_lock", "passive_target":
		// Over TCP and libfabric, Open MPI 4 has only osc/pt2pt, which refuses MPI_THREAD_MULTIPLE.
		hasOnlyMessages := slices.Contains(g.Env, overTCP) || mpi.Provider != ""
		return mpi.Major == 4 && hasOnlyMessages && g.start.Level == multiple
	default:
		return false
	}
}
