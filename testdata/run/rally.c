/* Healthy. Two ranks pass one word back and forth until a file named "go" exists. */
#include <mpi.h>
#include <unistd.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int rank, stop = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  for (long round = 1; !stop; round++) {
    if (rank == 0) {
      stop = round % 16 == 0 && access("go", F_OK) == 0;
      MPI_Send(&stop, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
      MPI_Recv(&stop, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
      MPI_Recv(&stop, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Send(&stop, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
  }
  return MPI_Finalize();
}
