/* Rank 2 is one step ahead of the others, in another function, and has no buffer. Each thread has its own number. */
#include <mpi.h>
#include <omp.h>
#include <stdlib.h>

#include "../hangs/ready.h"

int step;
int own_rank;
int secret = 123456789;
struct {
  int size;
  double *buffer;
} work;
int mark;
#pragma omp threadprivate(mark)

__attribute__((noinline)) static void ahead(int extra) {
  int only_here = extra + 1;
#pragma omp parallel num_threads(3)
  {
    int mine = 10 * omp_get_thread_num();
    mark = 100 + mine;
#pragma omp barrier
#pragma omp master
    ready(own_rank);
    while (only_here) long_work();
  }
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
  int parity = own_rank % 2;
  step = own_rank == 2 ? 42 : 41;
  work.size = 8;
  if (own_rank == 2) ahead(5);
  work.buffer = calloc(8, sizeof(double));
  ready(own_rank);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  return parity;
}
