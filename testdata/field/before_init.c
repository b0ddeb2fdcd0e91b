/* The last rank does not reach MPI_Init, where the others wait for it. The argument says why:
   "exit", "work" (legal), or "fork", which leaves a child that works and then goes on as the rank (legal). */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include "ready.h"

static int number_in(const char *hydra, const char *open_mpi) {
  return atoi(getenv(hydra) ? getenv(hydra) : getenv(open_mpi));
}

int main(int argc, char **argv) {
  int rank = number_in("PMI_RANK", "OMPI_COMM_WORLD_RANK");
  int last = number_in("PMI_SIZE", "OMPI_COMM_WORLD_SIZE") - 1;
  const char *reason = argv[1];
  if (rank == last && strcmp(reason, "fork") == 0 && fork() != 0) return 0;
  ready(rank);
  if (rank == last) {
    if (strcmp(reason, "exit") == 0) return 0;
    long_work();
  }
  MPI_Init(&argc, &argv);
  MPI_Finalize();
}
