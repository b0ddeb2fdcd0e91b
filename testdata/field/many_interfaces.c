/* A deadlock. Two ranks each receive from the other, on a communicator that has a virtual interface of its own if
   MPIR_CVAR_CH4_NUM_VCIS allows. */
#include <mpi.h>

#include "ready.h"

int main(int argc, char **argv) {
  int rank, word, provided;
  MPI_Comm comm;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  ready(rank);
  MPI_Recv(&word, 1, MPI_INT, 1 - rank, 6, comm, MPI_STATUS_IGNORE);
  MPI_Finalize();
}
