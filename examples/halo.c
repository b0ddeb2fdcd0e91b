/* A halo exchange that works on small grids and hangs on large ones: `make demo` runs it.
 * Ranks 0 and 1 both send first, and the others wait for rank 0's result. */
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 1 << 17, HALO = 3, RESULT = 4 };

static double edge[CELLS], ghost[CELLS];

static void exchange_halo(int neighbour) {
  MPI_Send(edge, CELLS, MPI_DOUBLE, neighbour, HALO, MPI_COMM_WORLD);
  MPI_Recv(ghost, CELLS, MPI_DOUBLE, neighbour, HALO, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("rank %d starts\n", rank);
  fflush(stdout);

  if (rank < 2) exchange_halo(1 - rank);
  if (rank >= 2) MPI_Recv(ghost, 1, MPI_DOUBLE, 0, RESULT, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 0) {
    for (int peer = 2; peer < size; peer++) {
      MPI_Send(ghost, 1, MPI_DOUBLE, peer, RESULT, MPI_COMM_WORLD);
    }
  }

  MPI_Finalize();
  return 0;
}
