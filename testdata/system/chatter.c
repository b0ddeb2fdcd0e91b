/* Rank 1 prints without end once the file "start" exists. Rank 0 waits in a barrier. */
#include <mpi.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  while (rank == 1 && access("start", F_OK) != 0)
    usleep(1000);
  while (rank == 1)
    puts("one more line");
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Finalize();
}
