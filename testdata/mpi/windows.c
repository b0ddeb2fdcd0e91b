/* Makes one window of each of Open MPI's usual components, and stays. */
#include <mpi.h>

#include "../hangs/ready.h"

int main(int argc, char **argv) {
  static int memory[16];
  int rank;
  void *base;
  MPI_Win shared, remote;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate_shared(64, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &shared);
  MPI_Win_create(memory, sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &remote);
  ready(rank);
  long_work();
  return 0;
}
