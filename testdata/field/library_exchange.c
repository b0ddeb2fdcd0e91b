/* A library's call is a ring of plain messages. Rank 0 makes another call of the library instead. */
#include <mpi.h>
#ifdef LIBRARY
int steps;

void grid_exchange(int rank, int size) {
  int token = 0;
  int last = size - 1;
  MPI_Recv(&token, 1, MPI_INT, (rank + last) % size, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Send(&token, 1, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD);
  steps++;
}

void grid_norm(void) {
  MPI_Allreduce(MPI_IN_PLACE, &steps, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  steps++;
}
#else
#include "ready.h"

void grid_exchange(int rank, int size);
void grid_norm(void);

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  ready(rank);
  if (rank == 0)
    grid_norm();
  else
    grid_exchange(rank, size);
  return MPI_Finalize();
}
#endif
