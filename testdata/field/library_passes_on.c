/* Each rank calls a library whose frames tail calls have erased, so only the call instruction names it.
   Rank 1 sums while the others synchronise. */
#include <mpi.h>

#ifdef LIBRARY
static int count;

__attribute__((noinline)) static void fence(void) { MPI_Barrier(MPI_COMM_WORLD); }

void grid_sync(void) {
  count++;
  fence();
}

void grid_sum(void) { MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); }
#else
#include "ready.h"

void grid_sync(void);
void grid_sum(void);

int main(int argc, char **argv) {
  int rank;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  if (rank == 1) {
    grid_sum();
  } else {
    grid_sync();
  }
  return MPI_Finalize();
}
#endif
