/* Both threads of rank 1 spin on flags that only the other would raise, while rank 0 waits for that rank. */
#include <mpi.h>
#include <omp.h>

#include "ready.h"

int main(int argc, char **argv) {
  int level, rank, raised[2] = {0, 0};
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
#pragma omp parallel num_threads(2)
  {
    while (rank == 1 && !raised[1 - omp_get_thread_num()]) {
#pragma omp flush
    }
    raised[omp_get_thread_num()] = 1;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
}
