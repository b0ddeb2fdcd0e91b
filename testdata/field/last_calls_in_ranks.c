/* Two tail calls from the end of a region lead rank 0 into MPI_Barrier, and one thread of rank 1 to a barrier. */
#include <mpi.h>
#include <omp.h>

#include "ready.h"

int rank, value;

__attribute__((noinline)) void synchronize(void) {
  ready(rank);
  MPI_Barrier(MPI_COMM_WORLD);
}

__attribute__((noinline)) void meet(void) {
  ready(rank);
#pragma omp barrier
}

__attribute__((noinline)) void finish(void) {
  value++;
  if (rank == 0) synchronize();
  else meet();
}

int main(int argc, char **argv) {
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &value);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) finish();
  MPI_Finalize();
}
