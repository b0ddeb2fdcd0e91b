/* Rank 0 is slow until its input ends. Then the job finishes. */
#include <mpi.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  while (rank == 0 && getchar() != EOF) continue;
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
