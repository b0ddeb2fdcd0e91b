package openmpi

import "github.com/rankscope/rankscope/pkg/mpi"

// meetsThroughLauncher recognises the calls in which ranks wait for each other through PMIx, without any request.
func (r *library) meetsThroughLauncher(call string) bool {
	switch call {
	case "MPI_Session_init", "MPI_Session_finalize", "MPI_Comm_create_from_group", "MPI_Intercomm_create_from_groups":
		return true
	case "MPI_Finalize":
		// The diagnosis knows this wait, unless an open session keeps the process running.
		state, _ := r.globalInt(stateSymbol)
		return state == mpiFinalizePastCallbacks && r.phase() == mpi.Running
	default:
		return false
	}
}

// awaitUnseen makes a call wait for other ranks, in a way that can always still end.
func awaitUnseen(call *mpi.Call) {
	call.State = mpi.CallWaiting
	call.Awaits = mpi.Awaited{Others: 1, Remote: 1}
}
