/* Changes its communicators one step at a time. Each step ends with "step N" and waits for the file next.N. */
#include <mpi.h>

#include "../hangs/ready.h"

static void finish_step(int rank, int step) {
  char path[16];
  snprintf(path, sizeof path, "next.%d", step);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("step %d\n", step), fflush(stdout);
  while (access(path, F_OK) != 0) usleep(1000);
}

int main(int argc, char **argv) {
  int rank;
  MPI_Comm comm, copy;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  ready(rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 2, rank, &comm);
  finish_step(rank, 1);
  /* Only traffic. */
  finish_step(rank, 2);
  /* The same slot, id, name and size, with other members. */
  MPI_Comm_free(&comm);
  MPI_Comm_split(MPI_COMM_WORLD, rank == 1, rank, &comm);
  finish_step(rank, 3);
  MPI_Comm_dup(comm, &copy);
  finish_step(rank, 4);
  MPI_Finalize();
  return 0;
}
