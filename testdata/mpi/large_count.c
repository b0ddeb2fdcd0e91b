/* large_count CALL: rank 1 skips the MPI_Allreduce or MPI_Allreduce_c that the others wait in. */
#include <mpi.h>
#include <string.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int rank, sum = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank != 1 && strcmp(argv[1], "Allreduce_c") == 0)
    MPI_Allreduce_c(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  else if (rank != 1)
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return 0;
}
