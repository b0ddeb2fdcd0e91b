/* Legal. Rank 0 enters MPI_Finalize with a large send still pending. Rank 1 receives it after a word from slow rank 2. */
#include <mpi.h>
#include "ready.h"

static int large[1 << 18];

int main(int argc, char **argv) {
  int rank, word = 0, count = sizeof large / sizeof *large;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 0) {
    MPI_Isend(large, count, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
  } else if (rank == 1) {
    MPI_Recv(&word, 1, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(large, count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    long_work();
    MPI_Send(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  }
  MPI_Finalize();
}
